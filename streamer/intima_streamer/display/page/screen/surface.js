// A canvas that follows its box, and is drawn on in CSS pixels at the screen's own resolution.

import { colour, remPixels } from "../dom.js";

const INK_NAMES = ["li", "ma", "near", "plaque", "text", "quiet", "line", "panel"];
export const INK = Object.fromEntries(INK_NAMES.map((name) => [name, colour(name)]));

export class Surface {
  constructor(canvas, onResize) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    this.width = this.height = 0;
    new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width;
      this.height = contentRect.height;
      this.rem = remPixels();
      canvas.width = Math.round(this.width * devicePixelRatio);
      canvas.height = Math.round(this.height * devicePixelRatio);
      onResize();
    }).observe(canvas);
  }

  clear(ink) {
    const { pen } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.fillStyle = ink;
    pen.fillRect(0, 0, this.width + 1, this.height + 1);
    pen.lineJoin = "round";
  }

  // `points` are [x, y]; a null among them lifts the pen.
  stroke(points, ink, width = 1, dash = []) {
    const { pen } = this;
    pen.beginPath();
    points.forEach(
      (point, i) => point && (points[i - 1] ? pen.lineTo(...point) : pen.moveTo(...point)),
    );
    Object.assign(pen, { strokeStyle: ink, lineWidth: width });
    pen.setLineDash(dash);
    pen.stroke();
  }

  // A dark rim keeps a line, like a word, clear of the speckle under it.
  strokeWithRim(points, ink, width) {
    this.stroke(points, "#0009", width + 2);
    this.stroke(points, ink, width);
  }

  shade(points, ink, opacity) {
    const { pen } = this;
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    Object.assign(pen, { fillStyle: ink, globalAlpha: opacity });
    pen.fill();
    pen.globalAlpha = 1;
  }

  dot([x, y], radius, ink) {
    const { pen } = this;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = ink;
    pen.fill();
  }

  write(text, [x, y], ink, align = "left", sizeRem = 0.8) {
    const { pen } = this;
    pen.font = `${sizeRem * this.rem}px system-ui, sans-serif`;
    Object.assign(pen, { textAlign: align, textBaseline: "middle", fillStyle: ink });
    Object.assign(pen, { strokeStyle: "#000a", lineWidth: 3 });
    pen.setLineDash([]);
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}
