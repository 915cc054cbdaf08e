// The map. It lies in the grid's own projection, in metres, so that cells are exact squares and need no tiles.

const STROKES = {
  [NOT_ASSESSED]: { color: "#8a7f55", weight: 1.5, dashArray: "1 4" },
  [LOW]: { color: "#4a5361", weight: 0.7 },
  [MODERATE]: { color: "#7d4fd6", weight: 1.1 },
  [UNKNOWN]: { color: "#555", weight: 2.5, dashArray: "4 5" },
  [HIGH]: { color: COLOURS.ignition.get(HIGH), weight: 2.2 },
};
const CLICK_PX = 14, CLOSEST_ZOOM = -6.5;

const map = L.map("map", {
  crs: L.CRS.Simple, attributionControl: false, zoomControl: false, scrollWheelZoom: false, trackResize: false,
  minZoom: -16, maxZoom: -2, zoomSnap: 0.1, zoomAnimation: false, fadeAnimation: false,
});
let showsWholeRegion = false;
map.on("moveend", () => (showsWholeRegion = false));

function showWholeRegion() {
  map.fitBounds(DATA.grid.bounds, { animate: false });
  showsWholeRegion = true;
}

const zoomTo = (points) => map.fitBounds(points, { animate: false, padding: [50, 50], maxZoom: CLOSEST_ZOOM });
showWholeRegion();
map.setMinZoom(map.getZoom() - 2);
L.control.zoom({ position: "topright" }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
// The wheel scrolls the page until the map is clicked.
map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
const PANES = { cells: 300, chosen: 390, patrols: 410, threats: 420, fires: 430, towns: 450, leaders: 460 };
for (const [name, zIndex] of Object.entries(PANES)) map.createPane(name).style.zIndex = zIndex;

const layers = Object.fromEntries(
  ["cells", "chosen", "lines", "patrols", "fires", "labels"].map((name) => [name, L.featureGroup().addTo(map)]),
);
let background = DATA.danger_scale;
const stroke = (points, style) => L.polyline(points, { interactive: false, ...style });
stroke(DATA.borders, { color: "#7f8b99", weight: 1.8, opacity: 0.28 }).addTo(map);
stroke(DATA.outline, { color: "#7f8b99", weight: 1 }).addTo(map);

function drawCells() {
  layers.cells.clearLayers();
  const codes = state.day.maps[background];
  if (!codes) return;
  const canvas = element("canvas", { width: DATA.grid.columns, height: DATA.grid.rows });
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Map(DATA.scales[background].map(([code, colour]) => [code, [...channels(colour), 255]]));
  codes.forEach((code, pixel) => code === OUTSIDE || image.data.set(pixels.get(code), 4 * pixel));
  canvas.getContext("2d").putImageData(image, 0, 0);
  layers.cells.addLayer(L.imageOverlay(canvas.toDataURL(), DATA.grid.bounds, { pane: "cells", opacity: 0.8 }));
}

/** One path for each class draws a quarter of a million spans at once. */
function drawLines() {
  const classes = state.day.spans.line_class, paths = {};
  for (let first = 0, end = 1; first < classes.length; first = end++) {
    while (classes[end] === classes[first]) end++;
    const code = DATA.has_model || classes[first] === NOT_ASSESSED ? classes[first] : LOW;
    (paths[code] ??= []).push(course(first, end));
  }
  layers.lines.clearLayers();
  for (const code of DATA.worst_first.filter((each) => paths[each]).reverse()) {
    const points = paths[code].flat(), style = STROKES[code];
    // A white edge keeps a line visible on the darkest cells.
    layers.lines.addLayer(stroke(points, { color: "#fff", opacity: 0.6, weight: style.weight + 1 }));
    layers.lines.addLayer(stroke(points, style));
  }
}

function drawChosen(zoom) {
  layers.chosen.clearLayers();
  if (state.span === null) return;
  const line = lineOf(state.span), { first_span } = state.network, middle = middleOf(state.span);
  layers.chosen.addLayer(stroke(course(first_span[line], first_span[line + 1]), { pane: "chosen", color: "#00d5ff", weight: 8 }));
  layers.chosen.addLayer(L.circleMarker(middle, { pane: "chosen", radius: 13, color: "#00d5ff", weight: 4, fill: false }));
  if (zoom) map.setView(middle, Math.max(map.getZoom(), CLOSEST_ZOOM), { animate: false });
}

function spanAt(point) {
  const { x, y, first_vertex } = state.network, at = L.point(point.lng, point.lat);
  let nearest = null, reach = CLICK_PX / 2 ** map.getZoom();
  for (let span = 0; span < first_vertex.length - 1; span++) {
    for (let vertex = first_vertex[span] + 1; vertex < first_vertex[span + 1]; vertex++) {
      const ends = [vertex - 1, vertex].map((each) => L.point(x[each], y[each]));
      const distance = L.LineUtil.pointToSegmentDistance(at, ...ends);
      if (distance < reach) [nearest, reach] = [span, distance];
    }
  }
  return nearest;
}

function drawControls() {
  const offered = [...Object.keys(DATA.scales).filter((name) => DATA.days.some((day) => day.maps[name])), "none"];
  const backgrounds = element(
    "select",
    { id: "background", ariaLabel: t("ui.background"), onchange: ({ target }) => { background = target.value; drawCells(); drawLegend(); } },
    offered.map((name) => new Option(t(name === "none" ? "ui.none" : `${name}.title`), name, false, name === background)),
  );
  const overlays = [DATA.network && "lines", DATA.network && "patrols", DATA.fires && "fires"].filter(Boolean).map((name) => {
    const onchange = ({ target }) => { target.checked ? layers[name].addTo(map) : layers[name].remove(); drawLabels(); };
    return element("label", {}, element("input", { type: "checkbox", value: name, checked: map.hasLayer(layers[name]), onchange }), " ", t(`ui.${name}`));
  });
  const whole = element("button", { className: "link", id: "whole", onclick: showWholeRegion }, t("ui.whole"));
  const listed = state.day.places.flatMap((place) => place.spans), showPlaces = () => zoomTo(courses(listed).flat());
  const places = listed.length > 0 && element("button", { className: "link", id: "to-places", onclick: showPlaces }, t("ui.to_places"));
  $("#layers").replaceChildren(backgrounds, ...overlays, element("span", {}, places, whole));
}

function drawLegend() {
  const key = (className, style, text) => element("span", {}, element("i", { className, style }), text);
  const group = (title, keys) => element("p", {}, element("strong", {}, title), keys);
  const groups = [];
  if (background !== "none") {
    const keys = DATA.scales[background]
      .filter(([code]) => !["ignition", "wind_rule"].includes(background) || code !== NOT_ASSESSED)
      .map(([code, colour]) => key("cells", `background: ${colour}`, t(`${background}.${code}`)));
    groups.push(group(t(`${background}.title`), state.day.maps[background] ? keys : t("word.unknown")));
  }
  if (DATA.network && DATA.has_model) {
    const keys = DATA.scales.ignition.map(([code]) => {
      const { color, weight, dashArray } = STROKES[code];
      const pattern = !dashArray ? "solid" : code === UNKNOWN ? "dashed" : "dotted";
      return key("stroke", `border-top: ${Math.ceil(weight)}px ${pattern} ${color}`, t(`ignition.${code}`));
    });
    groups.push(group(t("ignition.title"), keys));
  }
  groups.push(element("p", {},
    state.day.places.length > 0 && key("stroke", `border-top: 5px solid ${PATROL}`, t("ui.patrols")),
    DATA.fires?.length > 0 && key("fire", "", t("ui.fires")),
    state.threats.size > 0 && key("", `height: 6px; vertical-align: 1px; border-color: #000; background: ${FLAME}`, t("ui.threatened")),
  ));
  $("#legend").replaceChildren(...groups);
}

/** Follow a change of the map's size. The whole region stays in view if it was. */
function fitMap() {
  const size = map.getSize(), wasWhole = showsWholeRegion;
  if (!map.invalidateSize({ animate: false }).getSize().equals(size) && wasWhole) showWholeRegion();
}

new ResizeObserver(fitMap).observe($("#map"));
map.on("click", ({ latlng }) => {
  const span = state.network && spanAt(latlng);
  if (span !== null) choose(span);
});

// Paper has its own size, and shows the whole region. The browser takes its picture before the map would notice.
addEventListener("beforeprint", () => {
  const view = !showsWholeRegion && [map.getCenter(), map.getZoom()];
  const resize = (width, height) => {
    Object.assign($("#map").style, { width, height });
    fitMap();
  };
  showWholeRegion();
  resize("700px", "430px");
  addEventListener("afterprint", () => {
    resize("", "");
    if (view) map.setView(...view, { animate: false });
  }, { once: true });
});
