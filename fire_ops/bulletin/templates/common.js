// The page's data, its state, and the words and elements that all parts use.
// Users' text only ever enters the page as text nodes.

const DATA = JSON.parse(document.getElementById("data").textContent);
const UNKNOWN = 0, HIGH = 1, MODERATE = 2, LOW = 3, NOT_ASSESSED = 4, OUTSIDE = 255;
const RAREST = 1e6;
const COLOURS = Object.fromEntries(Object.entries(DATA.scales).map(([name, pairs]) => [name, new Map(pairs)]));
/** The span's column and the line's by which lines are ranked. */
const [SCORE, PEAK] = DATA.has_model ? ["per_km", "peak_per_km"] : ["fwi", "fwi"];
const state = { dayNumber: 0, day: null, network: null, assets: null, span: null };
/** The columns of the threatened spans, the gravest first, and each such span's row in them. */
Object.assign(state, { threatened: null, threats: null });

const t = (key, values = {}) => DATA.catalogues[language()][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

/** Undo `packing.pack` for each column. */
async function unpack(columns = {}) {
  const unpackOne = async ([name, [kind, text]]) => {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const Values = window[`${kind}Array`], width = Values.BYTES_PER_ELEMENT;
    const planes = new Uint8Array(await new Response(stream).arrayBuffer()), count = planes.length / width;
    const values = new Values(planes.map((_, i) => planes[(i % width) * count + Math.floor(i / width)]).buffer);
    if (kind === "Int32") for (let i = 1; i < count; i++) values[i] += values[i - 1];
    return [name, values];
  };
  return Object.fromEntries(await Promise.all(Object.entries(columns).map(unpackOne)));
}

function number(value, digits = 0) {
  if (!Number.isFinite(value)) return t("word.unknown");
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** A short span must not round to nothing. */
const kilometres = (km) => (km > 0 && km < 10 ? number(Math.max(km, 0.1), 1) : number(km));

function chance(probability) {
  if (!Number.isFinite(probability)) return t("word.unknown");
  if (probability < 1 / RAREST) return t("chance.rare");
  return t("chance.one_in", { n: Number((1 / probability).toPrecision(2)).toLocaleString("en") });
}

const twoDigits = (value) => (Number.isFinite(value) ? value.toLocaleString("en", { maximumSignificantDigits: 2 }) : t("word.unknown"));
const riskScore = (risk) => twoDigits(1e6 * risk);

/** A figure of a line that is partly unknown is only the least that it can be. */
const atLeast = (value, text, partly) => (partly && Number.isFinite(value) ? t("word.at_least", { value: text }) : text);

const channels = (colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));

function swatch(scale, code, text, className = "") {
  const colour = COLOURS[scale].get(code), [red, green, blue] = channels(colour);
  const made = element("span", { className: className + (code === UNKNOWN ? " unknown" : "") }, text);
  Object.assign(made.style, { background: colour, color: 3 * red + 6 * green + blue < 1200 ? "#fff" : "#000" });
  return made;
}

const chip = (scale, code) => swatch(scale, code, t(`${scale}.${code}`), "chip");

/** A span outside the region has no danger class, which is not the same as a missing one. */
const dangerChip = (danger, ignition) =>
  ignition === NOT_ASSESSED ? chip("ignition", ignition) : chip(DATA.danger_scale, danger);

const lineOf = (span) => state.network.first_span.findIndex((first) => first > span) - 1;
const lineName = (line) => DATA.network.names[line] ?? t("line.unnamed", { id: DATA.network.ids[line] });
const lineClass = (column, line, day = state.dayNumber) => state.network[column][line * DATA.days.length + day];
const startM = (span, line) => (span === state.network.first_span[line] ? 0 : state.network.end_m[span - 1]);

function voltage(line) {
  const kv = state.network.voltage_kv[line];
  return kv ? `${Number(kv.toPrecision(3))} kV` : "";
}

const stretch = (span, line) =>
  t("ui.span_km", { start: number(startM(span, line) / 1000, 1), end: number(state.network.end_m[span] / 1000, 1) });

function towers(span) {
  const [first, second] = ["from_tower", "to_tower"].map((end) => DATA.network.towers[state.network[end][span]]);
  return first && t("span.towers", { first, second });
}

/** Say how a span lies from its town, as `positions.position` does. */
function place(span) {
  const { towns, districts, directions } = DATA.network, at = (column) => state.network[column][span];
  const name = towns[at("town")], district = districts[at("town_district")];
  if (name === undefined) return districts[at("district")] ?? coordinates(span);
  const town = district && district !== name ? t("position.town", { town: name, district }) : name;
  if (!at("town_km")) return t("position.at_town", { town });
  return t("position.from_town", { km: at("town_km"), direction: t(`direction.${directions[at("town_direction")]}`), town });
}

const coordinates = (span) => ["latitude_e5", "longitude_e5"].map((column) => (state.network[column][span] / 1e5).toFixed(5)).join(", ");

/** The mark of a span that a fire threatens. */
function threatMark(span) {
  const severity = state.threatened.severity[state.threats.get(span)];
  return element("span", { className: `tag threatened grade-${severity}` }, t(`grade.${DATA.grades[severity]}`));
}

const circuits = (span) => state.network.corridor_circuits[span] > 1 && t("span.circuits", { n: state.network.corridor_circuits[span] });

/** The points of some consecutive spans, as Leaflet wants them. */
function course(firstSpan, endSpan) {
  const { x, y, first_vertex } = state.network, parts = [];
  for (let span = firstSpan; span < endSpan; span++) {
    let vertex = first_vertex[span];
    if (span > firstSpan && x[vertex] === x[vertex - 1] && y[vertex] === y[vertex - 1]) vertex++;
    else parts.push([]);
    for (; vertex < first_vertex[span + 1]; vertex++) parts.at(-1).push([y[vertex], x[vertex]]);
  }
  return parts;
}
