// One stream at the bedside.

import { command } from "./api.js";
import { byId, notify, setText } from "./dom.js";
import { runExam } from "./exam.js";
import { connect } from "./link.js";
import { Screen } from "./screen/screen.js";
import { OFFLINE } from "./states.js";

// The page's own clock takes a frame down at this age, whatever the service does or fails to do.
const LIVE_FOR_MS = 1200;
// Digits that change with every frame would only flicker.
const HEALTH_EVERY_MS = 700;
const STALE = { state: "stale", reason: "No new frame has arrived." };

export function showLive(name) {
  const path = `api/streams/${encodeURIComponent(name)}`;
  const onAction = async (action) =>
    screen.current
      ? command(`${path}/action`, action)
      : (notify("The picture is not live.", "bad"), false);
  const screen = new Screen({ onAction });
  const showExam = runExam(path, screen);
  let liveUntil = 0;
  let healthShownAt = -Infinity;
  let expiry;

  function onMessage({ stream, exam, view, age_s }, askedAt) {
    showStream(stream, path);
    if (askedAt - healthShownAt > HEALTH_EVERY_MS) {
      healthShownAt = askedAt;
      setText(byId("health"), stream.health);
    }
    if (exam) showExam(exam);
    if (stream.state !== "live") return screen.withdraw(stream);
    if (view) liveUntil = askedAt - age_s * 1000 + LIVE_FOR_MS;
    const left = liveUntil - performance.now();
    if (left <= 0) return screen.withdraw(STALE);
    if (!view) return;
    screen.show(view);
    clearTimeout(expiry);
    expiry = setTimeout(() => screen.withdraw(STALE), left);
  }

  function onSilence() {
    clearTimeout(expiry);
    screen.withdraw(OFFLINE);
    setText(byId("health"), "");
    showStream({ recording: false }, path);
  }

  // A hidden tab's timers are held back, so it must not come back showing what it last had.
  document.addEventListener("visibilitychange", () => screen.withdraw(STALE));
  document.title = `${name} · Intima`;
  setText(byId("source"), name);
  screen.withdraw({ state: "waiting", reason: "Connecting…" });
  connect(`ws?stream=${encodeURIComponent(name)}`, onMessage, onSilence);
}

function showStream({ recording, recording_failure, refusal }, path) {
  const button = byId("record");
  setText(byId("record-label"), recording ? "■ Stop recording" : "● Record");
  button.ariaPressed = recording;
  button.onclick = () => command(`${path}/recording`, { on: !recording });
  const alarms = [
    recording_failure && `Recording stopped: ${recording_failure}`,
    refusal && `Not applied: ${refusal}`,
  ];
  setText(byId("alarm"), alarms.filter(Boolean).join(" · "));
}
