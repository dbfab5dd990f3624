// Finding a transaction by its id.

import { lookUp } from "./api.js";
import { byId, setNote } from "./dom.js";
import { Row } from "./row.js";

const NOT_FOUND =
  "No transaction has that id. It may be older than the ledger keeps, or still on its way.";

const input = byId("wanted");
let latestRequest = null;

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  clear();
  if (!input.value.trim()) return;
  const request = (latestRequest = find(input.value));
  try {
    const stored = await request;
    if (request !== latestRequest) return;
    if (!stored) return setNote(byId("not-found"), NOT_FOUND);
    const { element } = new Row(stored);
    byId("found").replaceChildren(element);
    element.focus();
  } catch (failure) {
    if (request === latestRequest) setNote(byId("not-found"), failure.message);
  }
});
input.addEventListener("input", () => input.value || clear());

/** A pasted id often brings spaces, but an id may also have them. */
async function find(text) {
  return (await lookUp(text)) ?? (text === text.trim() ? null : lookUp(text.trim()));
}

function clear() {
  latestRequest = null;
  byId("found").replaceChildren();
  setNote(byId("not-found"), "");
}
