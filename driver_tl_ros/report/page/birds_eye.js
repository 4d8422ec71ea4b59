// The car and its surroundings from above, in the car's own frame with forward up.

const CAR = [0, 0, 0, 4.6, 1.9]; // x, y, yaw, length and width
const LANE_WIDTH = 3.5; // m, only for drawing
const WIDENING = 4; // of the sideways scale, to tell lanes apart at speed
const [PAST, PATH, FUTURE] = [30, 30, 40]; // ticks
const STALE = 6; // ticks beyond a stride, after which a layer's frame is not drawn

class BirdsEye {
  constructor(element, drive) {
    Object.assign(this, { element, drive, widened: false });
  }

  /** The tick that is drawn for `tick`: the first of its stride, for which every layer has a frame. */
  shownTick(tick) {
    while (this.drive.key[tick] % this.drive.stride && this.drive.follows(tick)) tick--;
    return tick;
  }

  show(tick) {
    const now = this.shownTick(tick);
    const layers = ["objects", "road", "path", "futures", "conflicts"];
    const [objects, road, path, futures, conflicts] = layers.map((name) => this.frame(name, now));
    const ownPath = [[0, 0], ...path.rows.map(path.move)];
    const halfWidth = (n) => CAR[4] / 2 + this.drive.band * (path.rows[n - 1]?.[2] ?? 0);
    const meeting = new Map(conflicts.rows.map(([track, chance, time]) => [track, `${(100 * chance).toFixed(0)} % in ${time.toFixed(1)} s`]));
    const met = futures.rows.filter(([track]) => meeting.has(track));
    const outlined = (color) => ({ line: { color, width: 1 } });
    const listed = (name) => ({ showlegend: this.drive.layers[name]?.starts.at(-1) > 0 });
    const vehicles = futures.rows.map((row) => futureLine(row).map(futures.move));
    const traces = [
      area("Road", upwards([lane(road.rows.map(road.move))]), COLOURS.green, 0.16, listed("road")),
      line("Driven", upwards([this.track(now, -PAST)]), COLOURS.grey, 1.5, { showlegend: false }),
      area("90 % band", upwards([ribbon(ownPath, halfWidth, () => ownPath[0])]), COLOURS.blue, 0.15, { showlegend: false }),
      line("Futures", upwards(vehicles), COLOURS.orange, 2, listed("futures")),
      line("Conflict", upwards(met.map((row) => futureLine(row).map(futures.move))), COLOURS.red, 3, {
        ...listed("conflicts"),
        mode: "lines+text",
        text: met.flatMap((row) => [...futureLine(row).map((_, n) => (n === 2 ? meeting.get(row[0]) : "")), ""]),
        textposition: "top center",
        textfont: { color: COLOURS.red, shadow: "auto" },
      }),
      line("Path", upwards([ownPath]), COLOURS.blue, 3),
      line("Outcome", upwards([this.track(now, PATH), ...this.outcomes(futures, now)]), COLOURS.ink, 1.3, { dash: "3px,3px" }),
      area("Objects", upwards(objects.rows.map((row) => box(row).map(objects.move))), COLOURS.grey, 0.9, { ...outlined(COLOURS.ink), ...listed("objects") }),
      area("Car", upwards([box(CAR)]), COLOURS.blue, 1, { ...outlined(COLOURS.ink), showlegend: false }),
    ];
    // In steps, so that the scale stays still while the speed varies a little.
    const ahead = 20 * Math.ceil(Math.max(this.drive.speed[now] * 0.95, 30) / 20) - 2;
    const scaleratio = this.widened ? WIDENING : 1;
    const side = ahead / 3 / scaleratio;
    return Plotly.react(
      this.element,
      // A trace with no point would leave the legend, and the plot would jump.
      traces.map((trace) => ({ ...trace, x: [...trace.x, null], y: [...trace.y, null], hoverinfo: "skip" })),
      layout({
        xaxis: axis("Metres to the right", { range: [-side, side], scaleanchor: "y", scaleratio }),
        yaxis: axis("Metres ahead", { range: [-0.4 * ahead, ahead] }),
        margin: { l: 48, r: 4, t: 52, b: 40 },
        legend: { ...layout().legend, x: -0.1, font: { size: 11 }, traceorder: "normal" },
        plot_bgcolor: "#f7f9fb",
        uirevision: scaleratio, // the reader's own zoom is kept
      }),
      { ...CONFIG, doubleClick: "reset" },
    );
  }

  /** A layer's rows at the tick `now`, and the function that takes their points to the car's frame. */
  frame(name, now) {
    const { drive } = this;
    const layer = drive.layers[name];
    const number = layer ? lastUpTo(layer.ticks, now + 1) : -1;
    const tick = layer?.ticks[number];
    const fresh = drive.time[now] - drive.time[tick] < (drive.stride + STALE) * PERIOD;
    return fresh ? { number, rows: layer.rows(number), move: drive.mover(tick, now) } : { rows: [], move: (point) => point };
  }

  /** The car's own track over `ticks` from now, forwards or backwards, as far as it is unbroken. */
  track(now, ticks) {
    const [points, step] = [[], Math.sign(ticks)];
    for (let tick = now; Math.abs(tick - now) <= Math.abs(ticks); tick += step) {
      points.push(this.drive.mover(tick, now)([0, 0]));
      if (!this.drive.follows(Math.max(tick, tick + step))) break;
    }
    return points;
  }

  /** Where each vehicle that has a future was then seen. */
  outcomes(futures, now) {
    const { drive } = this;
    const layer = drive.layers.futures;
    const lines = new Map(futures.rows.map(([track]) => [track, []]));
    for (let number = futures.number; lines.size && number < layer.ticks.length; number++) {
      const [tick, first] = [layer.ticks[number], layer.ticks[futures.number]];
      if (tick - first > FUTURE || drive.key[tick] - drive.key[first] !== tick - first) break;
      const move = drive.mover(tick, now);
      for (const [track, x, y] of layer.rows(number)) lines.get(track)?.push(move([x, y]));
    }
    return [...lines.values()];
  }
}

function upwards(lines) {
  return joined(lines.map((each) => each.map(([x, y]) => [-y, x])));
}

function box([x, y, yaw, length, width]) {
  const [cos, sin] = [Math.cos(yaw) / 2, Math.sin(yaw) / 2];
  return [[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]].map(([along, across]) => [
    x + along * length * cos - across * width * sin,
    y + along * length * sin + across * width * cos,
  ]);
}

function lane(points) {
  return ribbon(points, () => LANE_WIDTH / 2, (n) => points[n - 1] ?? points[n]);
}

/** The outline of a line, `halfWidth(index)` to either side of the direction from `behind(index)`. */
function ribbon(points, halfWidth, behind) {
  const side = (sign) =>
    points.map(([x, y], n) => {
      const heading = Math.atan2(y - behind(n)[1], x - behind(n)[0]);
      return [x - sign * halfWidth(n) * Math.sin(heading), y + sign * halfWidth(n) * Math.cos(heading)];
    });
  return [...side(1), ...side(-1).reverse()];
}

function futureLine([, ...steps]) {
  const points = [steps.slice(0, 2)];
  for (let n = 2; n < steps.length; n += 2) points.push([points.at(-1)[0] + steps[n], points.at(-1)[1] + steps[n + 1]]);
  return points;
}
