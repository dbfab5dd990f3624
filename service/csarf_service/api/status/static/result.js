// The service's answer to the form, as elements.

import { html } from "./dom.js";
import { count, fraction, signed } from "./format.js";
import { inWords } from "./profiles.js";
import { remarksOn } from "./reasons.js";

const APPROXIMATE =
  "Figures from history are approximate: payments fade with age, and a ratio adds 1 to both amounts.";

export function describeScore(reply) {
  const parts = [
    html(
      "p",
      { class: "bar" },
      html("strong", { class: "decision", "data-decision": reply.decision }, reply.decision),
      html("span", {}, "Score ", html("b", {}, fraction(reply.score))),
      html("span", { class: "quiet" }, `Model version ${count(reply.model_version)}`),
      html("span", { class: "quiet" }, "Id ", html("bdi", {}, reply.id)),
    ),
  ];
  parts.push(...remarksOn(reply).map((remark) => html("p", { class: "remark" }, remark)));
  if (reply.reasons?.length) parts.push(...describeReasons(reply.reasons));
  return parts;
}

export function describeFailure(failure) {
  const why = failure.status === 403 ? "Scoring needs an API key or an admin key." : failure.message;
  return [html("p", { class: "error" }, html("strong", {}, "Not scored. "), why)];
}

function describeReasons(reasons) {
  const words = reasons.map(inWords);
  const titles = ["Reason", words.every(Boolean) ? "" : "Value", "Contribution"];
  const headings = titles.map((title) => html("th", { scope: "col" }, title));
  const rows = reasons.map((reason, n) => [
    ...(words[n]
      ? [html("td", { colspan: 2, title: reason.feature }, words[n])]
      : [html("td", {}, reason.feature), html("td", {}, valueOf(reason))]),
    html("td", {}, signed(reason.contribution)),
  ]);
  const table = html(
    "table",
    { class: "reasons", "aria-label": "Reasons" },
    ...[headings, ...rows].map((cells) => html("tr", {}, ...cells)),
  );
  return words.some(Boolean) ? [table, html("p", { class: "quiet" }, APPROXIMATE)] : [table];
}

function valueOf({ value }) {
  if (value === undefined) return "–";
  return value === null ? "missing" : String(value);
}
