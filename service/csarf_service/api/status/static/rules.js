// How each rule has done.

import { byId, html, setChildren } from "./dom.js";
import { count, percent } from "./format.js";

export function showRules({ rules }) {
  byId("no-rules").hidden = rules.length > 0;
  byId("rule-table").hidden = rules.length === 0;
  setChildren(byId("rule-rows"), rules.map(row));
}

function row({ name, decision, hits, graded, frauds, precision }) {
  const figures = [...[hits, graded, frauds].map(count), precision === null ? "–" : percent(precision)];
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, html("bdi", {}, name), html("span", { class: "quiet" }, decision)),
    ...figures.map((text) => html("td", {}, text)),
  );
}
