// Joins the controls, the readout and the plots to one moment and one horizon.

const FIRST_HORIZON = 1; // s
const CLOSE_UP = 20; // s in view round a moment that is gone to
const CLICK = 4; // px that a pointer may move and still click
const WHEEL = 400; // px of scrolling that double or halve the stretch in view

const element = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

class Explorer {
  constructor(drive) {
    this.drive = drive;
    this.timeline = new Timeline(element("timeline"), drive);
    this.birdsEye = new BirdsEye(element("birds-eye"), drive);
    this.choose(FIRST_HORIZON);
    this.setTime(Number(document.querySelector("[data-horizon]:not([hidden]) [data-time]")?.dataset.time ?? 0));
    this.connectButtons();
    this.connectPointer();
  }

  choose(seconds) {
    for (const each of all("#horizons button")) each.setAttribute("aria-pressed", Number(each.value) === seconds);
    for (const each of all("[data-horizon]")) each.hidden = Number(each.dataset.horizon) !== seconds;
    this.timeline.choose(seconds);
  }

  /** The slider holds the cursor's time, which it rounds to a tick and keeps within the drive. */
  setTime(time) {
    element("slider").value = time;
    this.time = element("slider").valueAsNumber;
  }

  draw() {
    this.describe(this.time, element("now"));
    return Promise.all([this.timeline.draw(this.time), this.birdsEye.draw(this.time)]);
  }

  /** Write the values of the one tick at `time` into `target`. */
  describe(time, target) {
    const { drive } = this;
    const { horizon, hasIntent } = this.timeline;
    const [tick, interruption] = [drive.tickAt(time), drive.interruptionAt(time)];
    const shown = (value, digits, unit, sign = "") => (Number.isFinite(value) ? `${sign}${value.toFixed(digits)}${unit}` : "–");
    const error = horizon.error[tick];
    const readings = [
      ["time", "Time", shown(time, 1, " s")],
      ["stamp", "Recording's time", drive.stamp(time).toFixed(3)],
      ["measured", "Measured", shown(drive.angle[tick], 2, "°")],
      ["speed", "Speed", shown(drive.speed[tick], 0, " km/h")],
    ];
    if (drive.predicted[tick]) {
      readings.push(
        ["predicted", `Predicted ${horizon.seconds} s before`, shown(horizon.mean[tick], 2, "°")],
        ["error", "Error", shown(error, 2, "°", error > 0 ? "+" : "")],
        ["band", "90 % band", shown(horizon.band[tick], 2, "°", "±")],
      );
      const sides = [drive.left, drive.right].map((each) => shown(100 * each[tick], 0, " %"));
      if (hasIntent) readings.push(["intent", "Intent left / right", sides.join(" / ")]);
    }
    if (interruption) readings.push(["fault", interruption.kind, interruption.reason]);
    target.replaceChildren(
      ...readings.map(([className, label, textContent]) => {
        const reading = Object.assign(document.createElement("span"), { className });
        reading.append(Object.assign(document.createElement("small"), { textContent: label }));
        reading.append(Object.assign(document.createElement("b"), { textContent }));
        return reading;
      }),
    );
  }

  /** Move the cursor. The timeline keeps its zoom, and moves on when the cursor leaves it. */
  goTo(time) {
    this.setTime(time);
    const [start, end] = this.timeline.range;
    if (this.time < start || this.time > end) this.timeline.view(this.time - 0.1 * (end - start), end - start);
    this.draw();
  }

  closeUp(time) {
    this.timeline.view(time - CLOSE_UP / 2, CLOSE_UP);
    this.play(false);
    this.goTo(time);
  }

  play(on) {
    cancelAnimationFrame(this.playing);
    this.playing = null;
    element("play").textContent = on ? "Pause" : "Play";
    let [time, clock] = [this.time, performance.now()];
    const advance = () => {
      const now = performance.now();
      [time, clock] = [time + (element("rate").value * (now - clock)) / 1000, now];
      if (Math.abs(time - this.time) > PERIOD / 2) this.goTo(time);
      if (time < this.drive.duration) this.playing = requestAnimationFrame(advance);
      else this.play(false);
    };
    if (on) advance();
  }

  seek(time) {
    this.setTime(time);
    this.play(Boolean(this.playing));
    this.goTo(time);
  }

  connectButtons() {
    const { drive, timeline, birdsEye } = this;
    const onClick = (selector, action) => all(selector).forEach((each) => (each.onclick = () => (action(each), this.draw())));
    const events = {
      laneChanges: drive.laneChanges.map(([start]) => start).sort((a, b) => a - b),
      conflicts: drive.conflicts,
      interruptions: drive.interruptions.map(({ start }) => start),
    };
    onClick("[data-next]", ({ dataset }) => {
      const times = events[dataset.next];
      this.closeUp(times.find((each) => each > this.time + PERIOD / 2) ?? times[0]);
    });
    onClick("tr[data-time]", ({ dataset }) => {
      this.closeUp(Number(dataset.time));
      element("explorer").scrollIntoView({ block: "start" });
    });
    onClick("#horizons button", ({ value }) => this.choose(Number(value)));
    onClick("[data-zoom]", ({ dataset }) => timeline.zoom(Number(dataset.zoom), this.time));
    onClick("#whole", () => timeline.view(0, drive.duration));
    onClick("#widen", (button) => button.setAttribute("aria-pressed", (birdsEye.widened = !birdsEye.widened)));
    onClick("#play", () => this.play(!this.playing));
    element("slider").oninput = ({ target }) => this.seek(target.valueAsNumber);
    addEventListener("keydown", (event) => {
      if (event.key !== " " || event.target.closest("button, select, summary")) return;
      event.preventDefault();
      this.play(!this.playing);
    });
  }

  /** On the timeline, the wheel zooms, a drag pans, a click seeks, and hovering reads one tick. */
  connectPointer() {
    const { timeline, drive } = this;
    const [plot, tip] = [timeline.element, element("tip")];
    let held = null; // where a pointer went down, until it goes up
    const pan = (seconds) => timeline.view(timeline.range[0] + seconds, timeline.range[1] - timeline.range[0]);
    const listen = (name, action) =>
      plot.addEventListener(name, (event) => event.target.closest(".legend") || action(event), { passive: false });

    listen("wheel", (event) => {
      event.preventDefault();
      const { clientX, deltaX, deltaY } = event;
      if (Math.abs(deltaY) > Math.abs(deltaX)) timeline.zoom(2 ** (deltaY / WHEEL), timeline.timeAt(event));
      else pan(timeline.timeAt({ clientX: clientX + deltaX }) - timeline.timeAt(event));
      tip.hidden = true;
      this.draw();
    });
    listen("pointerdown", (event) => {
      held = { x: event.clientX, time: timeline.timeAt(event), moved: false };
      plot.setPointerCapture(event.pointerId);
    });
    listen("pointermove", (event) => {
      const time = PERIOD * Math.round(timeline.timeAt(event) / PERIOD);
      tip.hidden = held || event.pointerType !== "mouse" || time < timeline.range[0] || time >= timeline.range[1];
      if (held && (held.moved ||= Math.abs(event.clientX - held.x) > CLICK)) {
        pan(held.time - timeline.timeAt(event));
        this.draw();
      } else if (!tip.hidden) {
        const x = event.clientX - plot.getBoundingClientRect().left;
        this.describe(time, tip.firstElementChild);
        tip.style.left = `${x}px`;
        tip.classList.toggle("leftwards", x > plot.clientWidth / 2);
      }
    });
    listen("pointerup", () => {
      if (held && !held.moved) this.seek(held.time);
      held = null;
    });
    listen("pointercancel", () => (held = null));
    listen("pointerleave", () => (tip.hidden = true));
    listen("dblclick", () => {
      timeline.view(0, drive.duration);
      this.draw();
    });
  }
}

const data = JSON.parse(element("data").textContent);
const explorer = data.drive && new Explorer(new Drive(data.drive, await unpack(data.drive.packed)));
await explorer?.draw();
for (const [name, curves] of Object.entries(data.gains)) await plotGain(element(`gain-${name}`), curves);
if (element("scenarios")) await plotScenarios(element("scenarios"), data.scenarios);

/** A plot has a size in pixels, so it is drawn again for a new window or for paper. */
function resize(printing = document.body.classList.contains("printing")) {
  document.body.classList.toggle("printing", printing);
  for (const plot of all(".js-plotly-plot")) Plotly.relayout(plot, { autosize: true });
  explorer?.draw();
}
addEventListener("resize", () => resize());
addEventListener("beforeprint", () => resize(true));
addEventListener("afterprint", () => resize(false));
document.body.dataset.drawn = Math.round(performance.now()); // ms since the page was opened
