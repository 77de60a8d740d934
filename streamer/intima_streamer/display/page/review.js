// A file, frame by frame. Only the frame on the screen is ever in the browser.

import { command, request, unpack } from "./api.js";
import { editDetails } from "./details.js";
import { byId, setText } from "./dom.js";
import { bindKeys } from "./keys.js";
import { Screen } from "./screen/screen.js";
import { OFFLINE } from "./states.js";

const POLL_MS = 400;

export class Review {
  // The frame that the reviewer asked for last, which the screen catches up with.
  wanted = 0;
  outdated = true;
  fetching = false;
  playing = null;
  file = null;

  constructor() {
    const edit = (path, body) => command(`api/review/${path}`, body).finally(() => this.refresh());
    this.screen = new Screen({
      onAction: (action) => (this.pause(), edit("action", { frame: this.shown, action })),
      onBeat: (beat) => edit("beat", { time_s: beat.time_s, rejected: !beat.rejected }),
    });
    this.showDetails = editDetails(
      () => "api/review",
      () => this.refresh(),
    );
    byId("undo").onclick = () => edit("undo", {});
    this.bindTransport();
    this.screen.withdraw({ state: "waiting", reason: "Opening the file…" });
    this.poll();
  }

  get shown() {
    return this.screen.view?.index ?? 0;
  }

  bindTransport() {
    const jump = (index) => index != null && (this.pause(), this.go(index), true);
    byId("play").onclick = () => (this.playing ? this.pause() : this.play());
    byId("scrubber").oninput = ({ target }) => jump(target.valueAsNumber);
    byId("frame-back").onclick = () => jump(this.wanted - 1);
    byId("frame-on").onclick = () => jump(this.wanted + 1);
    byId("beat-back").onclick = () => jump(this.screen.view?.previous_beat);
    byId("beat-on").onclick = () => jump(this.screen.view?.next_beat);
    byId("reject").onclick = () => {
      const beat = this.screen.view?.beats.find(({ current }) => current);
      if (beat) this.screen.onBeat(beat);
    };
    bindKeys({
      ArrowLeft: () => byId("frame-back").click(),
      ArrowRight: () => byId("frame-on").click(),
      ArrowUp: () => byId("beat-back").click(),
      ArrowDown: () => byId("beat-on").click(),
      Home: () => jump(0),
      End: () => jump(Infinity),
    });
  }

  async poll() {
    await this.refresh();
    setTimeout(() => this.poll(), POLL_MS);
  }

  async refresh() {
    try {
      const file = await (await request("api/review")).json();
      this.outdated ||= file.revision !== this.file?.revision;
      this.showFile((this.file = file));
    } catch {
      this.outdated = true;
      return this.screen.withdraw(OFFLINE);
    }
    this.go(this.wanted);
  }

  showFile(file) {
    const { name, frames, analysed, corrections, rejected_beats, failure } = file;
    document.title = `${name} · Intima`;
    setText(byId("source"), name);
    setText(byId("alarm"), failure ?? "");
    const progress =
      analysed < frames && !failure ? `Analysing: ${analysed} of ${frames} frames` : "";
    const edits = [
      corrections && `Corrections: ${corrections}`,
      rejected_beats && `Rejected beats: ${rejected_beats}`,
    ];
    setText(byId("health"), progress || edits.filter(Boolean).join(" · ") || "Automatic result");
    byId("scrubber").max = frames - 1;
    byId("undo").disabled = !corrections;
    this.showDetails(file);
  }

  // Frames that are asked for while one is on its way are skipped, so scrubbing never lags.
  async go(index) {
    if (!this.file) return;
    this.wanted = Math.min(Math.max(index, 0), this.file.frames - 1);
    if (this.fetching) return;
    this.fetching = true;
    try {
      while (this.outdated || this.wanted !== this.shown) {
        this.outdated = false;
        const response = await request(`api/review/frames/${this.wanted}`);
        this.show((await unpack(await response.arrayBuffer())).view);
      }
    } catch (error) {
      this.pause();
      this.outdated = true;
      this.screen.withdraw({ state: "unreadable", reason: error.message });
    } finally {
      this.fetching = false;
    }
  }

  show(view) {
    this.screen.show(view);
    byId("scrubber").value = this.wanted;
    byId("report").href = `api/review/report.html?frame=${view.index}`;
    setText(
      byId("position"),
      `Frame ${view.index} of ${this.file.frames - 1} · ${view.elapsed_s.toFixed(2)} s`,
    );
  }

  play() {
    if (!this.file) return;
    const { frames, frame_rate_hz } = this.file;
    const [first, started] = [this.wanted, performance.now()];
    const advance = () => {
      this.playing = requestAnimationFrame(advance);
      this.go(
        (first + Math.floor(((performance.now() - started) / 1000) * frame_rate_hz)) % frames,
      );
    };
    advance();
    setText(byId("play-label"), "Pause");
  }

  pause() {
    if (this.playing) this.wanted = this.shown;
    cancelAnimationFrame(this.playing);
    this.playing = null;
    setText(byId("play-label"), "Play");
  }
}
