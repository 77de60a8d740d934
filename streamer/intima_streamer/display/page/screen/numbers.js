// The large IMT, the figures beside it, and the beats. Every value arrives ready to show.

import { byId, element, fill, fixed, NO_VALUE, setText } from "../dom.js";

// `onBeat(beat)`, if given, puts a button on each beat to reject or restore it.
export function showNumbers(view, onBeat) {
  const reading = view?.reading;
  const measured = reading?.imt_mm != null;
  setText(byId("imt"), fixed(reading?.imt_mm, 2));
  setText(byId("basis"), measured ? reading.basis : "");
  setText(
    byId("steadiness"),
    measured && reading.stable ? "✓ Stable" : measured ? "Not stable" : "",
  );
  byId("reading").dataset.stable = measured && reading.stable;
  setText(
    byId("automatic-imt"),
    view?.automatic ? `Automatic: ${fixed(view.automatic.imt_mm, 2)} mm` : "",
  );
  for (const cell of document.querySelectorAll("[data-figure]")) {
    setText(cell, view?.figures.find(({ key }) => key === cell.dataset.figure)?.value ?? NO_VALUE);
  }
  setText(byId("withheld"), reading?.withheld ?? "");
  const derived = view?.figures.filter(({ derived }) => derived) ?? [];
  fill(byId("derived"), derived, figureRow);
  fill(byId("plaques"), view?.plaques ?? [], (text) => element("li", {}, text));
  fill(byId("beats"), view?.beats ?? [], (beat) => beatRow(beat, onBeat));
}

function figureRow({ label, value, unit, note }) {
  return element(
    "div",
    {},
    element("dt", {}, label),
    element("dd", {}, value, element("small", {}, ` ${unit}`)),
    ...(note ? [element("dd", { className: "note" }, note)] : []),
  );
}

function beatRow(beat, onBeat) {
  const millimetres = [beat.imt_mm, beat.max_imt_mm, beat.min_diameter_mm, beat.distension_mm];
  const cells = [`${beat.number}`, ...millimetres.map((mm) => fixed(mm, 2))];
  if (onBeat) {
    const ariaLabel = `${beat.rejected ? "Restore" : "Reject"} beat ${beat.number}`;
    const properties = {
      ariaLabel,
      title: ariaLabel,
      className: "small",
      onclick: () => onBeat(beat),
    };
    cells.push(element("button", properties, beat.rejected ? "↺" : "✕"));
  }
  const className = `${beat.rejected ? "rejected" : ""} ${beat.current ? "current" : ""}`;
  return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
}
