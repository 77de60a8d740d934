// Requests to the program that serves the page.

import { notify } from "./dom.js";

const TIMEOUT_MS = 15000;

// Rejects with an error whose message is for the operator.
export async function request(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(path, { ...options, signal }).catch(() => {
    throw new Error("Intima does not answer.");
  });
  // Asking for the page again brings up the sign-in form.
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Resolves to whether it was done; a refusal is shown to the operator.
export function command(path, body = {}) {
  return request(path, body).then(
    () => true,
    (error) => (notify(error.message, "bad"), false),
  );
}

// A message is the length of its JSON in four bytes, that JSON, and the JPEG of its `view`.
export async function unpack(buffer) {
  const end = 4 + new DataView(buffer).getUint32(0);
  const message = JSON.parse(new TextDecoder().decode(buffer.slice(4, end)));
  if (message.view) {
    const jpeg = new Blob([buffer.slice(end)], { type: "image/jpeg" });
    message.view.bitmap = await createImageBitmap(jpeg);
  }
  return message;
}
