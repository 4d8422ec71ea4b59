// The car and its surroundings from above, in the car's own frame with forward up.

const LANE_WIDTH = 3.5; // m, only for drawing
const WIDENING = 4; // of the sideways scale, to tell lanes apart at speed
const [PAST, PATH, FUTURE] = [30, 30, 40]; // ticks
const STALE = 6; // ticks beyond a stride, after which a layer's frame is not drawn
const SPEED_TICKS = 10; // over which an object's speed is measured, where perception gives none
const SAME_OBJECT = 3; // m between a detection and its track, at the most
const NO_FRAME = { rows: [], move: (point) => point };

class BirdsEye {
  constructor(element, drive) {
    Object.assign(this, { element, drive, widened: false, ahead: 38 });
    const { road, ...moving } = drive.strides;
    this.stride = Math.max(...Object.values(moving));
  }

  /** The tick that is drawn for `time`: the first of its stride, for which every layer has a frame. */
  shownTick(time) {
    const { drive } = this;
    let tick = drive.tickAt(time);
    if (!drive.predicted[tick]) return undefined;
    while (drive.key[tick] % this.stride && drive.unbroken(tick, tick - 1)) tick--;
    return tick;
  }

  draw(time) {
    const { drive } = this;
    const now = this.shownTick(time);
    const layers = ["objects", "road", "path", "futures", "conflicts"];
    const [objects, road, path, futures, conflicts] = layers.map((name) => this.frame(name, now));
    const [front, rear, width] = drive.outline;
    const ownPath = [[0, 0], ...path.rows.map(path.move)];
    const halfWidth = (n) => width / 2 + drive.band * (path.rows[n - 1]?.[2] ?? 0);
    const meeting = new Map(conflicts.rows.map(([track, chance, when]) => [track, `${(100 * chance).toFixed(0)} % in ${when.toFixed(1)} s`]));
    const met = futures.rows.filter(([track]) => meeting.has(track));
    const outlined = { line: { color: COLOURS.ink, width: 1 } };
    const listed = (name) => ({ showlegend: name in drive.layers });
    const future = (row) => futureLine(row).map(futures.move);
    const outcomes = [this.track(now, PATH), ...futures.rows.map(([track]) => this.sightings(futures, track, now, FUTURE).map(([, at]) => at))];
    const traces = [
      area("Road", upwards([lane(road.rows.map(road.move))]), COLOURS.green, 0.16, listed("road")),
      line("Driven", upwards([this.track(now, -PAST)]), COLOURS.grey, 1.5, { showlegend: false }),
      area("90 % band", upwards([ribbon(ownPath, halfWidth, () => ownPath[0])]), COLOURS.blue, 0.15, { showlegend: false }),
      line("Futures", upwards(futures.rows.map(future)), COLOURS.orange, 2, listed("futures")),
      line("Conflict", upwards(met.map(future)), COLOURS.red, 3, {
        ...listed("conflicts"),
        mode: "lines+text",
        text: met.flatMap((row) => [...futureLine(row).map((_, n) => (n === 2 ? meeting.get(row[0]) : "")), ""]),
        textposition: "top center",
        textfont: { color: COLOURS.red, shadow: "auto" },
      }),
      line("Predicted path", upwards([ownPath]), COLOURS.blue, 3),
      line("Outcome", upwards(outcomes), COLOURS.ink, 1.3, { dash: "3px,3px", showlegend: drive.tracked.includes(1) }),
      area("Objects", upwards(objects.rows.map(([, ...row]) => box(row).map(objects.move))), COLOURS.grey, 0.9, { ...outlined, ...listed("objects") }),
      area("Car", upwards([box([(front - rear) / 2, 0, 0, front + rear, width])]), COLOURS.blue, 1, { ...outlined, showlegend: false }),
      {
        name: "Labels",
        ...upwards(objects.rows.map(([, x, y]) => [objects.move([x, y])])),
        text: objects.rows.flatMap((row) => [this.label(row, objects, futures, now), ""]),
        mode: "markers",
        marker: { size: 14, color: faded(COLOURS.grey, 0) },
        hoverlabel: { bgcolor: "white" },
        hoverinfo: "text",
        showlegend: false,
      },
    ];
    // In steps, so that the scale stays still while the speed varies a little.
    if (now !== undefined) this.ahead = 20 * Math.ceil(Math.max(drive.speed[now] * 0.95, 30) / 20) - 2;
    const scaleratio = this.widened ? WIDENING : 1;
    const side = this.ahead / 3 / scaleratio;
    return Plotly.react(
      this.element,
      // A trace with no point would leave the legend, and the plot would jump.
      traces.map((trace) => ({ hoverinfo: "skip", ...trace, x: [...trace.x, null], y: [...trace.y, null] })),
      layout({
        xaxis: axis("Metres to the right", { range: [-side, side], scaleanchor: "y", scaleratio }),
        yaxis: axis("Metres ahead", { range: [-0.4 * this.ahead, this.ahead] }),
        margin: { l: 48, r: 4, t: 52, b: 40 },
        legend: { ...layout().legend, x: -0.1, font: { size: 11 }, traceorder: "normal" },
        annotations: now === undefined ? [{ text: "No prediction", xref: "paper", yref: "paper", x: 0.5, y: 0.6, showarrow: false }] : [],
        plot_bgcolor: "#f7f9fb",
        hovermode: "closest",
        uirevision: scaleratio, // the reader's own zoom is kept
      }),
      { ...CONFIG, doubleClick: "reset", scrollZoom: true },
    );
  }

  /** A layer's rows at the tick `now`, and the function that takes their points to the car's frame. */
  frame(name, now) {
    const { drive } = this;
    const layer = drive.layers[name];
    if (!layer || now === undefined) return NO_FRAME;
    const number = lastUpTo(layer.ticks, now + 1);
    const tick = layer.ticks[number];
    if (!drive.unbroken(now, tick) || now - tick >= layer.stride + STALE) return NO_FRAME;
    return { layer, number, rows: layer.rows(number), move: drive.mover(tick, now) };
  }

  /** The car's own track over `ticks` from now, forwards or backwards, as far as it is known. */
  track(now, ticks) {
    const count = now === undefined ? 0 : Math.abs(this.drive.trackedTo(now, ticks) - now);
    const point = (_, n) => this.drive.mover(now + n * Math.sign(ticks), now)([0, 0]);
    return count ? Array.from({ length: count + 1 }, point) : [];
  }

  /** The [tick, point] at which a frame's object or track `id` was seen over the next `ticks`. */
  sightings({ layer, number }, id, now, ticks) {
    const [found, last] = [[], this.drive.trackedTo(layer.ticks[number], ticks)];
    const [ids, x, y] = layer.columns;
    for (; layer.ticks[number] <= last; number++) {
      const [tick, start] = [layer.ticks[number], layer.starts[number]];
      const row = ids.subarray(start, layer.starts[number + 1]).indexOf(id);
      if (row >= 0) found.push([tick, this.drive.mover(tick, now)([x[start + row], y[start + row]])]);
    }
    return found;
  }

  /** An object's id and speed. Without an id, they are those of the track that follows it. */
  label([number, x, y, , , , speed], objects, futures, now) {
    const id = this.drive.objectIds[number];
    const [ownX, ownY] = objects.move([x, y]);
    const distance = ([, ...row]) => Math.hypot(futures.move(row)[0] - ownX, futures.move(row)[1] - ownY);
    const [track] = (!id && futures.rows.filter((row) => distance(row) < SAME_OBJECT).sort((a, b) => distance(a) - distance(b))[0]) || [];
    const seen = id ? this.sightings(objects, number, now, SPEED_TICKS) : track === undefined ? [] : this.sightings(futures, track, now, SPEED_TICKS);
    if (speed < 0 && seen.length > 1) {
      const [[start, from], [end, to]] = [seen[0], seen.at(-1)];
      speed = Math.hypot(to[0] - from[0], to[1] - from[1]) / ((end - start) * PERIOD);
    }
    const name = id ? `id ${id}` : track === undefined ? "no id" : `track ${track}`;
    return `${plainText(name)}<br>${speed >= 0 ? `${(3.6 * speed).toFixed(0)} km/h` : "speed unknown"}`;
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
