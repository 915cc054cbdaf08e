// The tables of lines and of districts.

const ROWS_SHOWN = 15, ROWS_PRINTED = 20, NOTABLE_CHANGE = 1.2;
const NUMERALS = ["?", "I", "II", "III", "IV", "V"];
const FILTERS = {
  all: () => true,
  only_extreme: (row) => row.danger === 1,
  only_unknown: (row) => row.peak === null || row.partly || row.risk_partly && DATA.has_learned_risk || row.ignition === UNKNOWN && DATA.has_model,
  ...(DATA.has_model && { only_high: (row) => row.high_km > 0, only_moderate: (row) => row.high_km + row.moderate_km > 0 }),
  ...(DATA.has_model && { only_wind_rule: (row) => row.wind_rule === HIGH }),
  only_circuits: (row) => row.circuits > 1,
};
const tables = {};
/** By line, the first span whose own columns hold the words that are searched for. */
let foundSpans = new Map();

/** Tabulator takes a string for HTML, so every cell is an element. */
function column(title, field, show, options = {}) {
  const formatter = (cell) => element("span", {}, show(cell.getValue(), cell.getData()));
  return { title, field, formatter, sorter: "number", headerSortStartingDir: "desc", minWidth: 95, ...options };
}
const ALPHABETIC = { sorter: "string", headerSortStartingDir: "asc" };
const WRAPPED = { cssClass: "wrapped", variableHeight: true };
const WORST_FIRST = { headerSortStartingDir: "asc", sorter: (a, b) => (a || 1.5) - (b || 1.5) }; // Unknown is second

/** Make a table again, for another day or language, in the order that the reader chose. */
function drawTable(id, data, columns, options = {}) {
  const initialSort = tables[id]?.getSorters().map(({ field, dir }) => ({ column: field, dir }));
  tables[id]?.destroy();
  const words = { first: t("ui.first"), prev: t("ui.previous"), next: t("ui.next"), last: t("ui.last") };
  tables[id] = new Tabulator(`#${id}`, {
    data, columns: columns.filter(Boolean), initialSort, layout: "fitColumns", renderVertical: "basic",
    columnDefaults: { resizable: false, vertAlign: "middle" },
    pagination: data.length > ROWS_SHOWN, paginationSize: ROWS_SHOWN, paginationButtonCount: 3,
    locale: "own", langs: { own: { pagination: words } },
    printAsHtml: true, printStyled: false, printRowRange: "active",
    ...options,
  });
  return new Promise((built) => tables[id].on("tableBuilt", built));
}

function strip(line) {
  const boxes = DATA.days.map((day, index) => {
    const danger = lineClass("danger_class", line, index), ignition = lineClass("line_class", line, index);
    const words = [day.name[language()], t(`${DATA.danger_scale}.${danger}`), DATA.has_model && t(`ignition.${ignition}`)];
    return element(
      "span", { className: index === state.dayNumber ? "shown" : "", title: words.filter(Boolean).join(" · ") },
      swatch(DATA.danger_scale, danger, DATA.has_model ? NUMERALS[danger] : "\u00a0"),
      DATA.has_model && swatch("ignition", ignition, ""),
    );
  });
  return element("span", { className: "strip" }, boxes);
}

/** Return how the peak compares with the day before's, if that holds whatever the unknown stretches hide. */
function certainRatio(lines, line) {
  const ratio = lines.peak_per_km[line] / lines.peak_before?.[line];
  const couldBeHigher = lines.partly_known[line] && ratio < NOTABLE_CHANGE;
  const couldBeLower = lines.partly_before?.[line] && ratio > 1 / NOTABLE_CHANGE;
  return Number.isFinite(ratio) && !couldBeHigher && !couldBeLower ? ratio : null;
}

function change(ratio, row) {
  if (!ratio) return row.partly ? "?" : "–";
  if (ratio >= NOTABLE_CHANGE) return element("span", { className: "rising" }, `▲ ×${number(ratio, ratio < 10 ? 1 : 0)}`);
  return ratio <= 1 / NOTABLE_CHANGE ? `▽ ÷${number(1 / ratio, ratio > 0.1 ? 1 : 0)}` : "≈";
}

function ignitionCell(code, row) {
  const km = state.day.lines[DATA.km_columns[code]][row.line];
  return element("span", { className: "whole" }, chip("ignition", code), code !== LOW && ` ${t("ui.km", { n: kilometres(km) })}`);
}

const windRule = (row) => element("small", {}, t("ui.wind_rule", { level: t(`wind_rule.${row.wind_rule}`) }));

function riskCell(risk, row) {
  const rank = state.day.lines.risk_rank[row.line], span = state.day.lines.riskiest_span[row.line];
  const score = element("b", {}, atLeast(risk, riskScore(risk), row.risk_partly));
  return [score, rank > 0 && ` (#${rank})`, risk !== null && element("small", {}, towers(span) ?? stretch(span, row.line))];
}

/** A phone has no room for the columns of classes, so it shows them under the line's name. */
function classes(row) {
  const ignition = DATA.has_model && element("small", {}, `${t("ignition.title")} `, ignitionCell(row.ignition, row), windRule(row));
  return element("span", { className: "classes" }, dangerChip(row.danger, row.ignition), ignition);
}

function lineRows() {
  const { lines } = state.day, { corridor_circuits, first_span } = state.network;
  const known = (value) => (Number.isFinite(value) ? value : null);
  const rows = Array.from(lines.order, (rank, line) => ({
    line, rank, name: lineName(line), span: lines.worst_span[line], place: place(lines.worst_span[line]),
    partly: Boolean(lines.partly_known[line]),
    peak: known(lines[PEAK][line]), wind: known(lines.wind_max_ms[line]),
    change: certainRatio(lines, line),
    danger: lineClass("danger_class", line), ignition: lineClass("line_class", line),
    risk: known(lines.weighted_risk[line]), risk_order: lines.risk_order[line], risk_partly: Boolean(lines.risk_partly_known[line]),
    wind_rule: lines.wind_rule_class[line],
    circuits: corridor_circuits.subarray(first_span[line], first_span[line + 1]).reduce((a, b) => Math.max(a, b)),
    high_km: lines.high_km[line], moderate_km: lines.moderate_km[line],
  }));
  return rows.sort((a, b) => a.rank - b.rank);
}

function spansWith(words) {
  const found = new Map(), { first_span } = state.network;
  DATA.assets.shown.forEach(({ texts }, column) => {
    const matches = texts.map((text) => text.toLowerCase().includes(words)), codes = state.assets[column];
    for (let line = 0; line < first_span.length - 1; line++) {
      const offset = codes.subarray(first_span[line], first_span[line + 1]).findIndex((code) => matches[code]);
      if (offset >= 0 && !found.has(line)) found.set(line, first_span[line] + offset);
    }
  });
  return found;
}

function filterLines() {
  const words = $("#search").value.trim().toLowerCase(), passes = FILTERS[$("#only").value];
  const isNamed = (row) => `${row.name} ${DATA.network.ids[row.line]} ${row.place}`.toLowerCase().includes(words);
  foundSpans = words ? spansWith(words) : new Map();
  tables.lines.setFilter((row) => passes(row) && (isNamed(row) || foundSpans.has(row.line)));
}

/** A row leads to the span that was searched for, or else to its worst by the order that the reader chose. */
function spanOf(row) {
  const found = foundSpans.get(row.line);
  const byRisk = row.risk !== null && tables.lines.getSorters().some(({ field }) => field === "risk");
  const worst = byRisk ? state.day.lines.riskiest_span[row.line] : row.span;
  const isAlike = Object.values(state.assets).every((codes) => codes[found] === codes[worst]);
  return found === undefined || isAlike ? worst : found;
}

async function drawLineTable() {
  const only = $("#only").value || "all", withNote = (text, note) => [text, element("small", {}, note)];
  $("#only").replaceChildren(...Object.keys(FILTERS).map((name) => new Option(t(`ui.${name}`), name, false, name === only)));
  $("#search").placeholder = $("#search").ariaLabel = t("ui.search");
  $("#only").ariaLabel = t("ui.lines");
  const byLength = (a, b, ...rows) => {
    const [first, second] = rows.slice(0, 2).map((row) => row.getData());
    return WORST_FIRST.sorter(a, b) || second.high_km - first.high_km || second.moderate_km - first.moderate_km;
  };
  const byRisk = (_a, _b, first, second) => second.getData().risk_order - first.getData().risk_order;
  const model = DATA.has_model;
  await drawTable("lines", lineRows(), [
    column("#", "rank", (_, row) => String(state.day.lines.rank[row.line] || (row.partly ? "?" : "–")), { headerSortStartingDir: "asc", minWidth: 52, width: 52 }),
    column(t("ui.line"), "name", (name, row) => [...withNote(name, [voltage(row.line), row.circuits > 1 && t("ui.circuits", { n: row.circuits })].filter(Boolean).join(" · ")), classes(row)], { ...ALPHABETIC, ...WRAPPED, minWidth: 175, widthGrow: 2.5 }),
    column(t(model ? "ui.chance" : "ui.fwi"), "peak", (peak, row) => element("b", {}, atLeast(peak, model ? chance(peak) : number(peak), row.partly)), { ...WRAPPED, minWidth: 120 }),
    model && column(t("ui.change"), "change", change, { minWidth: 88 }),
    column(t("ui.where"), "place", (text, row) => row.peak === null ? withNote("–", text) : withNote(towers(row.span) ?? element("span", { className: "whole" }, stretch(row.span, row.line)), text), { ...ALPHABETIC, ...WRAPPED, minWidth: 140, widthGrow: 2.5 }),
    column(t(`${DATA.danger_scale}.title`), "danger", (code, row) => dangerChip(code, row.ignition), { ...WORST_FIRST, minWidth: 145 }),
    model && column(t("ignition.title"), "ignition", (code, row) => [ignitionCell(code, row), windRule(row)], { ...WORST_FIRST, sorter: byLength, minWidth: 150 }),
    DATA.has_learned_risk && column(t("ui.peak_risk"), "risk", riskCell, { ...WRAPPED, sorter: byRisk, minWidth: 120 }),
    model && column(t("ui.wind"), "wind", (wind, row) => atLeast(wind, number(wind, 1), row.partly), { ...WRAPPED, minWidth: 80 }),
    DATA.days.length > 1 && column(t("ui.outlook"), "line", strip, { headerSort: false, minWidth: 19 * DATA.days.length + 12 }),
  ], { placeholder: t("ui.no_match"), printRowRange: () => tables.lines.getRows("active").slice(0, ROWS_PRINTED) });
  $("#printed").textContent = t("ui.printed", { shown: ROWS_PRINTED, n: number(DATA.network.ids.length) });
  filterLines();
  tables.lines.on("rowClick", (_, row) => reveal(spanOf(row.getData())));
}

function drawDistrictTable() {
  const level = (code) => t(`${DATA.danger_scale}.${code}`);
  const share = (value) => (value > 0 && value < 0.01 ? "<1%" : `${number(100 * value)}%`);
  const ignition = (code) => column(t("ui.ignition_km", { level: t(`ignition.${code}`) }), DATA.km_columns[code], kilometres, { minWidth: 120 });
  return drawTable("districts", state.day.districts, [
    column(t("ui.district"), "name", String, { ...ALPHABETIC, minWidth: 130, widthGrow: 1.5 }),
    column(t("ui.worst"), "danger_class", (code) => chip(DATA.danger_scale, code), { ...WORST_FIRST, minWidth: 145 }),
    ...[[1, "class_1_share"], [2, "class_2_share"], [UNKNOWN, "unknown_share"]].map(([code, field]) =>
      column(t("ui.share", { level: level(code) }), field, share, { minWidth: 120 })),
    DATA.network && column(t("ui.line_km"), "length_km", kilometres),
    DATA.network && column(t("ui.danger_km", { level: level(1) }), "danger_i_km", kilometres, { minWidth: 120 }),
    ...(DATA.network && DATA.has_model ? [HIGH, MODERATE].map(ignition) : []),
  ]);
}
