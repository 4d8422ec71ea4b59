const data = JSON.parse(element("data").textContent);
if (data.drive) {
  await explore(new Drive(data.drive, await unpack(data.drive.packed)));
  await plotGain(element("gain"), data.drive.gains);
}
if (element("scenarios")) await plotScenarios(element("scenarios"), data.scenarios);
document.body.dataset.drawn = Math.round(performance.now()); // ms since the page was opened
