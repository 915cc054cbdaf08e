// The panel on the chosen span and its line.

function facts(...pairs) {
  const rows = pairs.filter(Boolean).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", {}, rows);
}

function spanFacts(span) {
  const at = (column) => state.day.spans[column]?.[span], speed = (column) => t("ui.speed", { n: number(at(column), 1) });
  const known = (column) => Number.isFinite(at(column));
  return facts(
    DATA.has_model && [t("ui.chance_here"), element("strong", {}, chance(at("per_km")))],
    [t(`${DATA.danger_scale}.title`), dangerChip(at("danger_class"), at("line_class"))],
    known("wind_max_ms") && [t("ui.peak_wind"), speed("wind_max_ms")],
    known("gust_max_ms") && [t("ui.gust"), speed("gust_max_ms")],
    known("wind_percentile") && [t("ui.percentile"), number(at("wind_percentile"), at("wind_percentile") > 99 ? 1 : 0)],
    [t("ui.fwi"), number(at("fwi"))],
    known("lift") && [t("lift.title"), `×${number(at("lift"), 1)}`],
    [t("ui.position"), element("span", { className: "position" }, coordinates(span))],
  );
}

function threatFacts(span) {
  if (!state.threats.has(span)) return [];
  const at = (column) => state.threatened[column][state.threats.get(span)], percent = at("reach_pct");
  // Beside a large fire, the model's chance is only the least.
  const [small, figure] = at("is_large") ? ["threat.not_ruled_out", t("word.at_least", { value: `${percent}%` })] : ["threat.small_chance", `${percent}%`];
  const reach = percent < 0 ? t("word.unknown") : percent ? figure : t(small);
  return [threatMark(span), facts(
    [t("ui.fire_distance", { n: at("fire") }), t("ui.km", { n: number(at("distance_hm") / 10, 1) })],
    !at("is_reached") && [t("ui.reach"), element("strong", {}, reach)],
  )];
}

/** The user's own columns. */
function assetFacts(span) {
  const pairs = DATA.assets.shown.map(({ name, texts }, column) => [name, texts[state.assets[column][span]] ?? t("word.unknown")]);
  return pairs.length ? [element("h3", {}, t("ui.assets")), Object.assign(facts(...pairs), { id: "assets" })] : [];
}

function ignitionFacts(span) {
  const { spans, models, size_from_ha } = state.day, growth = spans.large_fire_chance[span];
  const byModel = (text, kind) => [text, element("small", {}, models[kind][language()])];
  const weight = (name) => state.network[name][span] !== 1 && [t(`ui.${name}`), `×${state.network[name][span].toLocaleString("en", { maximumSignificantDigits: 3 })}`];
  const learned = !models.ignition ? [] : [
    [t("ui.risk"), element("strong", {}, riskScore(spans.risk[span]))],
    [t("ui.ignitions"), byModel(twoDigits(1000 * spans.line_ignition_per_km[span]), "ignition")],
    [t("ui.growth", { from_ha: size_from_ha }), byModel(Number.isFinite(growth) ? `${twoDigits(100 * growth)}%` : t("word.unknown"), "size")],
    weight("ignition_factor"), weight("consequence"),
  ];
  return facts(
    [t("ui.class"), chip("ignition", spans.line_class[span])],
    ...learned,
    [t("wind_rule.title"), chip("wind_rule", spans.wind_rule_class[span])],
  );
}

function why(reasons = []) {
  const items = reasons.map((reason) => element("li", {}, reason[language()]));
  return items.length ? [element("h3", {}, t("page.why")), element("ol", {}, items)] : [];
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
    state.day.models.ignition && [t("ui.peak_risk"), element("button", { className: "link", onclick: () => choose(at("riskiest_span"), true) },
      atLeast(at("weighted_risk"), riskScore(at("weighted_risk")), at("risk_partly_known")))],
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
  const reasons = why(day.reasons[span]), riskReasons = why(day.risk_reasons[span]);
  $("#detail").replaceChildren(
    element("button", { id: "close", className: "button", onclick: closeDetail }, t("ui.close")),
    element("h2", {}, lineName(line)),
    element("p", { className: "note" }, [voltage(line), rank, day.name[language()]].filter(Boolean).join(" · ")),
    element("h3", {}, t(isWorst ? (day.lines.partly_known[line] ? "ui.worst_known_span" : "ui.worst_span") : "ui.span", { id })),
    element("p", {}, [towers(span), stretch(span, line), place(span)].filter(Boolean).join(t("format.separator"))),
    element("p", { className: "urgent" }, circuits(span)),
    ...threatFacts(span),
    spanFacts(span),
    ...reasons,
    ...(DATA.has_model ? [element("h3", {}, t("card.ignition")), ignitionFacts(span), ...riskReasons] : []),
    DATA.has_model && !reasons.length && !riskReasons.length ? element("p", { className: "note" }, t("ui.no_reasons")) : "",
    ...assetFacts(span),
    element("h3", {}, t("ui.whole_line_title", { n: kilometres(network.end_m[network.first_span[line + 1] - 1] / 1000) })),
    DATA.has_model ? lineFacts(line) : "",
    profile(line),
    element("p", { className: "note" }, t("ui.profile")),
  );
}
