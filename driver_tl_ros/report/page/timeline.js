// Steering, its error, the lane-change intent and the speed against time.

const BUCKETS = 700; // a longer stretch is drawn as the lowest and highest value in each
const OUTLIERS = 0.002; // of the whole drive's values are off the scale, so that no glitch flattens it

class Timeline {
  constructor(element, drive) {
    Object.assign(this, { element, drive });
    const end = Math.max(drive.time[drive.last], drive.withheld.at(-1)?.end ?? 0);
    this.whole = [0, end + 1];
  }

  /** Draw the stretch `range` of the predictions `horizon`. */
  show(horizon, range, now) {
    const { drive } = this;
    Object.assign(this, { horizon, range });
    const [measured, predicted] = [this.buckets(0), this.buckets(horizon.seconds)];
    const curve = (values, shift = 0) => joined(this.extremes(shift ? predicted : measured, values, shift));
    const outline = (lower, upper) => joined(this.outlines(predicted, lower, upper, horizon.seconds));
    const [angle, error] = [curve(drive.angle), curve(horizon.error, horizon.seconds)];
    const mean = curve(horizon.mean, horizon.seconds);
    const inDegrees = { hovertemplate: "%{y:.2f}°" };
    const second = { yaxis: "y2", showlegend: false };
    const third = { yaxis: "y3", showlegend: false };
    const intent = { yaxis: "y5", showlegend: false, hoverinfo: "skip" };
    this.traces = [
      ...this.spans(),
      area("90 % band", outline(horizon.lower, horizon.upper), COLOURS.blue, 0.18),
      line(`Predicted ${horizon.seconds} s before`, mean, COLOURS.blue, 1.2, inDegrees),
      line("Measured", angle, COLOURS.ink, 1.2, inDegrees),
      area("", outline(horizon.band.map((each) => -each), horizon.band), COLOURS.blue, 0.18, second),
      line("Error", error, COLOURS.red, 1, { ...second, ...inDegrees }),
      line("To the left", curve(drive.left), COLOURS.purple, 1, intent),
      line("To the right", curve(drive.right.map((each) => -each)), COLOURS.purple, 1, intent),
      line("Speed", curve(drive.speed), COLOURS.ink, 1, { ...third, hovertemplate: "%{y:.0f} km/h" }),
    ];
    const whole = range === this.whole;
    this.scales = whole
      ? [scale([drive.angle], OUTLIERS), scale([horizon.error], OUTLIERS)]
      : [scale([angle.y, mean.y], 0), scale([error.y], 0)];
    return this.point(now);
  }

  /** Mark the tick `now`, with the predictions that were made at it. */
  point(now) {
    const { drive } = this;
    const time = drive.time[now];
    const made = drive.horizons.map((seconds, n) => [time + seconds, drive[`mean.${n}`][now]]);
    const fan = line("Predicted at the cursor", joined([[[time, drive.angle[now]], ...made]]), COLOURS.orange, 2);
    const fixed = { fixedrange: true };
    return Plotly.react(
      this.element,
      [...this.traces, { ...fan, mode: "lines+markers", marker: { size: 4 }, hoverinfo: "skip" }],
      layout({
        xaxis: axis("Seconds into the drive", { range: [...this.range], anchor: "y3", hoverformat: ".1f" }),
        yaxis: axis("Steering wheel, °", { domain: [0.52, 1], range: this.scales[0], ...fixed }),
        yaxis2: axis("Error, °", { domain: [0.3, 0.5], range: this.scales[1], ...fixed }),
        yaxis3: axis("km/h", { domain: [0, 0.12], rangemode: "tozero", ...fixed }),
        yaxis4: { overlaying: "y", range: [0, 1], visible: false, ...fixed },
        yaxis5: axis("Intent", { domain: [0.15, 0.27], range: [-1, 1], tickvals: [-0.8, 0.8], ticktext: ["right", "left"], ...fixed }),
        shapes: [verticalLine(time, COLOURS.orange)],
        hovermode: "x",
        legend: { ...layout().legend, uirevision: "kept", traceorder: "normal" },
      }),
      { ...CONFIG, doubleClick: false },
    );
  }

  /** Lane changes, what was withheld or not scored, and the refits. */
  spans() {
    const { drive } = this;
    const full = { yaxis: "y4" };
    const boxes = (spans) => joined(spans.map(([a, b]) => [[a, 0], [a, 1], [b, 1], [b, 0]]));
    const marks = (name, x, color, symbol, more) => ({
      name, x, y: x.map(() => 0.98), mode: "markers", marker: { color, symbol, size: 8 }, ...full, ...more,
    });
    const { withheld } = drive;
    return [
      area("Lane change", boxes(drive.laneChanges), COLOURS.purple, 0.13, full),
      area("Not scored", boxes(drive.suspect), COLOURS.grey, 0.25, full),
      area("Withheld", boxes(withheld.map(({ start, end }) => [start, end])), COLOURS.red, 0.2, full),
      marks("Withheld", withheld.map(({ start, end }) => (start + end) / 2), COLOURS.red, "x", {
        text: withheld.map(({ reason }) => plainText(reason)), hoverinfo: "text", showlegend: false,
      }),
      marks("Refit", drive.refits, COLOURS.green, "triangle-down", { hoverinfo: "name" }),
    ];
  }

  /** The ticks in view, as unbroken runs of [first, last] buckets. */
  buckets(shift) {
    const { drive } = this;
    const first = drive.tickAt(this.range[0] - shift - PERIOD);
    const last = drive.tickAt(this.range[1] - shift + PERIOD);
    const size = Math.ceil((last - first + 1) / BUCKETS);
    const runs = [];
    for (let tick = first; tick <= last; tick++) {
      if (tick === first || !drive.follows(tick)) runs.push([]);
      const bucket = runs.at(-1).at(-1);
      if (bucket && tick - bucket[0] < size) bucket[1] = tick;
      else runs.at(-1).push([tick, tick]);
    }
    return runs;
  }

  extremes(runs, values, shift) {
    const point = (tick) => [this.drive.time[tick] + shift, values[tick]];
    const both = (bucket) => [...new Set([extreme(values, bucket, -1), extreme(values, bucket, 1)])];
    return runs.map((run) => run.flatMap((bucket) => both(bucket).sort((a, b) => a - b).map(point)));
  }

  outlines(runs, lower, upper, shift) {
    const edge = (run, values, sign) =>
      run.map((bucket) => [this.drive.time[bucket[0]] + shift, values[extreme(values, bucket, sign)]]);
    return runs.map((run) => [...edge(run, upper, 1), ...edge(run, lower, -1).reverse()]);
  }
}

/** The tick of a bucket's highest value, or with `sign` -1 its lowest. */
function extreme(values, [first, last], sign) {
  let best = first;
  for (let tick = first + 1; tick <= last; tick++) {
    if (sign * values[tick] > sign * values[best] || Number.isNaN(values[best])) best = tick;
  }
  return best;
}

/** An axis's range that holds all the values of `lists` but the share `outliers` at each end. */
function scale(lists, outliers) {
  const values = Float64Array.from(lists.flatMap((each) => [...each]).filter(Number.isFinite)).sort();
  const cut = Math.floor(outliers * values.length);
  const [low, high] = [values.at(cut) ?? 0, values.at(-1 - cut) ?? 0];
  const margin = 0.15 * (high - low) + 0.05;
  return [low - margin, high + margin];
}
