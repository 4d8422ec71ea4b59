// The drive's numbers, as rendering.py gives them. Times are seconds into the drive.

const PERIOD = 0.1; // s between ticks

/** The inverse of `_pack` in rendering.py. */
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
      values[i] = sum === packed.unknown ? NaN : sum * step;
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
  constructor(columns, name, stride) {
    this.stride = stride;
    this.ticks = columns[`${name}.tick`];
    this.starts = [0];
    for (const count of columns[`${name}.count`]) this.starts.push(this.starts.at(-1) + count);
    this.columns = [];
    for (let n = 0; columns[`${name}.${n}`]; n++) this.columns.push(columns[`${name}.${n}`]);
  }

  rows(frame) {
    const [start, end] = this.starts.slice(frame, frame + 2);
    return Array.from({ length: end - start }, (_, n) => this.columns.map((each) => each[start + n]));
  }
}

/** Each column has a value for every tick, withheld ones included, and NaN where none is known. */
class Drive {
  constructor(data, columns) {
    Object.assign(this, data, columns);
    this.layers = Object.fromEntries(Object.entries(data.strides).map(([name, stride]) => [name, new Layer(columns, name, stride)]));
    let run = 0; // numbers each unbroken stretch of predictions
    this.run = this.predicted.map((each, tick) => (!each ? NaN : this.follows[tick] && this.predicted[tick - 1] ? run : ++run));
  }

  /** The last tick up to `time`, or -1. */
  tickBefore(time) {
    return lastUpTo(this.time, time + PERIOD / 2);
  }

  /** The tick at `time`; undefined in a gap. */
  tickAt(time) {
    const tick = this.tickBefore(time);
    return time - this.time[tick] < PERIOD / 2 ? tick : undefined;
  }

  /** Whether there are predictions all the way from one tick to another. */
  unbroken(first, second) {
    return this.run[first] === this.run[second];
  }

  /** The recording's own time. */
  stamp(time) {
    const [, offset] = this.clocks.findLast(([start]) => start <= time + PERIOD / 2) ?? this.clocks[0];
    return time + offset;
  }

  interruptionAt(time) {
    const [early, late] = [time - PERIOD / 2, time + PERIOD / 2];
    return this.interruptions.findLast(({ start, end }) => start < late && (late < end || early < start));
  }

  /** The predictions made `seconds` before each tick. None reaches across an interruption. */
  horizon(seconds) {
    const [n, ticks] = [this.horizons.indexOf(seconds), Math.round(seconds / PERIOD)];
    const delayed = (values) => values.map((_, tick) => (this.unbroken(tick, tick - ticks) ? values[tick - ticks] : NaN));
    const [mean, band] = [delayed(this[`mean.${n}`]), delayed(this[`band.${n}`])];
    const scored = (tick) => !this.suspect[tick] && !this.suspect[tick - ticks];
    return {
      seconds,
      mean,
      band,
      error: mean.map((value, tick) => (scored(tick) ? value - this.angle[tick] : NaN)),
      lower: mean.map((value, tick) => value - band[tick]),
      upper: mean.map((value, tick) => value + band[tick]),
    };
  }

  /** The [time, angle] at `tick`, and those predicted from it up to the next interruption. */
  fan(tick) {
    const reached = (seconds) => this.unbroken(tick, tick + Math.round(seconds / PERIOD));
    const angles = [this.angle, ...this.horizons.map((_, n) => this[`mean.${n}`])];
    return [0, ...this.horizons].filter(reached).map((seconds, n) => [this.time[tick] + seconds, angles[n][tick]]);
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

  /** The furthest tick, up to `ticks` before or after `now`, to which the car's own track is known. */
  trackedTo(now, ticks) {
    const step = Math.sign(ticks);
    let tick = now;
    while (tick !== now + ticks && this.tracked[Math.max(tick, tick + step)]) tick += step;
    return tick;
  }
}
