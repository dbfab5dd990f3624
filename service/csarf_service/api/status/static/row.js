// One transaction, with its reasons and the buttons for a verdict. Its height changes only when
// the analyst opens its fields, so nothing moves under a finger.

import { html, setText } from "./dom.js";
import { amount, fraction, moment, plain } from "./format.js";
import { describeOutcome, nameOf, takesVerdicts } from "./outcome.js";
import { reasonsFor, remarksOn } from "./reasons.js";
import { service } from "./service.js";
import { giveVerdict, onVerdict, verdictOn } from "./verdicts.js";

const rows = new WeakMap();

export const rowAround = (element) => rows.get(element.closest(".row"));
export const rowsIn = (parent) => [...parent.querySelectorAll(".row")].map(rowAround);

onVerdict((id, stored) => {
  for (const row of rowsIn(document)) if (row.id === id) row.show(stored);
});

export class Row {
  #stored;
  #outcome = html("p", { class: "outcome", "aria-live": "polite" });
  #buttons = [true, false].map((isFraud) => {
    const attributes = { type: "button", "aria-keyshortcuts": isFraud ? "F" : "L" };
    const button = html("button", attributes, nameOf(isFraud));
    button.disabled = !takesVerdicts();
    button.addEventListener("click", () => this.mark(isFraud));
    return button;
  });

  constructor(stored) {
    this.id = stored.id;
    this.element = html(
      "li",
      { class: "row", tabindex: -1 },
      heading(stored),
      why(stored),
      html("div", { class: "verdict" }, ...this.#buttons, this.#outcome),
      details(stored),
    );
    rows.set(this.element, this);
    this.show(stored);
  }

  mark(isFraud) {
    if (takesVerdicts()) giveVerdict(this.id, isFraud);
  }

  /** With a newer record if there is one, or null if the ledger has dropped it. */
  show(stored = this.#stored) {
    this.#stored = stored ?? { ...this.#stored, isGone: true };
    const verdict = verdictOn(this.id);
    const [tone, words] = describeOutcome(this.#stored, verdict);
    const label = verdict && verdict.stage !== "done" ? verdict.isFraud : this.#stored.label;
    this.#buttons[0].setAttribute("aria-pressed", label === true);
    this.#buttons[1].setAttribute("aria-pressed", label === false);
    this.#outcome.dataset.tone = tone;
    setText(this.#outcome, words);
  }
}

function heading({ id, ts, score, decision, features }) {
  const sum = service.amount && features?.[service.amount];
  return html(
    "div",
    { class: "heading" },
    html(
      "p",
      { class: "bar" },
      html("strong", { class: "decision", "data-decision": decision }, decision),
      typeof sum === "number" ? html("b", { title: service.amount }, amount(sum)) : "",
      html("span", { class: "quiet" }, `Score ${fraction(score)}`),
    ),
    html("p", { class: "quiet" }, html("bdi", { class: "id" }, id), ts ? html("time", {}, moment(ts)) : ""),
  );
}

function why(stored) {
  const items = [
    ...remarksOn(stored).map((text) => html("li", { class: "remark" }, text)),
    ...reasonsFor(stored).map((text) => html("li", {}, text)),
  ];
  const none = stored.decision === "approve" ? "No alert was raised" : "No reasons were stored";
  return html("ul", { class: "why" }, ...(items.length ? items : [html("li", { class: "quiet" }, none)]));
}

/** Built when opened, since a transaction may have hundreds of features. */
function details({ features }) {
  const element = html("details", {}, html("summary", {}, "Fields"));
  const fill = () => {
    const pairs = Object.entries(features ?? {}).map(([name, value]) => {
      // A fading sum's further digits mean nothing to a reader.
      const text = service.features.includes(name) ? plain(value) : plain(value, 4);
      const [term, definition] = [name, text].map((each) => html("bdi", {}, each));
      return html("div", {}, html("dt", {}, term), html("dd", {}, definition));
    });
    element.append(features ? html("dl", {}, ...pairs) : html("p", {}, "They weren't kept."));
  };
  element.addEventListener("toggle", fill, { once: true });
  return element;
}
