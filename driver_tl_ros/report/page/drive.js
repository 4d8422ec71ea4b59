// The drive's numbers, as series.py gives them.

const PERIOD = 0.1; // s between ticks

/** The inverse of `pack` in packing.py. */
async function unpack(packed) {
  const text = atob(packed.bytes);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const columns = {};
  let start = 0;
  for (const [name, n, step] of packed.columns) {
    const values = (columns[name] = new Float64Array(n));
    for (let i = 0, at = start, sum = 0; i < n; i++, at++) {
      const word = bytes[at] | (bytes[at + n] << 8) | (bytes[at + 2 * n] << 16) | (bytes[at + 3 * n] << 24);
      sum += (word >>> 1) ^ -(word & 1);
      values[i] = sum * step;
    }
    start += 4 * n;
  }
  return columns;
}

/** The index of the last of the ascending `values` that is at most `limit`, or -1. */
function lastUpTo(values, limit) {
  let [low, high] = [-1, values.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle;
    else high = middle;
  }
  return low;
}

/** One layer of the bird's-eye view: frames of rows, each in the car's frame at its own tick. */
class Layer {
  constructor(columns, name) {
    this.ticks = columns[`${name}.tick`] ?? [];
    this.starts = [0];
    for (const count of columns[`${name}.count`] ?? []) this.starts.push(this.starts.at(-1) + count);
    this.columns = [];
    for (let n = 0; columns[`${name}.${n}`]; n++) this.columns.push(columns[`${name}.${n}`]);
  }

  rows(frame) {
    const [start, end] = this.starts.slice(frame, frame + 2);
    return Array.from({ length: end - start }, (_, n) => this.columns.map((each) => each[start + n]));
  }
}

class Drive {
  constructor(data, columns) {
    Object.assign(this, data, columns);
    this.last = this.time.length - 1;
    this.layers = Object.fromEntries(data.layers.map((name) => [name, new Layer(columns, name)]));
  }

  tickAt(time) {
    return Math.max(lastUpTo(this.time, time + PERIOD / 2), 0);
  }

  /** Whether `tick` comes straight after the one before it. */
  follows(tick) {
    return this.key[tick] - this.key[tick - 1] === 1;
  }

  /** The predictions for `seconds` ahead, each at the time that it was for. */
  horizon(seconds) {
    const n = this.horizons.indexOf(seconds);
    const [mean, band, scored] = ["mean", "band", "scored"].map((name) => this[`${name}.${n}`]);
    const ahead = Math.round(seconds / PERIOD);
    return {
      seconds,
      mean,
      band,
      error: mean.map((value, i) => (scored[i] ? value - this.angle[i + ahead] : NaN)),
      lower: mean.map((value, i) => value - band[i]),
      upper: mean.map((value, i) => value + band[i]),
    };
  }

  /** A function that takes a point in the car's frame at `tick` to the car's frame at `now`. */
  mover(tick, now) {
    const turned = ([x, y], angle) => [
      x * Math.cos(angle) - y * Math.sin(angle),
      x * Math.sin(angle) + y * Math.cos(angle),
    ];
    const [dx, dy] = turned([this.x[tick] - this.x[now], this.y[tick] - this.y[now]], -this.heading[now]);
    return (point) => {
      const [x, y] = turned(point, this.heading[tick] - this.heading[now]);
      return [x + dx, y + dy];
    };
  }
}
