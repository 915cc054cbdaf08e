// Which spans of a line the reader is looking for.

/** Drop case and accents, so that "avila" finds "Ávila". */
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[ßæœøłđı]/g, (letter) => PLAIN_LETTERS[letter]);

const valueOf = (column, span) => state.day.spans[column][span];
const isUnknown = (span) => valueOf("line_class", span) !== NOT_ASSESSED && (
  Number.isNaN(valueOf(SCORE, span)) || valueOf("danger_class", span) === UNKNOWN
  || DATA.has_model && valueOf("line_class", span) === UNKNOWN || DATA.has_learned_risk && Number.isNaN(valueOf("risk", span))
);
const FILTERS = {
  all: () => true,
  only_threatened: (span) => state.threats.has(span),
  only_extreme: (span) => valueOf("danger_class", span) === 1,
  ...(DATA.has_model && {
    only_high: (span) => valueOf("line_class", span) === HIGH,
    only_moderate: (span) => [HIGH, MODERATE].includes(valueOf("line_class", span)),
    only_wind_rule: (span) => valueOf("wind_rule_class", span) === HIGH,
  }),
  only_unknown: isUnknown,
  only_circuits: (span) => state.network.corridor_circuits[span] > 1,
};

let searched;

/** The texts that can be searched, folded once. Those of spans are distinct texts, with each span's place among them. */
function searchable() {
  const { ids, towns, districts, towers } = DATA.network, network = state.network;
  const ofSpans = [
    [towns, network.town], [districts, network.district], [districts, network.town_district],
    [towers, network.from_tower], [towers, network.to_tower],
    ...DATA.assets.shown.map(({ texts }, column) => [texts, state.assets[column]]),
  ];
  return (searched ??= {
    ids: ids.map(folded),
    ofLines: ids.map((id, line) => folded(`${lineName(line)} ${id} ${voltage(line)}`)),
    ofSpans: ofSpans.map(([texts, codes]) => [texts.map(folded), codes]),
  });
}

/** Return a test for the span that has the text as its id, or else for those that have all its words. */
function finder(text) {
  const query = folded(text).trim();
  if (!query) return () => true;
  const { ids, ofLines, ofSpans } = searchable(), [, id, number] = query.match(/^(.+)\/(\d+)$/) ?? [];
  if (ids.includes(id)) return (span, line) => ids[line] === id && span - state.network.first_span[line] + 1 === Number(number);
  const tests = query.split(/\s+/).map((word) => {
    const has = (texts) => texts.map((each) => each.includes(word));
    const inLines = has(ofLines), inSpans = ofSpans.map(([texts, codes]) => [has(texts), codes]);
    return (span, line) => inLines[line] || inSpans.some(([found, codes]) => found[codes[span]]);
  });
  return (span, line) => tests.every((test) => test(span, line));
}

/** Return a function that gives a line's spans that pass the search, the filter and the choice of a district. */
function soughtSpans() {
  const isFound = finder($("#search").value), passes = FILTERS[$("#only").value], district = $("#district").value;
  const { first_span } = state.network, code = DATA.network.districts.indexOf(district);
  return (line) => {
    const spans = [];
    for (let span = first_span[line]; span < first_span[line + 1]; span++) {
      if (passes(span) && (!district || code >= 0 && state.network.district[span] === code) && isFound(span, line)) spans.push(span);
    }
    return spans;
  };
}

/** The span with the highest known value, or the first if none is known. */
const highest = (spans, column) => spans.reduce((best, span) => (valueOf(column, span) > valueOf(column, best)
  || Number.isNaN(valueOf(column, best)) && !Number.isNaN(valueOf(column, span)) ? span : best));

/** The gravest of the spans that a fire threatens, if any. */
const gravest = (spans) => spans.filter((span) => state.threats.has(span)).sort((a, b) => state.threats.get(a) - state.threats.get(b))[0];
