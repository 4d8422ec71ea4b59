// What all plots share, and the small plots of what was gained and learnt.

const COLOURS = {
  ink: "#1c2530", grey: "#97a1ad", grid: "#eef1f4",
  blue: "#1f77d0", orange: "#e8862a", green: "#2c9e6b", purple: "#8e62c9", red: "#d1453b",
};
const PALETTE = ["blue", "orange", "green", "purple", "red"].map((name) => COLOURS[name]);
const CONFIG = { displayModeBar: false, showTips: false };
const MARGIN = { l: 44, r: 8, t: 30, b: 40 }; // px
const DRAG = matchMedia("(pointer: coarse)").matches ? false : "pan"; // a finger scrolls the page

function faded(colour, opacity) {
  return colour + Math.round(255 * opacity).toString(16).padStart(2, "0");
}

/** Plotly reads tags and links in any text. Lines are broken, since it does not wrap them. */
function plainText(text) {
  const escaped = (line) => line.replace(/[&<>]/g, (each) => `&#${each.charCodeAt(0)};`);
  return (text.match(/.{1,70}(\s|$)|\S+/g) ?? []).map(escaped).join("<br>");
}

function axis(title, more = {}) {
  return { title: { text: title, standoff: 6 }, gridcolor: COLOURS.grid, zeroline: false, ...more };
}

function layout(more) {
  return {
    font: { family: "system-ui, sans-serif", size: 12, color: COLOURS.ink },
    margin: { ...MARGIN },
    dragmode: DRAG,
    hoverlabel: { namelength: -1 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    ...more,
  };
}

function line(name, points, color, width, more = {}) {
  return { name, ...points, mode: "lines", line: { color, width, dash: more.dash }, ...more };
}

function area(name, points, color, opacity, more = {}) {
  return line(name, points, color, 0, { fill: "toself", fillcolor: faded(color, opacity), hoverinfo: "skip", ...more });
}

/** Lists of [x, y] as one trace's points, with a break after each. */
function joined(lines) {
  const points = lines.flatMap((each) => [...each, [null, null]]);
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}

function verticalLine(x, color, dash = "solid") {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1, dash } };
}

/** An axis's range that holds all the values of `lists` but the share `outliers` at each end. */
function scale(lists, outliers) {
  const values = Float64Array.from(lists.flatMap((each) => [...each]).filter(Number.isFinite)).sort();
  const cut = Math.floor(outliers * values.length);
  const [low, high] = [values.at(cut) ?? 0, values.at(-1 - cut) ?? 0];
  const margin = 0.15 * (high - low) + 0.05;
  return [low - margin, high + margin];
}

function plotGain(element, gains) {
  const traces = gains.map(({ horizon, time, change }, n) =>
    line(`${horizon} s`, { x: time, y: change }, PALETTE[n], 1.5, { hovertemplate: "%{y:+.0f} %" }),
  );
  // The first few errors are too few to set the scale.
  const range = scale([[0], ...gains.map(({ change }) => change.slice(change.length / 10))], 0);
  const yaxis = axis("Change so far, %", { range, zeroline: true, zerolinecolor: COLOURS.grey });
  return Plotly.newPlot(element, traces, layout({ xaxis: axis("Seconds into the drive"), yaxis, hovermode: "x", dragmode: false }), CONFIG);
}

function plotScenarios(element, { scores, changes }) {
  const scenarios = [...new Set(scores.map((each) => each.scenario))].sort((a, b) => a - b);
  const traces = scenarios.flatMap((scenario, n) => {
    const own = scores.filter((each) => each.scenario === scenario);
    const points = (names) => joined([own.flatMap((each) => names.map((name) => [each.time, each[name]]))]);
    const colour = PALETTE[n % PALETTE.length];
    const marked = { mode: "lines+markers", marker: { size: 5 }, hovertemplate: "%{y:.2f} m" };
    return [
      line(`Scenario ${scenario}`, points(["before", "after"]), colour, 1.5, marked),
      line("Constant velocity", points(["constant_velocity"]), colour, 1, { ...marked, dash: "dot", showlegend: false }),
    ];
  });
  const axes = { xaxis: axis("Seconds into the drive"), yaxis: axis("Held-out ADE, m", { rangemode: "tozero" }) };
  const shapes = changes.map((time) => verticalLine(time, COLOURS.grey, "dash"));
  return Plotly.newPlot(element, traces, layout({ ...axes, shapes, dragmode: false }), CONFIG);
}
