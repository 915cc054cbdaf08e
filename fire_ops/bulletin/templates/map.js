// The map. It lies in the grid's own projection, in metres, so that cells are exact squares and need no tiles.

const STROKES = {
  [NOT_ASSESSED]: { color: "#8a7f55", weight: 1.5, dashArray: "1 4" },
  [LOW]: { color: "#323a45", weight: 0.9 },
  [MODERATE]: { color: "#7d4fd6", weight: 2.2 },
  [UNKNOWN]: { color: "#555", weight: 2.5, dashArray: "4 5" },
  [HIGH]: { color: COLOURS.ignition.get(HIGH), weight: 4.5 },
};
const CLICK_PX = 14, CLOSEST_ZOOM = -6.5, MARKED_LINES = 10, MOST_LABELS = 25;

const map = L.map("map", {
  crs: L.CRS.Simple, attributionControl: false, scrollWheelZoom: false,
  minZoom: -16, maxZoom: -2, zoomSnap: 0.1, zoomAnimation: false, fadeAnimation: false,
});
const showWholeRegion = () => map.fitBounds(DATA.grid.bounds, { animate: false });
showWholeRegion();
map.setMinZoom(map.getZoom() - 1.5);
L.control.scale({ imperial: false }).addTo(map);
// The wheel scrolls the page until the map is clicked.
map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
map.createPane("cells").style.zIndex = 300;
map.createPane("chosen").style.zIndex = 390;
map.createPane("towns").style.zIndex = 450;
map.createPane("fires").style.zIndex = 610;

const layers = Object.fromEntries(
  ["cells", "chosen", "towns", "lines", "fires", "top"].map((name) => [name, L.featureGroup().addTo(map)]),
);
let background = DATA.danger_scale;
const stroke = (points, style) => L.polyline(points, { interactive: false, ...style });
stroke(DATA.borders, { color: "#7f8b99", weight: 3, opacity: 0.25 }).addTo(map);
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
  layers.cells.addLayer(L.imageOverlay(canvas.toDataURL(), DATA.grid.bounds, { pane: "cells" }));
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
    layers.lines.addLayer(stroke(points, { color: "#fff", opacity: 0.75, weight: style.weight + 1.6 }));
    layers.lines.addLayer(stroke(points, style));
  }

  layers.top.clearLayers();
  const { order, rank, worst_span, [PEAK]: peak } = state.day.lines;
  order.forEach((place, line) => {
    if (place >= MARKED_LINES || Number.isNaN(peak[line])) return;
    const span = worst_span[line];
    const icon = L.divIcon({ className: "place", html: String(rank[line] || "?"), iconSize: [21, 21], iconAnchor: [0, 21] });
    const marker = L.marker(course(span, span + 1)[0][0], { icon, title: lineName(line), zIndexOffset: -100 * place });
    layers.top.addLayer(marker.on("click", () => choose(span)));
  });
}

function drawFires() {
  for (const [y, x, time] of DATA.fires ?? []) {
    const dot = L.circleMarker([y, x], { pane: "fires", radius: 4.5, color: "#000", weight: 1.5, fillColor: "#ffe600", fillOpacity: 1 });
    layers.fires.addLayer(dot.bindTooltip(() => element("span", {}, t("ui.fire_seen", { time }))));
  }
}

/** Label the largest towns in view that do not overlap. */
function drawTowns() {
  layers.towns.clearLayers();
  const view = map.getBounds(), taken = [];
  for (const [name, y, x] of DATA.towns) {
    const at = map.latLngToContainerPoint([y, x]);
    if (!view.contains([y, x]) || taken.some((other) => Math.abs(other.x - at.x) < 110 && Math.abs(other.y - at.y) < 45)) continue;
    const icon = L.divIcon({ className: "town", html: element("span", {}, name), iconSize: null, iconAnchor: [3, 6] });
    layers.towns.addLayer(L.marker([y, x], { icon, pane: "towns", interactive: false, keyboard: false }));
    if (taken.push(at) === MOST_LABELS) break;
  }
}

function drawChosen(zoom) {
  const line = lineOf(state.span), { first_span } = state.network, span = course(state.span, state.span + 1);
  layers.chosen.clearLayers();
  layers.chosen.addLayer(stroke(course(first_span[line], first_span[line + 1]), { pane: "chosen", color: "#00d5ff", weight: 8 }));
  const middle = L.latLngBounds(span[0]).getCenter();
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
  const choice = (text, properties) => element("label", {}, element("input", properties), " ", text);
  const offered = [...Object.keys(DATA.scales).filter((name) => DATA.days.some((day) => day.maps[name])), "none"];
  const backgrounds = offered.map((name) =>
    choice(t(name === "none" ? "ui.none" : `${name}.title`), {
      type: "radio", name: "background", value: name, checked: name === background,
      onchange: () => { background = name; drawCells(); drawLegend(); },
    }),
  );
  const overlays = [DATA.network && "lines", DATA.network && "top", DATA.fires && "fires"].filter(Boolean).map((name) =>
    choice(t(`ui.${name}`), {
      type: "checkbox", value: name, checked: map.hasLayer(layers[name]),
      onchange: ({ target }) => (target.checked ? layers[name].addTo(map) : layers[name].remove()),
    }),
  );
  const whole = element("button", { className: "link", id: "whole", onclick: showWholeRegion }, t("ui.whole"));
  $("#layers").replaceChildren(...backgrounds, ...overlays, whole);
}

function drawLegend() {
  const key = (className, style, text) => element("span", {}, element("i", { className, style }), text);
  const group = (title, keys) => element("p", {}, element("strong", {}, title), keys);
  const groups = [];
  if (background !== "none") {
    const keys = DATA.scales[background]
      .filter(([code]) => !["ignition", "wind_rule"].includes(background) || code !== NOT_ASSESSED)
      .map(([code, colour]) => key("", `background: ${colour}`, t(`${background}.${code}`)));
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
  if (DATA.fires?.length) groups.push(element("p", {}, key("fire", "", t("ui.fires"))));
  $("#legend").replaceChildren(...groups);
}

map.on("moveend", drawTowns).on("click", ({ latlng }) => {
  const span = state.network && spanAt(latlng);
  if (span !== null) choose(span);
});

// Paper has its own size, and the browser takes its picture before the map would notice.
let viewOnScreen;
addEventListener("beforeprint", () => {
  viewOnScreen = [map.getCenter(), map.getZoom()];
  const whole = map.getBounds().contains(L.latLngBounds(DATA.grid.bounds).pad(-0.05));
  $("#map").style.cssText += "width: 700px; height: 400px";
  map.invalidateSize({ animate: false });
  if (whole) showWholeRegion();
});
addEventListener("afterprint", () => {
  Object.assign($("#map").style, { width: "", height: "" });
  map.invalidateSize({ animate: false }).setView(...viewOnScreen, { animate: false });
});
