// What each predictor's learning achieved as the drive went on.

function plotGain(element, gains) {
  const traces = gains.map(({ horizon, time, change }, n) =>
    line(`${horizon} s`, { x: time, y: change }, PALETTE[n], 1.5, { hovertemplate: "%{y:+.0f} %" }),
  );
  // The first few errors are too few to set the scale.
  const range = scale([[0], ...gains.map(({ change }) => change.slice(change.length / 10))], 0);
  const yaxis = axis("Error so far vs the twin, %", { range, zeroline: true, zerolinecolor: COLOURS.grey });
  return Plotly.newPlot(element, traces, layout({ xaxis: axis("Seconds into the drive"), yaxis, hovermode: "x" }), CONFIG);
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
      line("its constant velocity", points(["constant_velocity"]), colour, 1, { ...marked, dash: "dot" }),
    ];
  });
  const axes = { xaxis: axis("Seconds into the drive (dashed: a change of scenario)"), yaxis: axis("Held-out ADE, m", { rangemode: "tozero" }) };
  const shapes = changes.map((time) => verticalLine(time, COLOURS.grey, "dash"));
  return Plotly.newPlot(element, traces, layout({ ...axes, shapes }), CONFIG);
}
