// The features that have moved most.

import { byId, html, setChildren, setText } from "./dom.js";
import { count, plural } from "./format.js";

const FEWEST_SHOWN = 5;
const MOST_SHOWN = 20;

export function showInputs({ is_ready, is_drifting, window_rows, features, score }) {
  const drifting = features.filter((feature) => feature.is_drifting).length;
  const moved = features.slice(0, Math.min(Math.max(drifting, FEWEST_SHOWN), MOST_SHOWN));
  const what = drifting ? `${plural(drifting, "feature")} moved` : "The score moved";
  const verdict = `${is_drifting ? what : "Nothing moved"} far in the last ${count(window_rows)} transactions.`;
  const summary = byId("inputs-summary");
  setText(summary, is_ready ? verdict : "It is still learning what is usual.");
  summary.classList.toggle("error", is_drifting);
  byId("drift-flag").hidden = !is_drifting;
  setChildren(byId("moved"), [...moved, score].filter((each) => each.severity > 0).map(item));
}

function item({ name, severity, is_drifting, summary }) {
  const scale = { min: 0, max: 2, high: 1, optimum: 0, value: severity };
  return html(
    "li",
    is_drifting ? { class: "drifting" } : {},
    html("strong", {}, html("bdi", {}, name), is_drifting ? " – alarm" : ""),
    html("meter", { ...scale, "aria-label": "How far it moved. Half way is an alarm." }),
    html("span", { class: "quiet" }, summary),
  );
}
