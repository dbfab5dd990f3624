// What has come of a transaction's label, and of a verdict on it.

import { duration } from "./format.js";
import { service } from "./service.js";

export const SOURCE = "analyst";
const CELLS = { tp: "a fraud caught", fn: "a fraud missed", fp: "a false alarm", tn: "rightly approved" };

export const nameOf = (isFraud) => (isFraud ? "Fraud" : "Legitimate");

/** The service refuses a source that its list lacks. Without a list it ignores the source. */
export const takesVerdicts = () =>
  service.labels.sources.length === 0 || service.labels.sources.includes(SOURCE);

export function outranksAnalyst({ label_source }) {
  const rank = service.labels.sources.indexOf(label_source);
  return rank >= 0 && rank < service.labels.sources.indexOf(SOURCE);
}

/** Its cell of the confusion matrix. */
export function cellOf({ decision, label }) {
  if (decision === "approve") return label ? "fn" : "tn";
  return label ? "tp" : "fp";
}

/** A tone and a sentence. `verdict` is this tab's, if it gave one. */
export function describeOutcome(stored, verdict) {
  if (verdict?.failure) return ["bad", "Not sent. It is kept in this tab."];
  if (verdict?.stage === "unsent") return ["", "Sending…"];
  if (verdict?.stage === "sent") return ["", "Sent. The learner hasn't applied it yet."];
  if (verdict && !verdict.stored) return ["bad", "Too late to count: it has left the ledger."];
  if (stored.isGone) return ["", "It has left the ledger, so a verdict won't count."];
  if (stored.label === null) {
    return ["", stored.state === "waiting" ? "" : "It matured with no label. A verdict still counts."];
  }
  const label = `${nameOf(stored.label)}${stored.label_source ? `, by ${stored.label_source}` : ""}`;
  if (verdict && verdict.isFraud !== stored.label) {
    const how = outranksAnalyst(stored) ? "outranked" : "replaced by a later label";
    return ["warn", `Your verdict is ${how}. ${label}.`];
  }
  if (stored.state === "waiting") {
    const wait = duration(1000 * service.labels.maturity_seconds);
    return ["good", `${label}. Held until maturity, ${wait} after the payment, and graded then.`];
  }
  return ["good", `${label}. Graded as ${CELLS[cellOf(stored)]}.`];
}
