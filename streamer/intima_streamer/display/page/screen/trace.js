// One quantity against time, with a mark at each beat's minimum diameter.

import { INK, Surface } from "./surface.js";

// A longer pause between two points is a hole in the trace, not a slope.
const GAP_S = 0.5;

export class Trace extends Surface {
  // The axis moves in whole steps, so that it keeps still and noise does not fill it.
  constructor(canvas, onResize, { key, title, ink, step_mm }) {
    super(canvas, onResize);
    Object.assign(this, { key, title, ink, step_mm });
  }

  draw(view) {
    this.clear(INK.panel);
    const { rem } = this;
    this.write(this.title, [0.7 * rem, 0.9 * rem], INK.quiet);
    const values = view?.trace[this.key].filter((value) => value != null) ?? [];
    if (!values.length) return;
    const { from_s, to_s, time_s, beats_s } = view.trace;
    const low = Math.floor(Math.min(...values) / this.step_mm - 0.2) * this.step_mm;
    const high = Math.ceil(Math.max(...values) / this.step_mm + 0.2) * this.step_mm;
    const [left, right] = [2.8 * rem, this.width - 0.7 * rem];
    const [top, bottom] = [2 * rem, this.height - 0.8 * rem];
    const x = (s) => left + ((s - from_s) / (to_s - from_s)) * (right - left);
    const y = (mm) => bottom - ((mm - low) / (high - low)) * (bottom - top);
    const upright = (s) => [[x(s), top], [x(s), bottom], null];

    this.write(`${(to_s - from_s).toFixed(0)} s`, [right, 0.9 * rem], INK.quiet, "right");
    for (const mm of [low, high]) {
      this.stroke(
        [
          [left, y(mm)],
          [right, y(mm)],
        ],
        INK.line,
      );
      this.write(mm.toFixed(1), [left - 0.4 * rem, y(mm)], INK.quiet, "right");
    }
    this.stroke(beats_s.flatMap(upright), INK.line, 1.5);
    const points = view.trace[this.key].flatMap((mm, i) => {
      const point = mm == null ? null : [x(time_s[i]), y(mm)];
      return time_s[i] - time_s[i - 1] > GAP_S ? [null, point] : [point];
    });
    this.stroke(points, this.ink, 0.12 * rem);
    this.stroke(upright(view.time_s), INK.text);
    // A line needs two points, and a still picture has one.
    if (values.length === 1) this.dot(points.find(Boolean), 0.2 * rem, this.ink);
  }
}
