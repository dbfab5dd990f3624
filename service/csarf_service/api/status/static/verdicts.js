// Sending verdicts as labels, and following each until the ledger shows what came of it.

import { lookUp, sendLabel } from "./api.js";
import { byId, html, setChildren, setNote } from "./dom.js";
import { plural } from "./format.js";
import { askForKey, onNewKey } from "./key.js";
import { cellOf, nameOf, outranksAnalyst, SOURCE } from "./outcome.js";
import { Poller } from "./poller.js";
import { service } from "./service.js";
import { recall, remember } from "./storage.js";

const UNSENT_ITEM = "csarf-unsent-verdicts";
const RETRY_MS = 3000;
const [APPLIED_WITHIN_MS, CAUGHT_UP_LAG] = [20_000, 1000];

/**
 * This tab's, by id: {isFraud, stage, failure, stored}. The stage goes from "unsent" to "sent" once
 * Kafka has the label, and to "done" once the ledger has answered it, as `stored`.
 */
const verdicts = new Map(
  JSON.parse(recall(UNSENT_ITEM) ?? "[]").map(([id, isFraud]) => [id, { isFraud, stage: "unsent" }]),
);
const listeners = [];
const at = (stage) => [...verdicts].filter(([, verdict]) => verdict.stage === stage);
const sender = new Poller(sendAll, () => RETRY_MS, () => {});
const follower = new Poller(confirmAll, () => 500, () => {});

export const verdictOn = (id) => verdicts.get(id);

/** `listener` gets the id, and the ledger's record if there is a new one. */
export const onVerdict = (listener) => listeners.push(listener);

export function followVerdicts() {
  sender.run();
  follower.run();
}

export function giveVerdict(id, isFraud) {
  verdicts.set(id, { isFraud, stage: "unsent" });
  changed(id);
  sender.hurry();
}

/** One at a time, so that a change of mind can't overtake the verdict that it replaces. */
async function sendAll() {
  const { id_field, label_field, fraud, legit } = service.labels;
  for (const [id, verdict] of at("unsent")) {
    if (verdicts.get(id) !== verdict || isRefused(verdict)) continue;
    try {
      await sendLabel({ source: SOURCE, [id_field]: id, [label_field]: verdict.isFraud ? fraud : legit });
      Object.assign(verdict, { stage: "sent", failure: null, sentAt: Date.now() });
    } catch (failure) {
      verdict.failure = failure;
      if (failure.status === 401) askForKey();
    }
    changed(id);
  }
}

/** Sending it again would get the same answer, until someone changes the key or the config. */
const isRefused = ({ failure }) => [401, 403, 409, 413, 422].includes(failure?.status);

async function confirmAll() {
  for (const [id, verdict] of at("sent")) {
    if (service.is_stale) return;
    const stored = await lookUp(id);
    if (!stored || stored.label === verdict.isFraud || hasLost(verdict, stored)) {
      Object.assign(verdict, { stage: "done", stored });
      changed(id, stored);
    }
  }
}

/** To a higher source, or to a later label that came before the page could see the verdict. */
function hasLost({ sentAt }, stored) {
  const isRead = Date.now() - sentAt > APPLIED_WITHIN_MS && !service.wait && service.lag < CAUGHT_UP_LAG;
  return outranksAnalyst(stored) || (isRead && stored.label_time !== null);
}

function changed(id, stored) {
  const unsent = at("unsent").map(([each, { isFraud }]) => [each, isFraud]);
  remember(UNSENT_ITEM, unsent.length ? JSON.stringify(unsent) : "");
  for (const listener of listeners) listener(id, stored);
  showUnsent();
  showTally();
}

const failed = () => at("unsent").filter(([, { failure }]) => failure);

function showUnsent() {
  const items = failed().map(([id, verdict]) => {
    const { status, message } = verdict.failure;
    const why = status === 403 ? "A verdict needs an analyst key or an admin key." : message;
    const next = isRefused(verdict) ? "" : " This page keeps trying.";
    return html("li", {}, `${nameOf(verdict.isFraud)} for `, html("bdi", {}, id), `: ${why}${next}`);
  });
  byId("unsent").hidden = !items.length;
  setNote(byId("unsent-title"), items.length ? `${plural(items.length, "verdict")} not sent` : "");
  setChildren(byId("unsent-list"), items);
}

/** In a busy stream one more grade can't be seen in the totals, so this says where they went. */
function showTally() {
  const counted = at("done")
    .filter(([, { isFraud, stored }]) => stored?.label === isFraud && stored.state === "settled")
    .map(([, { stored }]) => cellOf(stored));
  for (const cell of ["tp", "fn", "fp", "tn"]) {
    const n = counted.filter((each) => each === cell).length;
    setNote(byId(`${cell}-yours`), n ? `${plural(n, "verdict")} of yours` : "");
  }
  byId("yours-note").hidden = !counted.length;
}

function retry() {
  for (const [id, verdict] of failed()) {
    verdict.failure = null;
    changed(id);
  }
  sender.hurry();
}

onNewKey(retry);
byId("retry").addEventListener("click", retry);
byId("discard").addEventListener("click", () => {
  for (const [id] of failed()) {
    verdicts.delete(id);
    changed(id);
  }
});
addEventListener("beforeunload", (event) => at("unsent").length && event.preventDefault());
