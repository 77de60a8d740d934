// The WebSocket to the service. The page asks for one message at a time, and only after it has
// drawn the last, so nothing queues at either end and a hidden tab costs the service nothing.

import { request, unpack } from "./api.js";

const SILENCE_MS = 1500;
const GIVE_UP_MS = 6000;
const RETRY_MS = 500;

// `onMessage(message, askedAt)` gets the time of the asking: whatever held the answer up on its
// way, nothing in it was put together before then. `onSilence()` says that answers have stopped.
export function connect(path, onMessage, onSilence) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
  let askedAt;
  let timers = [];
  let over = false;

  function expectAnswer() {
    timers = [setTimeout(onSilence, SILENCE_MS), setTimeout(startAgain, GIVE_UP_MS)];
  }

  function ask() {
    if (over) return;
    askedAt = performance.now();
    socket.send("next");
    expectAnswer();
  }

  function startAgain() {
    if (over) return;
    over = true;
    timers.forEach(clearTimeout);
    socket.close();
    onSilence();
    // A refused WebSocket does not say why; a plain request finds out if the sign-in has lapsed.
    request("api/ping").catch(() => {});
    setTimeout(() => connect(path, onMessage, onSilence), RETRY_MS);
  }

  socket.onopen = () => {
    timers.forEach(clearTimeout);
    ask();
  };
  socket.onclose = startAgain;
  socket.onmessage = async ({ data }) => {
    timers.forEach(clearTimeout);
    try {
      const message = await unpack(data);
      if (!over) onMessage(message, askedAt);
    } finally {
      // An animation frame comes only when the tab is in view again.
      if (document.hidden) requestAnimationFrame(ask);
      else ask();
    }
  };
  expectAnswer();
}
