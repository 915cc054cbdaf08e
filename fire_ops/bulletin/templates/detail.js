// The panel on the chosen span and its line.

function facts(...pairs) {
  const rows = pairs.filter(Boolean).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", {}, rows);
}

function spanFacts(span) {
  const at = (column) => state.day.spans[column]?.[span], speed = (column) => t("ui.speed", { n: number(at(column), 1) });
  const known = (column) => Number.isFinite(at(column)), { latitude_e4, longitude_e4 } = state.network;
  return facts(
    DATA.has_model && [t("ui.chance_here"), element("strong", {}, chance(at("per_km")))],
    [t(`${DATA.danger_scale}.title`), dangerChip(at("danger_class"), at("line_class"))],
    DATA.has_model && [t("ignition.title"), chip("ignition", at("line_class"))],
    known("wind_max_ms") && [t("ui.peak_wind"), speed("wind_max_ms")],
    known("gust_max_ms") && [t("ui.gust"), speed("gust_max_ms")],
    known("wind_percentile") && [t("ui.percentile"), number(at("wind_percentile"), at("wind_percentile") > 99 ? 1 : 0)],
    [t("ui.fwi"), number(at("fwi"))],
    known("lift") && [t("lift.title"), `×${number(at("lift"), 1)}`],
    [t("ui.position"), `${number(latitude_e4[span] / 1e4, 4)}, ${number(longitude_e4[span] / 1e4, 4)}`],
  );
}

function lineFacts(line) {
  const at = (column) => state.day.lines[column]?.[line];
  const peak = (column, partly) => atLeast(at(column), chance(at(column)), at(partly));
  const lengths = DATA.scales.ignition
    .filter(([code]) => at(DATA.km_columns[code]) > 0)
    .map(([code]) => element("div", {}, chip("ignition", code), " ", t("ui.km", { n: kilometres(at(DATA.km_columns[code])) })));
  return facts(
    [t("ui.chance"), peak("peak_per_km", "partly_known")],
    state.day.lines.rank_before && [t("ui.before"), t("ui.before_value", { chance: peak("peak_before", "partly_before"), rank: at("rank_before") || t("word.unknown") })],
    [t("ui.per_km"), chance(at("probability_per_km"))],
    [t("ui.whole_line"), chance(at("line_probability"))],
    [t("ignition.title"), lengths],
  );
}

/** A bar for each span, as high as its score and in the colour of its danger. An unknown one stands full height. */
function profile(line) {
  const { first_span, end_m } = state.network, { spans, lines } = state.day;
  const shape = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const lengthM = end_m[first_span[line + 1] - 1];
  const chart = shape("svg", { viewBox: `0 0 ${lengthM} 100`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" });
  for (let span = first_span[line]; span < first_span[line + 1]; span++) {
    const share = spans[SCORE][span] / lines[PEAK][line], height = Number.isNaN(spans[SCORE][span]) ? 100 : 6 + 90 * (share || 0);
    const box = { x: startM(span, line), width: end_m[span] - startM(span, line) };
    const outside = spans.line_class[span] === NOT_ASSESSED;
    const fill = outside ? COLOURS.ignition.get(NOT_ASSESSED) : COLOURS[DATA.danger_scale].get(spans.danger_class[span]);
    const frame = shape("rect", { ...box, height: 100, fill: "transparent", "vector-effect": "non-scaling-stroke" });
    if (span === state.span) Object.assign(frame.style, { stroke: "#00d5ff", strokeWidth: 4 });
    frame.onclick = () => choose(span, true);
    chart.prepend(shape("rect", { ...box, y: 100 - height, height, fill }));
    chart.append(frame);
  }
  return chart;
}

function drawDetail() {
  const { span, day, network } = state, line = lineOf(span);
  const id = `${DATA.network.ids[line]}/${span - network.first_span[line] + 1}`;
  const rank = day.lines.rank[line] ? t("ui.line_rank", { rank: day.lines.rank[line], n: number(DATA.network.ids.length) }) : t("ui.no_rank");
  const isWorst = span === day.lines.worst_span[line] && Number.isFinite(day.lines[PEAK][line]);
  const reasons = (day.reasons[span] ?? []).map((reason) => element("li", {}, reason[language()]));
  const why = reasons.length
    ? [element("h3", {}, t("page.why")), element("ol", {}, reasons)]
    : [element("p", { className: "note" }, t("ui.no_reasons"))];
  $("#detail").replaceChildren(
    element("h2", {}, lineName(line)),
    element("p", { className: "note" }, [voltage(line), rank, day.name[language()]].filter(Boolean).join(" · ")),
    element("h3", {}, t(isWorst ? (day.lines.partly_known[line] ? "ui.worst_known_span" : "ui.worst_span") : "ui.span", { id })),
    element("p", {}, [towers(span), stretch(span, line), place(span)].filter(Boolean).join(t("format.separator"))),
    spanFacts(span),
    ...(DATA.has_model ? why : []),
    element("h3", {}, t("ui.whole_line_title", { n: kilometres(network.end_m[network.first_span[line + 1] - 1] / 1000) })),
    DATA.has_model ? lineFacts(line) : "",
    profile(line),
    element("p", { className: "note" }, t("ui.profile")),
  );
}
