// What the operator enters: where the probe is, and the patient's age, sex and blood pressure.

import { command, request } from "./api.js";
import { byId, setText } from "./dom.js";
import { bindKeys } from "./keys.js";

const PLACE_KEYS = { s: "side", g: "angle", t: "site" };

// Changes are sent to `path()`/place and `path()`/patient. Returns what shows the details.
export function editDetails(path, onChange = () => {}) {
  let shown = { place: {}, patient: {} };
  const form = byId("patient-form");
  const dialog = form.closest("dialog");
  const fields = [...form.elements].filter((field) => field.name);

  for (const [key, part] of Object.entries(PLACE_KEYS)) {
    const buttons = [...document.getElementsByName(part)];
    for (const button of buttons) {
      button.onclick = () => command(`${path()}/place`, { [part]: button.value }).then(onChange);
    }
    const chosen = () => buttons.findIndex((button) => button.value === shown.place[part]);
    bindKeys({ [key]: () => buttons[(chosen() + 1) % buttons.length].click() });
  }

  byId("edit-patient").onclick = () => {
    for (const field of fields) field.value = shown.patient[field.name] ?? "";
    setText(byId("patient-error"), "");
    // The form stays with the exam that it was opened for, even if another screen starts the next.
    const target = `${path()}/patient`;
    form.onsubmit = (event) => {
      event.preventDefault();
      request(target, Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]))).then(
        () => (dialog.close(), onChange()),
        (error) => setText(byId("patient-error"), error.message),
      );
    };
    dialog.showModal();
  };
  byId("patient-cancel").onclick = () => dialog.close();

  return (details) => {
    shown = details;
    for (const [part, value] of Object.entries(details.place)) {
      for (const button of document.getElementsByName(part))
        button.ariaPressed = button.value === value;
    }
    setText(byId("patient"), details.patient_text || "No age, sex or blood pressure entered");
  };
}

function valueOf(field) {
  if (field.value === "") return null;
  return field.type === "number" ? field.valueAsNumber : field.value;
}
