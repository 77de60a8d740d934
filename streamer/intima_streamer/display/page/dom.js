// Small steps on the document. Text only ever enters it as text, never as markup.

export const byId = (id) => document.getElementById(id);

export const NO_VALUE = "–";

export const fixed = (value, digits) => (value == null ? NO_VALUE : value.toFixed(digits));

export const clock = (unixSeconds) =>
  new Date(unixSeconds * 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const remPixels = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Writing the same text again would still cost a layout, and a screen reader would repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Fills `container` with `build(items)` when the items have changed, so that focus and touches
// on its children survive the frames in between.
const shownItems = new WeakMap();
export function fill(container, items, build) {
  const key = JSON.stringify(items);
  if (shownItems.get(container) === key) return;
  shownItems.set(container, key);
  container.replaceChildren(...items.map(build));
}

let noticeTimer;
export function notify(text, tone = "good") {
  const notice = byId("notice");
  Object.assign(notice, { textContent: text, className: tone, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), tone === "good" ? 2500 : 6000);
}
