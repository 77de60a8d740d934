// Everything that shows one frame, live or in review.

import { byId, setText } from "../dom.js";
import { showNumbers } from "./numbers.js";
import { MagnifiedScene, WholeScene } from "./scene.js";
import { STATES, stateLabel } from "../states.js";
import { INK } from "./surface.js";
import { Tools } from "./tools.js";
import { Trace } from "./trace.js";

export class Screen {
  view = null;
  // Whether `view`'s curves and numbers may be shown.
  current = false;

  constructor({ onAction, onBeat }) {
    this.onBeat = onBeat;
    const draw = () => this.draw();
    this.scenes = [
      new WholeScene(byId("picture"), draw),
      new MagnifiedScene(byId("magnified"), draw),
    ];
    this.traces = [
      { key: "imt_mm", title: "IMT, mm", ink: INK.li, step_mm: 0.1 },
      { key: "diameter_mm", title: "Diameter, mm", ink: INK.near, step_mm: 0.5 },
    ].map((trace) => new Trace(byId(`trace-${trace.key}`), draw, trace));
    this.tools = new Tools(this, onAction);
  }

  show(view) {
    this.view?.bitmap.close();
    Object.assign(this, { view, current: true });
    this.announce(view);
    this.draw();
    document.body.dataset.seq = view.seq;
    document.dispatchEvent(new CustomEvent("drawn", { detail: view }));
  }

  // Takes every curve and number off the screen, and says why.
  withdraw(why) {
    this.announce(why);
    if (!this.current) return;
    this.current = false;
    this.draw();
  }

  announce({ state, reason }) {
    const { dataset } = document.body;
    if (dataset.state !== state) Object.assign(dataset, { state, tone: STATES[state].tone });
    for (const id of ["state", "stamp", "banner-word"]) setText(byId(id), stateLabel(state));
    setText(byId("banner-reason"), reason ?? "");
  }

  draw() {
    const shown = this.current ? this.view : null;
    for (const scene of this.scenes) scene.draw(this.view, this.current, this.tools.sketch);
    for (const trace of this.traces) trace.draw(shown);
    showNumbers(shown, this.onBeat);
  }
}
