// What the plots share.

const COLOURS = {
  ink: "#1c2530", grey: "#97a1ad", grid: "#eef1f4",
  blue: "#1f77d0", orange: "#e8862a", green: "#2c9e6b", purple: "#8e62c9", red: "#d1453b",
};
const PALETTE = ["blue", "orange", "green", "purple", "red"].map((name) => COLOURS[name]);
const CONFIG = { responsive: true, displayModeBar: false, showTips: false };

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
    margin: { l: 56, r: 8, t: 30, b: 40 },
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
