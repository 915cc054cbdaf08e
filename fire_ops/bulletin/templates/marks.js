// What stands on the map: the fires, the places to patrol, and the towns. No badge or label hides another.

const BADGE_PX = 27, FIRST_PLACES = 10, MOST_BADGES = 60, MOST_LABELS = 22;
const PATROL = "#0a4fb5", FLAME = "#ffd60a";

/** Offsets from a point, the nearest first, at which its badge may stand. */
const OFFSETS = [22, 48, 76, 104, 132].flatMap((radius) => {
  const count = Math.round(radius / 3);
  return Array.from({ length: count }, (_, step) => {
    const angle = (2 * Math.PI * step) / count - Math.PI / 4;
    return L.point(radius * Math.cos(angle), radius * Math.sin(angle));
  });
});

const courses = (spans) => Array.from(spans, (span) => course(span, span + 1)).flat();
const middleOf = (span) => L.latLngBounds(courses([span]).flat()).getCenter();

function drawFires() {
  for (const { footprint } of DATA.incidents) {
    layers.fires.addLayer(L.polygon(footprint, { pane: "fires", interactive: false, color: "#000", weight: 1, fillColor: FLAME, fillOpacity: 0.35 }));
  }
  for (const [y, x, time] of DATA.fires ?? []) {
    const dot = L.circleMarker([y, x], { pane: "fires", radius: 3.5, color: "#000", weight: 1, fillColor: FLAME, fillOpacity: 1 });
    layers.fires.addLayer(dot.bindTooltip(() => element("span", {}, t("ui.fire_seen", { time }))));
  }
  const threatened = state.network ? courses(state.threats.keys()) : [];
  for (const [color, weight] of [["#000", 6], [FLAME, 3]]) layers.fires.addLayer(stroke(threatened, { pane: "threats", color, weight }));
}

function drawPatrols() {
  layers.patrols.clearLayers();
  const listed = courses(state.day.places.flatMap((place) => place.spans));
  for (const [color, weight] of [["#fff", 8], [PATROL, 5]]) layers.patrols.addLayer(stroke(listed, { pane: "patrols", color, weight }));
}

/** The zoom buttons are at the top right, and the scale at the bottom left. */
const isUnderControl = ({ x, y }) => x > map.getSize().x - 58 && y < 88 || x < 120 && y > map.getSize().y - 40;

/** The badges of the layers that are on, the most important first. */
function badges() {
  const fires = DATA.incidents.map(({ at, threatens, name }, index) => ({
    at, text: `F${index + 1}`, kind: threatens ? "fire" : "fire far", title: name[language()], open: () => openFire(index + 1),
  }));
  const places = state.day.places.map(({ spans, name }, index) => ({
    at: middleOf(spans[0]), text: String(index + 1), kind: index < FIRST_PLACES ? "" : "later", title: name[language()], open: () => choose(spans[0]),
  }));
  const [shownFires, shownPlaces] = [map.hasLayer(layers.fires) ? fires : [], map.hasLayer(layers.patrols) ? places : []];
  return [...shownPlaces.slice(0, FIRST_PLACES), ...shownFires, ...shownPlaces.slice(FIRST_PLACES)];
}

/** Set each badge beside its point, where there is room, with a line to the point. Return the spots that they take. */
function drawBadges() {
  const view = map.getBounds(), inner = L.bounds([14, 14], map.getSize().subtract([14, 14]));
  const shown = badges().filter(({ at }) => view.contains(at)).slice(0, MOST_BADGES);
  const points = shown.map(({ at }) => map.latLngToContainerPoint(at)), taken = [];
  const isFree = (spot) => inner.contains(spot) && !isUnderControl(spot)
    && taken.every((other) => Math.max(Math.abs(other.x - spot.x), Math.abs(other.y - spot.y)) >= BADGE_PX)
    && points.every((point) => point.distanceTo(spot) >= BADGE_PX * 0.7);
  shown.forEach(({ at, text, kind, title, open }, index) => {
    // A later place gets a badge only if there is room right beside it.
    const offsets = kind === "later" ? OFFSETS.filter(({ x, y }) => Math.hypot(x, y) < BADGE_PX) : OFFSETS;
    const spot = offsets.map((offset) => points[index].add(offset)).find(isFree);
    if (!spot) return;
    taken.push(spot);
    const beside = map.containerPointToLatLng(spot), icon = L.divIcon({ className: `badge ${kind}`, html: text, iconSize: kind === "later" ? [20, 20] : [24, 24] });
    for (const [color, weight] of [["#fff", 4], ["#000", 1.5]]) layers.labels.addLayer(stroke([at, beside], { pane: "leaders", color, weight }));
    layers.labels.addLayer(L.marker(beside, { icon, title, keyboard: false }).on("click", open));
  });
  return taken;
}

/** Label the largest towns in view that overlap nothing. */
function drawTowns(badgeSpots) {
  const view = map.getBounds(), taken = [];
  for (const [name, y, x] of DATA.towns) {
    if (!view.contains([y, x])) continue;
    const at = map.latLngToContainerPoint([y, x]), box = L.bounds(at.subtract([18, 20]), at.add([6 * name.length + 20, 20]));
    const isCrowded = taken.some((other) => Math.abs(other.x - at.x) < 110 && Math.abs(other.y - at.y) < 45);
    if (isCrowded || isUnderControl(at) || isUnderControl(at.add([6 * name.length, 0])) || box.max.x > map.getSize().x + 12 || badgeSpots.some((spot) => box.contains(spot))) continue;
    const icon = L.divIcon({ className: "town", html: element("span", {}, name), iconSize: null, iconAnchor: [3, 6] });
    layers.labels.addLayer(L.marker([y, x], { icon, pane: "towns", interactive: false, keyboard: false }));
    if (taken.push(at) === MOST_LABELS) break;
  }
}

function drawLabels() {
  layers.labels.clearLayers();
  if (state.day) drawTowns(drawBadges());
}

map.on("moveend", drawLabels);
