// Joins the controls, the timeline and the bird's-eye view to one moment and one horizon.

const FIRST_HORIZON = 1; // s
const CLOSE_UP = 10; // s to either side of a moment that is gone to

const element = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);

async function explore(drive) {
  const timeline = new Timeline(element("timeline"), drive);
  const birdsEye = new BirdsEye(element("birds-eye"), drive);
  const [slider, play] = [element("slider"), element("play")];
  let playing = null; // the drive's time and the page's, when playing began

  function chooseHorizon(seconds) {
    for (const each of all("#horizons button")) each.setAttribute("aria-pressed", Number(each.value) === seconds);
    for (const each of all("[data-horizon]")) each.hidden = Number(each.dataset.horizon) !== seconds;
    return timeline.show(drive.horizon(seconds), timeline.range ?? timeline.whole, slider.valueAsNumber);
  }

  function zoom(range) {
    return timeline.show(timeline.horizon, range, slider.valueAsNumber);
  }

  function showMoment() {
    const tick = slider.valueAsNumber;
    const readings = [`${drive.time[tick].toFixed(1)} s`, `${drive.speed[tick].toFixed(0)} km/h`, `${drive.angle[tick].toFixed(1)}°`];
    readings.push(`intent ${(100 * drive.left[tick]).toFixed(0)} % left, ${(100 * drive.right[tick]).toFixed(0)} % right`);
    element("now").value = readings.join(" · ");
    return birdsEye.show(tick);
  }

  /** The timeline keeps its zoom, and moves on when the cursor leaves it. */
  function goTo(tick) {
    slider.value = tick;
    const [time, [start, end]] = [drive.time[tick], timeline.range];
    if (time >= start && time <= end) timeline.point(tick);
    else zoom([time - 0.1 * (end - start), time + 0.9 * (end - start)]);
    showMoment();
  }

  function setPlaying(on) {
    playing = on ? [drive.time[slider.valueAsNumber], performance.now()] : null;
    play.setAttribute("aria-pressed", on);
    if (on) requestAnimationFrame(advance);
  }

  function advance() {
    if (!playing) return;
    const tick = drive.tickAt(playing[0] + (performance.now() - playing[1]) / 1000);
    if (tick !== slider.valueAsNumber) goTo(tick);
    if (tick < drive.last) requestAnimationFrame(advance);
    else setPlaying(false);
  }

  function seek(tick) {
    setPlaying(false);
    goTo(tick);
  }

  const worst = document.querySelector(`[data-horizon="${FIRST_HORIZON.toFixed(1)}"] [data-time]`);
  slider.value = drive.tickAt(Number(worst?.dataset.time ?? 0));
  await chooseHorizon(FIRST_HORIZON);
  await showMoment();

  for (const each of all("#horizons button")) each.onclick = () => chooseHorizon(Number(each.value));
  for (const row of all("tr[data-time]")) {
    row.onclick = () => {
      const time = Number(row.dataset.time);
      slider.value = drive.tickAt(time);
      setPlaying(false);
      zoom([time - CLOSE_UP, time + CLOSE_UP]);
      showMoment();
      element("horizons").scrollIntoView({ block: "nearest" });
    };
  }
  slider.oninput = () => seek(slider.valueAsNumber);
  play.onclick = () => setPlaying(!playing);
  element("widen").onclick = ({ target }) => {
    birdsEye.widened = !birdsEye.widened;
    target.setAttribute("aria-pressed", birdsEye.widened);
    showMoment();
  };
  element("whole").onclick = () => zoom(timeline.whole);
  timeline.element.on("plotly_doubleclick", () => zoom(timeline.whole));
  timeline.element.on("plotly_click", ({ xvals, points }) => seek(drive.tickAt(xvals?.[0] ?? points[0].x)));
  timeline.element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoom([...timeline.element.layout.xaxis.range]);
  });
}
