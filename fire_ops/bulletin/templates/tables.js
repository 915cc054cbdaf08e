// The tables of lines and of districts.

const ROWS_SHOWN = 15, ROWS_PRINTED = 20, NOTABLE_CHANGE = 1.2;
const NUMERALS = ["?", "I", "II", "III", "IV", "V"];
const tables = {};

/** Tabulator takes a string for HTML, so every cell is an element. A title is a button, so that keys can sort. */
function column(title, field, show, options = {}) {
  const formatter = (cell) => element("span", {}, show(cell.getValue(), cell.getData()));
  const titleFormatter = () => element(options.headerSort === false ? "span" : "button", { className: "bare" }, title);
  return {
    title, field, formatter, titleFormatter, sorter: "number", headerSortStartingDir: "desc", minWidth: 95, variableHeight: true, ...options,
  };
}
const ALPHABETIC = { sorter: "string", headerSortStartingDir: "asc" };
const WORST_FIRST = { headerSortStartingDir: "asc", sorter: (a, b) => (a || 1.5) - (b || 1.5) }; // Unknown is second

/** Make a table again, for another day or language, in the order that the reader chose. */
function drawTable(id, data, columns, open, options = {}) {
  const initialSort = tables[id]?.getSorters().map(({ field, dir }) => ({ column: field, dir }));
  tables[id]?.destroy();
  const words = { first: t("ui.first"), prev: t("ui.previous"), next: t("ui.next"), last: t("ui.last") };
  tables[id] = new Tabulator(`#${id}`, {
    data, columns: columns.filter(Boolean), initialSort, layout: "fitColumns", renderVertical: "basic", responsiveLayout: "hide",
    columnDefaults: { resizable: false, vertAlign: "middle" }, keybindings: false,
    pagination: data.length > ROWS_SHOWN, paginationSize: ROWS_SHOWN, paginationButtonCount: 3,
    locale: "own", langs: { own: { pagination: words } },
    printAsHtml: true, printStyled: false, printRowRange: "active",
    ...options,
  });
  tables[id].on("rowClick", (_, row) => open(row.getData()));
  return new Promise((built) => tables[id].on("tableBuilt", built));
}

/** A table is made only once its fold is open. */
const drawTables = () => Promise.all([$("#all-lines")?.open && drawLineTable(), $("#all-districts")?.open && drawDistrictTable()]);

/** A row's name is a button, so that keys can reach it. Its click is the row's. */
const rowName = (name) => element("button", { className: "link" }, name);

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
  const { risk_rank, riskiest_span } = state.day.lines, span = row.riskiest;
  const score = element("b", {}, atLeast(risk, riskScore(risk), row.risk_partly));
  const rank = span === riskiest_span[row.line] && risk_rank[row.line];
  return [score, rank > 0 && ` (#${rank})`, risk !== null && element("small", {}, along(span, row.line))];
}

const along = (span, line) => towers(span) ?? element("span", { className: "whole" }, stretch(span, line));

const peakOf = (row) => element("b", {}, atLeast(row.peak, DATA.has_model ? chance(row.peak) : number(row.peak), row.partly));
const whereIs = (span, line) => [along(span, line), t("format.separator"), place(span)];

/** A phone has no room for the other columns, so it shows the main ones under the line's name. */
function nameCell(name, row) {
  const { line, threatened } = row;
  const note = [voltage(line), row.circuits > 1 && t("ui.circuits", { n: row.circuits })].filter(Boolean).join(" · ");
  const threat = threatened === undefined ? [] : [threatMark(threatened), element("small", {}, whereIs(threatened, line))];
  const narrow = element(
    "span", { className: "narrow" },
    element("small", {}, t(DATA.has_model ? "ui.chance_here" : "ui.fwi"), " ", peakOf(row), " · ", row.peak === null ? row.place : whereIs(row.span, line)),
    element("span", { className: "tags" }, dangerChip(row.danger, row.ignition), DATA.has_model && element("small", {}, t("ui.starting"), " ", ignitionCell(row.ignition, row))),
  );
  return [rowName(name), element("small", {}, note), ...threat, narrow];
}

/** A row has the figures of the worst among the spans that are sought, and the classes of its whole line. */
function lineRow(line, sought) {
  const { lines } = state.day, known = (column, span) => (Number.isFinite(valueOf(column, span)) ? valueOf(column, span) : null);
  const worstOf = (column, whole) => (sought.includes(whole) || known(column, highest(sought, column)) === null ? whole : highest(sought, column));
  const span = worstOf(SCORE, lines.worst_span[line]), riskiest = worstOf("risk", lines.riskiest_span[line]), threatened = gravest(sought);
  const ratio = span === lines.worst_span[line] ? certainRatio(lines, line) : null;
  return {
    line, sought, span, riskiest, threatened, name: lineName(line), place: place(span),
    rank: lines.order[line], partly: Boolean(lines.partly_known[line]), peak: known(SCORE, span),
    change: threatened !== undefined && ratio < 1 ? null : ratio, // a line with a fire beside it is not easing
    wind: Number.isFinite(lines.wind_max_ms[line]) ? lines.wind_max_ms[line] : null,
    danger: lineClass("danger_class", line), ignition: lineClass("line_class", line), wind_rule: lines.wind_rule_class[line],
    risk: known("risk", riskiest), risk_partly: Boolean(lines.risk_partly_known[line]),
    circuits: sought.reduce((most, each) => Math.max(most, state.network.corridor_circuits[each]), 1),
    high_km: lines.high_km[line], moderate_km: lines.moderate_km[line],
  };
}

/** The threatened lines come first, the gravest on top. */
function lineRows() {
  const spansOf = soughtSpans(), gravity = (row) => state.threats.get(row.threatened) ?? state.threats.size;
  const rows = DATA.network.ids.map((_, line) => [line, spansOf(line)]).filter(([, sought]) => sought.length).map((pair) => lineRow(...pair));
  $("#found").textContent = rows.length < DATA.network.ids.length ? t("ui.found", { found: number(rows.length), n: number(DATA.network.ids.length) }) : "";
  return rows.sort((a, b) => gravity(a) - gravity(b) || (b.peak ?? -1) - (a.peak ?? -1) || a.rank - b.rank);
}

const filterLines = () => tables.lines.setData(lineRows());

/** A row leads to a span that was sought: the worst by the order that the reader chose, or else a threatened one. */
function spanOf(row) {
  const byRisk = row.risk !== null && tables.lines.getSorters().some(({ field }) => field === "risk");
  const span = byRisk ? row.riskiest : row.threatened ?? row.span;
  return row.sought.includes(span) ? span : row.sought[0];
}

function drawFilters() {
  const offer = (select, label, options) => {
    const chosen = select.value;
    select.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === chosen)));
    Object.assign(select, { ariaLabel: label, hidden: options.length === 1 });
  };
  offer($("#only"), t("ui.lines"), Object.keys(FILTERS).map((name) => [t(`ui.${name}`), name]));
  offer($("#district"), t("ui.district"), [[t("ui.all_districts"), ""], ...Object.keys(DATA.district_bounds).map((name) => [name, name])]);
  $("#search").placeholder = $("#search").ariaLabel = t("ui.search");
  $("#printed").textContent = t("ui.printed", { shown: ROWS_PRINTED, n: number(DATA.network.ids.length) });
}

function drawLineTable() {
  const byLength = (a, b, ...rows) => {
    const [first, second] = rows.slice(0, 2).map((row) => row.getData());
    return WORST_FIRST.sorter(a, b) || second.high_km - first.high_km || second.moderate_km - first.moderate_km;
  };
  const model = DATA.has_model;
  return drawTable("lines", lineRows(), [
    column("#", "rank", (_, row) => String(state.day.lines.rank[row.line] || (row.partly ? "?" : "–")), { headerSortStartingDir: "asc", minWidth: 46, width: 46 }),
    column(t("ui.line"), "name", nameCell, { ...ALPHABETIC, minWidth: 215, widthGrow: 3 }),
    column(t(model ? "ui.chance" : "ui.fwi"), "peak", (_, row) => peakOf(row), { minWidth: 100 }),
    column(t("ui.where"), "place", (text, row) => [row.peak === null ? "–" : along(row.span, row.line), element("small", {}, text)], { ...ALPHABETIC, minWidth: 140, widthGrow: 2.5 }),
    column(t(`${DATA.danger_scale}.title`), "danger", (code, row) => dangerChip(code, row.ignition), { ...WORST_FIRST, minWidth: 125 }),
    model && column(t("ignition.title"), "ignition", (code, row) => [ignitionCell(code, row), windRule(row)], { ...WORST_FIRST, sorter: byLength, minWidth: 132 }),
    DATA.has_learned_risk && column(t("ui.peak_risk"), "risk", riskCell, { minWidth: 105 }),
    model && column(t("ui.change"), "change", change, { minWidth: 80 }),
    model && column(t("ui.wind"), "wind", (wind, row) => atLeast(wind, number(wind, 1), row.partly), { minWidth: 64 }),
    DATA.days.length > 1 && column(t("ui.outlook"), "line", strip, { headerSort: false, minWidth: 19 * DATA.days.length + 12 }),
  ], (row) => reveal(spanOf(row)), {
    placeholder: t("ui.no_match"), pagination: DATA.network.ids.length > ROWS_SHOWN,
    printRowRange: () => tables.lines.getRows("active").slice(0, ROWS_PRINTED),
  });
}

function drawDistrictTable() {
  const level = (code) => t(`${DATA.danger_scale}.${code}`);
  const share = (value) => (value > 0 && value < 0.01 ? "<1%" : `${number(100 * value)}%`);
  const ignition = (code) => column(t("ui.ignition_km", { level: t(`ignition.${code}`) }), DATA.km_columns[code], kilometres, { minWidth: 110 });
  const nameCell = (name, { threatened_km: km }) =>
    [rowName(name), " ", km > 0 && element("span", { className: "tag threatened" }, t("ui.threatened_km", { n: kilometres(km) }))];
  return drawTable("districts", state.day.districts, [
    column(t("ui.district"), "name", nameCell, { ...ALPHABETIC, minWidth: 160, widthGrow: 2.5 }),
    column(t("ui.worst"), "danger_class", (code) => chip(DATA.danger_scale, code), { ...WORST_FIRST, minWidth: 125 }),
    DATA.network && column(t("ui.danger_km", { level: level(1) }), "danger_i_km", kilometres, { minWidth: 110 }),
    ...(DATA.network && DATA.has_model ? [HIGH, MODERATE].map(ignition) : []),
    ...[[1, "class_1_share"], [2, "class_2_share"], [UNKNOWN, "unknown_share"]].map(([code, field]) =>
      column(t("ui.share", { level: level(code) }), field, share, { minWidth: 110 })),
    DATA.network && column(t("ui.line_km"), "length_km", kilometres),
  ], ({ name }) => openDistrict(name));
}
