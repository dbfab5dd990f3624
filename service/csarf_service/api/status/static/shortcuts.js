// The keys of the queue. A verdict goes only to the row that has the focus.

import { byId } from "./dom.js";
import { showNewest, showOlder } from "./queue.js";
import { rowAround, rowsIn } from "./row.js";

const queue = byId("alerts");

const ANYWHERE = new Map([
  ["j", (row) => move(row, 1)],
  ["k", (row) => move(row, -1)],
  ["n", () => showNewest().then(() => move(null, 1))],
  ["/", () => byId("wanted").select()],
]);
const ON_A_ROW = new Map([
  ["arrowdown", (row) => move(row, 1)],
  ["arrowup", (row) => move(row, -1)],
  ["f", (row, event) => mark(row, true, event)],
  ["l", (row, event) => mark(row, false, event)],
  ["o", (row) => row.element.querySelector("details").toggleAttribute("open")],
]);

addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, altKey } = event;
  const isTyping = target.matches("input:not([type=radio])");
  if (ctrlKey || metaKey || altKey || isTyping || !byId("queue").checkVisibility()) return;
  const [row, key] = [rowAround(target), event.key.toLowerCase()];
  const action = (row && ON_A_ROW.get(key)) ?? ANYWHERE.get(key);
  if (!action) return;
  event.preventDefault();
  action(row, event);
});

function mark(row, isFraud, { repeat }) {
  if (repeat) return; // a key that is held down would mark the whole queue
  row.mark(isFraud);
  if (queue.contains(row.element)) move(row, 1);
}

function move(row, step) {
  const rows = rowsIn(queue);
  const at = Math.max(rows.indexOf(row) + step, 0);
  rows[at]?.element.focus({ preventScroll: true });
  rows[at]?.element.scrollIntoView({ block: "nearest" });
  if (at >= rows.length - 2) showOlder();
}
