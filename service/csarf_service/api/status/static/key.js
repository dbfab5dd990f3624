// Asking for a key.

import { hasKey, setKey } from "./api.js";
import { byId } from "./dom.js";

const form = byId("key-form");
const input = byId("key");
const change = byId("change-key");

change.hidden = !hasKey();
change.addEventListener("click", () => {
  byId("key-refused").hidden = true;
  form.hidden = hasKey() && !form.hidden;
  input.focus();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(input.value.trim());
  form.reset();
  form.hidden = true;
  change.hidden = false;
});

export const onNewKey = (action) => form.addEventListener("submit", action);

/** Forgets the key that was refused, if any. */
export function askForKey() {
  if (!form.hidden) return;
  byId("key-refused").hidden = !hasKey();
  setKey(null);
  form.hidden = false;
  change.hidden = true;
  input.focus();
}
