// Every stream at a glance, and the exams that have been saved.

import { request } from "./api.js";
import { byId, element, fill, fixed, NO_VALUE, setText } from "./dom.js";
import { connect } from "./link.js";
import { OFFLINE, STATES, stateLabel } from "./states.js";

const addressOf = (name) => `?${new URLSearchParams({ stream: name })}`;

// With `skipIfAlone`, a service with one stream goes straight to it.
export function showOverview(skipIfAlone) {
  let known = [];
  function onMessage({ streams, sources }) {
    if (skipIfAlone && streams.length === 1) return location.replace(addressOf(streams[0].name));
    skipIfAlone &&= !streams.length;
    known = streams;
    showTiles(streams, "No scanner is sending yet.");
    const silent = sources.filter(({ connected, problem }) => problem || !connected);
    fill(byId("sources"), silent, ({ endpoint, problem }) =>
      element("li", {}, `${endpoint}: ${problem ?? "not connected"}`),
    );
  }
  const onSilence = () =>
    showTiles(
      known.map(({ name }) => ({ name, ...OFFLINE })),
      OFFLINE.reason,
    );
  document.addEventListener("visibilitychange", onSilence);
  connect("ws", onMessage, onSilence);
  request("api/exams")
    .then((response) => response.json())
    .then(
      (exams) => fill(byId("exams"), exams, examRow),
      (error) => (byId("exams").dataset.empty = error.message),
    );
}

function showTiles(streams, whenEmpty) {
  setText(byId("no-streams"), streams.length ? "" : whenEmpty);
  const tiles = byId("tiles");
  fill(
    tiles,
    streams.map(({ name }) => name),
    emptyTile,
  );
  streams.forEach(({ state, reason, imt_mm, health, recording }, i) => {
    const tile = tiles.children[i];
    tile.dataset.tone = STATES[state].tone;
    const texts = {
      pill: stateLabel(state),
      value: imt_mm == null ? NO_VALUE : `${fixed(imt_mm, 2)} mm`,
      reason: reason ?? "",
      health: `${health ?? ""}${recording ? " · recording" : ""}`,
    };
    for (const [part, text] of Object.entries(texts)) setText(tile.querySelector(`.${part}`), text);
  });
}

const emptyTile = (name) =>
  element(
    "a",
    { className: "tile", href: addressOf(name) },
    element("h2", {}, name),
    ...["pill", "value", "reason", "health"].map((className) => element("span", { className })),
  );

function examRow({ id, stream, started_s, captures }) {
  const link = (name, text) =>
    element("a", { className: "button", href: `api/exams/${id}/${name}` }, text);
  const started = new Date(started_s * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return element(
    "li",
    {},
    element("span", {}, `${started} · ${stream} · ${captures} captured`),
    link("report.html", "Report"),
    link("captures.csv", "CSV"),
  );
}
