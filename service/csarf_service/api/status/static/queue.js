// The queue of alerts. Rows come and go only when the analyst asks, or while there are none.

import { getAlerts, lookUp } from "./api.js";
import { byId, chosenIn, setNote, setText } from "./dom.js";
import { takesVerdicts } from "./outcome.js";
import { Row, rowsIn } from "./row.js";
import { service } from "./service.js";

const ENOUGH_ALERTS = 20;
const MOST_PAGES = 10;

const list = byId("alerts");
const [newer, older] = [byId("newer"), byId("older")];
let cursor = null;
let edition = 0; // rises when the list is replaced, so that a slow answer is dropped

const isUnlabelledOnly = () => chosenIn("which") === "unlabelled";
const youngestSeconds = () => (isUnlabelledOnly() ? service.labels.quick_seconds : 0);

export async function refreshQueue() {
  byId("no-source").hidden = takesVerdicts();
  if (service.is_stale || (document.hidden && list.children.length)) return;
  const asked = edition;
  const newest = await fetchAlerts(null);
  if (asked !== edition) return;
  if (!list.children.length) return replace(newest);
  showNumberOfNew(newest);
  // A colleague or a chargeback may have labelled what is on the screen.
  for (const row of rowsIn(byId("review")).filter(isInView)) row.show(await lookUp(row.id));
}

export const showNewest = () => onRequest(null, replace);
export const showOlder = () => (cursor ? onRequest(cursor, append) : Promise.resolve());

async function onRequest(from, show) {
  const asked = ++edition;
  try {
    const found = await fetchAlerts(from);
    if (asked === edition) show(found);
  } catch (failure) {
    setNote(byId("queue-note"), `The alerts couldn't be fetched. ${failure.message}`);
  }
}

async function fetchAlerts(from) {
  const isOldEnough = ({ ts }) => !(Math.abs(service.time - Date.parse(ts) / 1000) < youngestSeconds());
  const found = { alerts: [], next: from };
  for (let n = 0; n < MOST_PAGES && found.alerts.length < ENOUGH_ALERTS; n++) {
    const page = await getAlerts(isUnlabelledOnly(), found.next);
    found.alerts.push(...page.alerts.filter(isOldEnough));
    found.next = page.next;
    if (!page.next) break;
  }
  return found;
}

function replace(found) {
  list.replaceChildren();
  append(found);
  byId("queue").scrollTop = 0;
  showNumberOfNew(found);
}

function append({ alerts, next }) {
  const shown = new Set(rowsIn(list).map((row) => row.id));
  list.append(...alerts.filter(({ id }) => !shown.has(id)).map((alert) => new Row(alert).element));
  cursor = next;
  older.hidden = !next;
  const none = isUnlabelledOnly() ? "No alert is waiting for a verdict." : "There are no alerts yet.";
  setNote(byId("no-alerts"), list.children.length ? "" : next ? "None among the newest." : none);
  const why = `An alert joins after ${youngestSeconds()} s, since most labels here come by then.`;
  setNote(byId("queue-note"), youngestSeconds() ? why : "");
}

function showNumberOfNew({ alerts, next }) {
  const shown = new Set(rowsIn(list).map((row) => row.id));
  const known = alerts.findIndex(({ id }) => shown.has(id));
  const n = known < 0 ? alerts.length : known;
  setText(newer, n ? `Show ${n}${known < 0 && next ? "+" : ""} new` : "Refresh");
  newer.classList.toggle("primary", n > 0);
}

function isInView({ element }) {
  const [row, frame] = [element, element.parentElement.parentElement].map((each) =>
    each.getBoundingClientRect(),
  );
  return row.bottom > Math.max(frame.top, 0) && row.top < Math.min(frame.bottom, innerHeight);
}

newer.addEventListener("click", showNewest);
older.addEventListener("click", showOlder);
byId("which").addEventListener("change", showNewest);
