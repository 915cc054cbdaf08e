// The page's controls. Changes are drawn one after another, and `aria-busy` tells while one is under way.

let drawing = Promise.resolve(), pending = 0, cameFrom = null;

function inTurn(draw) {
  document.body.ariaBusy = ++pending > 0;
  drawing = drawing.then(draw).catch(reportError).finally(() => (document.body.ariaBusy = --pending > 0));
}

/** Open the panel on a span, or with null close it. */
function choose(span, zoom = false) {
  state.span = span;
  $("#detail").hidden = span === null;
  if (span !== null) drawDetail();
  fitMap();
  drawChosen(zoom);
}

/** On a phone, the map and its panel are higher than the screen. */
const scrollToMap = () => $("#explore").scrollIntoView({ block: $("#explore").offsetHeight > innerHeight ? "start" : "nearest" });

/** Take the reader to a span. Closing its panel leads back. */
function reveal(span) {
  cameFrom = document.activeElement;
  choose(span, true);
  scrollToMap();
  $("#detail").scrollTop = 0;
  $("#detail").focus({ preventScroll: true });
}

function closeDetail() {
  choose(null);
  cameFrom?.focus();
  cameFrom = null;
}

function openFire(number) {
  const card = $(`#fire-${number}`);
  card.closest("details")?.setAttribute("open", "");
  card.querySelector("button").focus();
  const { at, footprint } = DATA.incidents[number - 1];
  zoomTo([at, ...footprint.flat()]);
}

/** Show a district on the map, and its lines in the list. */
function openDistrict(name) {
  choose(null);
  map.fitBounds(DATA.district_bounds[name], { animate: false });
  if (!state.network) return scrollToMap();
  $("#all-lines").open = true;
  [$("#search").value, $("#only").value, $("#district").value] = ["", "all", name];
  inTurn(async () => {
    await drawTables();
    $("#district").focus();
    $("#all-lines").scrollIntoView();
  });
}

async function showDay(dayNumber) {
  const day = DATA.days[dayNumber], before = state.day?.lines;
  const [maps, spans, lines] = await Promise.all([day.maps, day.spans, day.lines].map(unpack));
  Object.assign(state, { dayNumber, day: { ...day, maps, spans, lines } });
  drawCells();
  if (state.network) {
    drawLines();
    drawPatrols();
  }
  if (state.span !== null) {
    // A line's worst span is followed from day to day, and any other stays chosen.
    const line = lineOf(state.span), followed = ["worst_span", "riskiest_span"].find((worst) => before[worst][line] === state.span);
    if (followed && (followed === "worst_span" || Number.isFinite(lines.weighted_risk[line]))) state.span = lines[followed][line];
  }
  await drawWords();
}

async function drawWords() {
  for (const nav of all(".days")) {
    nav.hidden = DATA.days.length === 1;
    DATA.days.forEach((day, index) => {
      const button = nav.children[index] ?? nav.appendChild(element("button", { value: day.date }));
      Object.assign(button, { textContent: day.short_name[language()], ariaPressed: index === state.dayNumber });
      button.onclick = () => inTurn(() => showDay(index));
    });
  }
  for (const label of all(".shown-day")) label.textContent = `${state.day.name[language()]} · ${t(`status.${state.day.status}`)}`;
  drawControls();
  drawLegend();
  choose(state.span);
  drawLabels();
  if (state.network) drawFilters();
  await drawTables();
}

/** Go to the day that a part of the page speaks of, and then act. */
const onDayOf = (part, act) => inTurn(async () => {
  const dayNumber = Number(part.closest("[data-day]")?.dataset.day ?? 0);
  if (dayNumber !== state.dayNumber) await showDay(dayNumber);
  act();
});

for (const button of all("[data-span]")) button.onclick = () => onDayOf(button, () => reveal(Number(button.dataset.span)));
for (const button of all("[data-fire]")) {
  button.onclick = () => {
    openFire(Number(button.dataset.fire));
    scrollToMap();
  };
}
for (const part of all(".place, [data-day]")) {
  part.firstElementChild.onclick = () => {
    const rank = !part.open && part.dataset.rank;
    // To fold a day away is to come back to today.
    onDayOf(part.open && part.dataset.day ? document.body : part, () => {
      choose(null);
      if (rank) zoomTo(courses(state.day.places[rank - 1].spans).flat());
      else showWholeRegion();
    });
  };
}
for (const fold of all("#all-lines, #all-districts")) fold.firstElementChild.onclick = () => inTurn(async () => {
  await new Promise((next) => setTimeout(next)); // the fold opens after its click
  await drawTables();
});
$("#languages").addEventListener("click", () => inTurn(drawWords));
$(".controls")?.addEventListener("input", () => inTurn(filterLines));
$("#detail").addEventListener("keydown", ({ key }) => {
  const next = state.span + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0);
  if (next === state.span || next < 0 || lineOf(next) !== lineOf(state.span)) return;
  choose(next, true);
  $("#detail").focus({ preventScroll: true });
});
addEventListener("keydown", ({ key }) => key === "Escape" && state.span !== null && closeDetail());
inTurn(async () => {
  if (DATA.network) state.network = await unpack(DATA.network.columns);
  state.assets = await unpack(DATA.assets.shown.map((column) => column.codes));
  state.threatened = await unpack(DATA.threatened);
  state.threats = new Map(Array.from(state.threatened.span, (span, order) => [span, order]));
  drawFires();
  await showDay(0);
});
