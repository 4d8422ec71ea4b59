// Steering, its error, the lane-change intent, the yaw rate and the speed against time.

const BUCKETS = 700; // a longer stretch is drawn as the lowest and highest value in each
const OUTLIERS = 0.002; // of the whole drive's values are off the scale, so that no glitch flattens it
const SHORTEST_VIEW = 2; // s

class Timeline {
  constructor(element, drive) {
    Object.assign(this, { element, drive, range: [0, drive.duration] });
    const only = (values, predicted) => values.map((each, tick) => (drive.predicted[tick] === predicted ? each : NaN));
    const signals = (predicted) => Object.fromEntries(["angle", "yawRate", "speed"].map((name) => [name, only(drive[name], predicted)]));
    [this.believed, this.rejected] = [signals(1), signals(0)];
    this.hasIntent = drive.left.some(Boolean) || drive.right.some(Boolean);
    this.hasYawRate = drive.yawRate.some(Number.isFinite);
  }

  /** The time under a pointer. */
  timeAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    const [start, end] = this.range;
    return start + ((clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r)) * (end - start);
  }

  /** Show `length` seconds from `start`, as far as the drive allows. */
  view(start, length) {
    const { duration } = this.drive;
    length = Math.min(Math.max(length, SHORTEST_VIEW), duration);
    start = Math.min(Math.max(start, 0), duration - length);
    this.range = [start, start + length];
    this.traces = null;
  }

  /** Multiply the stretch in view by `factor`, while `time` stays where it is. */
  zoom(factor, time) {
    const [start, end] = this.range;
    factor = Math.max(factor, SHORTEST_VIEW / (end - start));
    this.view(time - factor * (time - start), factor * (end - start));
  }

  choose(seconds) {
    this.horizon = this.drive.horizon(seconds);
    this.traces = null;
  }

  /** Draw, with the cursor at `time`. */
  draw(time) {
    if (!this.traces) this.prepare();
    const { drive, horizon } = this;
    const tick = drive.tickAt(time);
    const known = Number.isFinite(horizon.error[tick]);
    const segment = (from, to) => joined(known ? [[[time, from], [time, to]]] : []);
    const marked = { mode: "lines+markers", marker: { size: 6 }, showlegend: false };
    const fan = joined([tick === undefined ? [] : drive.fan(tick)]);
    const cursor = [
      line("From the cursor", fan, COLOURS.orange, 2, { mode: "lines+markers", marker: { size: 4 } }),
      line("Error at the cursor", segment(drive.angle[tick], horizon.mean[tick]), COLOURS.red, 3, marked),
      line("", segment(0, horizon.error[tick]), COLOURS.red, 3, { ...marked, yaxis: "y2" }),
    ];
    return Plotly.react(
      this.element,
      [...this.traces, ...cursor],
      layout({
        xaxis: axis("Seconds into the drive", { range: [...this.range], anchor: "y5", fixedrange: true }),
        ...this.axes,
        shapes: [{ ...verticalLine(time, COLOURS.orange), layer: "below" }],
        hovermode: false,
        dragmode: false,
        legend: { ...layout().legend, uirevision: "kept", traceorder: "normal", font: { size: 11 } },
      }),
      { ...CONFIG, doubleClick: false },
    );
  }

  /** The traces and axes of the stretch in view. */
  prepare() {
    const { drive, horizon, believed, rejected } = this;
    const row = (yaxis) => ({ yaxis, showlegend: false });
    const measured = line("Measured", this.curve(believed.angle), COLOURS.ink, 1.2);
    const mean = line("Predicted", this.curve(horizon.mean), COLOURS.blue, 1.2);
    const faulty = line("Rejected input", this.curve(rejected.angle), COLOURS.red, 1.5);
    const error = line("Error", this.curve(horizon.error), COLOURS.red, 1, row("y2"));
    const signal = (name, values, yaxis) => [
      line(name, this.curve(believed[values]), COLOURS.ink, 1, row(yaxis)),
      line(`${name}, rejected`, this.curve(rejected[values]), COLOURS.red, 1.5, row(yaxis)),
    ];
    const intent = (name, values) => line(name, this.curve(values), COLOURS.purple, 1, row("y3"));
    this.traces = [
      ...this.events(),
      area("90 % band", this.outline(horizon.lower, horizon.upper), COLOURS.blue, 0.18),
      mean,
      measured,
      faulty,
      area("", this.outline(horizon.band.map((each) => -each), horizon.band), COLOURS.blue, 0.18, row("y2")),
      error,
      ...(this.hasIntent ? [intent("To the left", drive.left), intent("To the right", drive.right.map((each) => -each))] : []),
      ...(this.hasYawRate ? signal("Yaw rate", "yawRate", "y4") : []),
      ...signal("Speed", "speed", "y5"),
    ];
    const whole = this.range[1] - this.range[0] > drive.duration - PERIOD;
    const angles = whole ? scale([believed.angle], OUTLIERS) : scale([measured.y, mean.y, faulty.y], 0);
    const errors = whole ? scale([horizon.error], OUTLIERS) : scale([[0], error.y], 0);
    this.axes = stacked([
      ["yaxis", 4, "Steering wheel, °", { range: angles }],
      ["yaxis2", 1.8, "Error, °", { range: errors }],
      this.hasIntent && ["yaxis3", 1, "Lane-change intent", { range: [-1, 1], tickvals: [-0.7, 0.7], ticktext: ["right", "left"] }],
      this.hasYawRate && ["yaxis4", 1, "Yaw rate, °/s", { nticks: 3 }],
      ["yaxis5", 1, "Speed, km/h", { rangemode: "tozero", nticks: 3 }],
    ]);
    this.axes.yaxis6 = { overlaying: "y", range: [0, 1], visible: false, fixedrange: true };
  }

  /** Shaded spans, and marks along the top, which show even where a span is too short to see. */
  events() {
    const { drive } = this;
    const full = { yaxis: "y6" };
    const shaded = (name, spans, colour, opacity) =>
      area(name, joined(spans.map(([a, b]) => [[a, 0], [a, 1], [b, 1], [b, 0]])), colour, opacity, full);
    const interrupted = (wanted) => drive.interruptions.filter(({ kind }) => kind === wanted).map(({ start, end }) => [start, end]);
    const marks = (name, x, color, symbol) => ({ name, x, y: x.map(() => 0.97), mode: "markers", marker: { color, symbol, size: 8 }, ...full });
    return [
      shaded("Lane change", drive.laneChanges, COLOURS.purple, 0.13),
      shaded("Not scored", drive.unscored, COLOURS.grey, 0.25),
      shaded("Withheld", interrupted("withheld"), COLOURS.red, 0.15),
      shaded("Missing", interrupted("missing"), COLOURS.orange, 0.15),
      marks("Fault", drive.interruptions.map(({ start }) => start), COLOURS.red, "x"),
      marks("Conflict", drive.conflicts, COLOURS.orange, "diamond"),
      marks("Refit", drive.refits, COLOURS.green, "triangle-down"),
    ];
  }

  /** The ticks in view at which `values` are known, as unbroken runs of [first, last] buckets. */
  buckets(values) {
    const { drive } = this;
    const [first, last] = [drive.tickBefore(this.range[0] - PERIOD), drive.tickBefore(this.range[1] + PERIOD)];
    const size = Math.ceil((last - first + 1) / BUCKETS);
    const runs = [];
    for (let tick = Math.max(first, 0); tick <= last; tick++) {
      if (Number.isNaN(values[tick])) continue;
      if (!drive.follows[tick] || runs.at(-1)?.at(-1)[1] !== tick - 1) runs.push([]);
      const bucket = runs.at(-1).at(-1);
      if (bucket && tick - bucket[0] < size) bucket[1] = tick;
      else runs.at(-1).push([tick, tick]);
    }
    return runs;
  }

  curve(values) {
    const point = (tick) => [this.drive.time[tick], values[tick]];
    const both = (bucket) => [...new Set([extreme(values, bucket, -1), extreme(values, bucket, 1)])];
    return joined(this.buckets(values).map((run) => run.flatMap((bucket) => both(bucket).sort((a, b) => a - b).map(point))));
  }

  outline(lower, upper) {
    const edge = (run, values, sign) => run.map((bucket) => [this.drive.time[bucket[0]], values[extreme(values, bucket, sign)]]);
    return joined(this.buckets(lower).map((run) => [...edge(run, upper, 1), ...edge(run, lower, -1).reverse()]));
  }
}

/** The tick of a bucket's highest value, or with `sign` -1 its lowest. */
function extreme(values, [first, last], sign) {
  let best = first;
  for (let tick = first + 1; tick <= last; tick++) if (sign * values[tick] > sign * values[best]) best = tick;
  return best;
}

/** The layout of axes from [name, height, title, options], one below the other. */
function stacked(rows) {
  const gap = 0.3;
  rows = rows.filter(Boolean).reverse();
  const total = rows.reduce((sum, [, height]) => sum + height + gap, -gap);
  const [axes, corner] = [{ annotations: [] }, { xref: "paper", yref: "paper", x: 0, xanchor: "left", yanchor: "top", yshift: 4 }];
  let bottom = 0;
  for (const [name, height, text, options] of rows) {
    const domain = [bottom / total, Math.min((bottom + height) / total, 1)];
    axes[name] = axis("", { ...options, domain, fixedrange: true });
    axes.annotations.push({ text, ...corner, y: domain[1], showarrow: false, bgcolor: "#ffffffc0", font: { size: 11, color: "#5c6876" } });
    bottom += height + gap;
  }
  return axes;
}
