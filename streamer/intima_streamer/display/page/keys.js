// The keyboard. A control with `data-key` is pressed by that key; other keys are bound by name.

const bindings = {};

// A handler that returns false leaves the key to the browser.
export const bindKeys = (handlers) => Object.assign(bindings, handlers);

function nameOf({ key, shiftKey }) {
  if (key === " ") return "Space";
  return key.length === 1 ? key.toLowerCase() : `${shiftKey ? "Shift+" : ""}${key}`;
}

const forUs = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"));

document.addEventListener("keydown", (event) => {
  if (!forUs(event)) return;
  const name = nameOf(event);
  const control = [...document.querySelectorAll("[data-key]")].find(
    (control) => control.dataset.key === name && control.offsetParent,
  );
  // A pedal that is held down repeats its key, and still means one press.
  if (control && !event.repeat) control.click();
  if (control || (name in bindings && bindings[name]() !== false)) event.preventDefault();
});

// The pedal must do the same whichever button was touched last; buttons act on the key's release.
document.addEventListener("keyup", (event) => {
  if (forUs(event) && nameOf(event) === "Space") event.preventDefault();
});
