// The operator's ways to guide the engine, by pointer or keyboard. Each ends in one action.

import { byId, notify, setText } from "../dom.js";
import { bindKeys } from "../keys.js";

const HINTS = {
  correct: [""],
  points: ["Mark 3 to 5 points along the far wall, then press Enter."],
  outline: ["Trace LI, the lumen's edge, then press Enter.", "Now trace MA, then press Enter."],
  segment: ["Click where the 10 mm segment belongs. Enter lets it place itself."],
};
const SEGMENT_STEP_MM = 1;
const CROSS_STEP_MM = [1, 0.2];
const TRACING_STEP_MM = 0.4;

export class Tools {
  tool = "correct";
  sketch = { strokes: [[]], joined: false, cross: null };

  constructor(screen, send) {
    Object.assign(this, { screen, send });
    for (const button of document.querySelectorAll("[data-tool]")) {
      button.onclick = () =>
        this.choose(this.tool === button.dataset.tool ? "correct" : button.dataset.tool);
    }
    byId("automatic").onclick = () => this.finishWith({ kind: "automatic" }, "Back to automatic");
    byId("finish").onclick = () => this.finish();
    byId("cancel").onclick = () => this.choose("correct");
    for (const scene of screen.scenes) this.listenTo(scene);
    bindKeys({
      Enter: () =>
        this.tool !== "correct" && document.activeElement.id !== "cancel" && this.finish(),
      Escape: () => this.choose("correct"),
      Backspace: () => (this.sketch.strokes.at(-1).pop(), screen.draw()),
      "[": () => this.nudgeSegment(-SEGMENT_STEP_MM),
      "]": () => this.nudgeSegment(SEGMENT_STEP_MM),
      "Shift+ArrowLeft": () => this.moveCross(-1, 0),
      "Shift+ArrowRight": () => this.moveCross(1, 0),
      "Shift+ArrowUp": () => this.moveCross(0, -1),
      "Shift+ArrowDown": () => this.moveCross(0, 1),
      x: () => this.mark(this.sketch.cross),
    });
  }

  listenTo(scene) {
    const { canvas } = scene;
    // A finger that scrolls the page makes no click, so it never moves the wall.
    canvas.onclick = (event) => this.tool !== "outline" && this.mark(scene.pointed(event));
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      const point = this.tool === "outline" && event.buttons === 1 && scene.pointed(event);
      if (!point) return;
      const last = this.sketch.strokes.at(-1).at(-1);
      if (!last || Math.abs(point[0] - last[0]) >= TRACING_STEP_MM) this.mark(point);
    };
  }

  choose(tool) {
    this.tool = document.body.dataset.using = tool;
    this.sketch = { strokes: [[]], joined: tool === "outline", cross: null };
    for (const button of document.querySelectorAll("[data-tool]")) {
      button.ariaPressed = button.dataset.tool === tool;
    }
    setText(byId("hint"), HINTS[tool][0]);
    this.screen.draw();
  }

  mark(point) {
    if (!point) return;
    if (this.tool === "correct") {
      this.finishWith({ kind: "points", points_mm: [point] }, "Correction sent");
    } else if (this.tool === "segment") {
      this.finishWith({ kind: "segment", centre_mm: point[0] }, "Segment moved");
    } else {
      this.sketch.strokes.at(-1).push(point);
      this.screen.draw();
    }
  }

  finish() {
    const { strokes } = this.sketch;
    const [points_mm, ma_points_mm] = strokes;
    if (this.tool === "segment") {
      this.finishWith({ kind: "segment", centre_mm: null }, "The segment places itself");
    } else if (strokes.at(-1).length < 2) {
      notify("Mark at least two points first.", "bad");
    } else if (this.tool === "points") {
      this.finishWith({ kind: "points", points_mm }, "Points sent");
    } else if (ma_points_mm) {
      this.finishWith({ kind: "outline", points_mm, ma_points_mm }, "Outline sent");
    } else {
      strokes.push([]);
      setText(byId("hint"), HINTS.outline[1]);
    }
  }

  // A refused action leaves the sketch, so that it need not be drawn again.
  async finishWith(action, confirmation) {
    if (!(await this.send(action))) return;
    this.choose("correct");
    notify(confirmation);
  }

  nudgeSegment(by_mm) {
    const segment = this.screen.current && this.screen.view.segment;
    if (segment)
      this.send({ kind: "segment", centre_mm: (segment.start_mm + segment.end_mm) / 2 + by_mm });
  }

  moveCross(across, down) {
    if (!this.screen.view) return;
    const { left, right, top, bottom } = this.screen.view.edges_mm;
    const [x, depth] = this.sketch.cross ?? [(left + right) / 2, (top + bottom) / 2];
    this.sketch.cross = [
      Math.min(Math.max(x + across * CROSS_STEP_MM[0], left), right),
      Math.min(Math.max(depth + down * CROSS_STEP_MM[1], top), bottom),
    ];
    this.screen.draw();
  }
}
