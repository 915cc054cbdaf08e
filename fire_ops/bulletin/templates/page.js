// The page's controls. Changes are drawn one after another, and `aria-busy` tells while one is under way.

let drawing = Promise.resolve(), pending = 0;

function inTurn(draw) {
  document.body.ariaBusy = ++pending > 0;
  drawing = drawing.then(draw).catch(reportError).finally(() => (document.body.ariaBusy = --pending > 0));
}

function choose(span, zoom = false) {
  state.span = span;
  drawDetail();
  drawChosen(zoom);
}

function reveal(span) {
  choose(span, true);
  $("#explore").scrollIntoView();
}

async function showDay(dayNumber) {
  const day = DATA.days[dayNumber], before = state.day?.lines;
  const [maps, spans, lines] = await Promise.all([day.maps, day.spans, day.lines].map(unpack));
  Object.assign(state, { dayNumber, day: { ...day, maps, spans, lines } });
  drawCells();
  if (state.network) {
    // A line's worst span is followed from day to day, and any other stays chosen.
    const line = before ? lineOf(state.span) : lines.order.indexOf(0);
    const followed = ["worst_span", "riskiest_span"].find((worst) => !before || before[worst][line] === state.span);
    if (followed && (followed === "worst_span" || Number.isFinite(lines.weighted_risk[line]))) state.span = lines[followed][line];
    drawLines();
  }
  await drawWords();
}

async function drawWords() {
  $("#days").hidden = DATA.days.length === 1;
  DATA.days.forEach((day, index) => {
    const button = $("#days").children[index] ?? $("#days").appendChild(element("button", { value: day.date }));
    Object.assign(button, { textContent: day.short_name[language()], ariaPressed: index === state.dayNumber });
    button.onclick = () => inTurn(() => showDay(index));
  });
  for (const label of document.querySelectorAll(".shown-day")) {
    label.textContent = `${state.day.name[language()]} · ${t(`status.${state.day.status}`)}`;
  }
  drawControls();
  drawLegend();
  if (state.network) choose(state.span);
  await Promise.all([state.network && drawLineTable(), $("#districts") && drawDistrictTable()]);
}

$("#languages").addEventListener("click", () => inTurn(drawWords));
for (const button of document.querySelectorAll("[data-span]")) {
  // These buttons speak of the first day.
  button.onclick = () => inTurn(async () => {
    if (state.dayNumber) await showDay(0);
    reveal(Number(button.dataset.span));
  });
}
$(".controls")?.addEventListener("input", () => inTurn(filterLines));
inTurn(async () => {
  if (DATA.network) state.network = await unpack(DATA.network.columns);
  state.assets = await unpack(DATA.assets.shown.map((column) => column.codes));
  drawFires();
  drawTowns();
  await showDay(0);
});
