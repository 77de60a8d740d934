// The two pictures, both at true proportions: the whole frame, and the wall magnified.

import { drawAutomatic, drawSegment, drawSketch, drawWall } from "./overlay.js";
import { INK, Surface } from "./surface.js";

const MAGNIFIED_WIDTH_MM = 13;
const MAGNIFIED_HEIGHT_MM = 5;
// The magnified view holds still while the wall pulses within this distance of its middle.
const SLACK_MM = 0.8;

class Scene extends Surface {
  // Where `origin` lies on the surface, and the pixels in a millimetre; null without a picture.
  placing = null;

  at = (x_mm, depth_mm) => {
    const { origin, scale } = this.placing;
    return [origin[0] + x_mm * scale, origin[1] + depth_mm * scale];
  };

  // The [x_mm, depth_mm] under a pointer, or null outside the picture.
  pointed({ offsetX, offsetY }) {
    if (!this.placing) return null;
    const { origin, scale, edges } = this.placing;
    const [x, depth] = [(offsetX - origin[0]) / scale, (offsetY - origin[1]) / scale];
    const inside =
      x >= edges.left && x <= edges.right && depth >= edges.top && depth <= edges.bottom;
    return inside ? [x, depth] : null;
  }

  // Without `measured` the picture is dimmed and bare: it is only a reminder of the last frame.
  draw(view, measured, sketch) {
    this.clear("#000");
    this.placing = view && this.place(view, measured);
    if (!this.placing) return;
    const { left, right, top, bottom } = view.edges_mm;
    const { scale } = this.placing;
    this.pen.globalAlpha = measured ? 1 : 0.3;
    this.pen.drawImage(
      view.bitmap,
      ...this.at(left, top),
      (right - left) * scale,
      (bottom - top) * scale,
    );
    this.pen.globalAlpha = 1;
    if (measured) this.drawMeasurement(view);
    this.drawScale(view.edges_mm);
    drawSketch(this, this.at, sketch);
  }

  drawMeasurement({ wall, segment, automatic }) {
    if (automatic?.wall) drawAutomatic(this, this.at, automatic.wall);
    drawWall(this, this.at, wall, Math.max(1.5, 0.12 * this.rem));
    if (segment) drawSegment(this, this.at, wall, segment, (1.8 * this.rem) / this.placing.scale);
  }
}

export class WholeScene extends Scene {
  place({ edges_mm: edges }) {
    const [rulerWidth, rulerHeight, rim] = [2.6 * this.rem, 1.7 * this.rem, 0.6 * this.rem];
    const [width, height] = [this.width - rulerWidth - rim, this.height - rulerHeight - rim];
    const [width_mm, height_mm] = [edges.right - edges.left, edges.bottom - edges.top];
    const scale = Math.min(width / width_mm, height / height_mm);
    const left = rulerWidth + (width - width_mm * scale) / 2;
    const top = rim + (height - height_mm * scale) / 2;
    const origin = [left - edges.left * scale, top - edges.top * scale];
    return scale > 0 ? { origin, scale, edges } : null;
  }

  drawScale({ left, right, top, bottom }) {
    const { rem } = this;
    const labelled = [5, 10, 20, 50, 100].find((mm) => mm * this.placing.scale > 2.5 * rem) ?? 500;
    const ticks = [];
    for (const [mm, long] of tickMarks(top, bottom, labelled)) {
      const [x, y] = this.at(left, mm);
      ticks.push([x - 2, y], [x - (long ? 0.55 : 0.3) * rem, y], null);
      if (long) this.write(`${mm}`, [x - 0.75 * rem, y], INK.quiet, "right");
    }
    for (const [mm, long] of tickMarks(left, right, labelled)) {
      const [x, y] = this.at(mm, bottom);
      ticks.push([x, y + 2], [x, y + (long ? 0.55 : 0.3) * rem], null);
      if (long) this.write(mm ? `${mm}` : "0 mm", [x, y + 1.1 * rem], INK.quiet, "center");
    }
    this.stroke(ticks, INK.quiet);
  }
}

function* tickMarks(from_mm, to_mm, labelled_mm) {
  const step_mm = labelled_mm / 5;
  for (let tick = Math.ceil(from_mm / step_mm); tick * step_mm <= to_mm; tick++) {
    yield [tick * step_mm, tick % 5 === 0];
  }
}

export class MagnifiedScene extends Scene {
  middle = null;

  place({ edges_mm: edges, wall, segment }, measured) {
    if (!measured || !wall.x_mm.length) return null;
    const x = segment ? (segment.start_mm + segment.end_mm) / 2 : wall.x_mm[wall.x_mm.length >> 1];
    const near = (_, i) => Math.abs(wall.x_mm[i] - x) <= MAGNIFIED_WIDTH_MM / 2;
    const depths = [...wall.li_mm.filter(near), ...wall.ma_mm.filter(near)];
    const wanted = [x, (Math.min(...depths) + Math.max(...depths)) / 2];
    this.middle = wanted.map((mm, axis) => follow(this.middle?.[axis], mm));
    const scale = Math.min(this.width / MAGNIFIED_WIDTH_MM, this.height / MAGNIFIED_HEIGHT_MM);
    const origin = [
      this.width / 2 - this.middle[0] * scale,
      this.height / 2 - this.middle[1] * scale,
    ];
    return scale > 0 ? { origin, scale, edges } : null;
  }

  drawScale() {
    const [x, y] = [this.width - this.rem, 0.9 * this.rem];
    this.stroke(
      [
        [x - this.placing.scale, y],
        [x, y],
      ],
      INK.text,
      3,
    );
    this.write("1 mm", [x - this.placing.scale - 0.4 * this.rem, y], INK.text, "right");
  }
}

const follow = (held, wanted) => (Math.abs(wanted - held) <= SLACK_MM ? held : wanted);
