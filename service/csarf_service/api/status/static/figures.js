// Showing the quality and the model.

import { byId, chosenIn, setText } from "./dom.js";
import { count, fraction, percent, rarePercent, rate } from "./format.js";

const RATE_SAMPLES = 10; // the model moves in steps, so one interval would be jumpy
const SHARE = { format: percent, tick: (value) => `${100 * value}%` };
const INDEX = { format: fraction, tick: String };
export const FIGURES = [
  { id: "recall", name: "Recall", read: (quality) => quality.recall.fraud, ...SHARE },
  { id: "precision", name: "Precision", read: (quality) => quality.precision.fraud, ...SHARE },
  { id: "f1", name: "F1", read: (quality) => quality.f1.fraud, ...INDEX },
  { id: "mcc", name: "MCC", read: (quality) => quality.mcc, ...INDEX },
];

let versions = [];

export function showQuality(windows) {
  const chosen = chosenIn("window");
  const quality = windows[chosen];
  setText(byId("graded"), describeWindow(chosen, quality.graded));
  for (const cell of ["tp", "fn", "fp", "tn"]) setText(byId(cell), count(quality.confusion[cell]));
  for (const { id, read, format } of FIGURES) {
    showFigure(byId(id).querySelector(".value"), read(quality), format);
  }
  showUngraded(quality);
}

export function showModel(model) {
  const generation = model.model_generation ? `, generation ${model.model_generation}` : "";
  const perSecond = learnedPerSecond(model.model_version);

  byId("warming-up").hidden = !model.warming_up;
  byId("paused").hidden = !model.paused;
  setText(byId("model-name"), `${model.name}, ${model.trees.length} trees${generation}`);
  setText(byId("version"), count(model.model_version));
  setText(byId("throughput"), perSecond === null ? "…" : rate(perSecond));
  setText(byId("drifts"), count(model.trees.reduce((sum, tree) => sum + tree.drifts, 0)));
  showFigure(byId("fraud-share"), model.fraud_share, rarePercent);
}

/** Null until there are two readings to compare, as after a rollback. */
function learnedPerSecond(version) {
  const [time, wentBack] = [Date.now(), version < versions.at(-1)?.version];
  versions = [...(wentBack ? [] : versions), { time, version }].slice(-RATE_SAMPLES);
  const [first] = versions;
  return time > first.time ? (1000 * (version - first.version)) / (time - first.time) : null;
}

// Where too many alerts have no label, precision is known only to lie in a range.
function showUngraded({ ungraded_alerts: ungraded, precision, precision_bounds: bounds }) {
  byId("ungraded").hidden = !ungraded;
  if (!ungraded) return;
  setText(byId("ungraded"), `Alerts that never got a label: ${count(ungraded)}`);
  if (precision.fraud === null) {
    setText(byId("precision").querySelector(".value"), bounds.map(percent).join(" to "));
  }
}

function showFigure(element, value, format) {
  setText(element, format(value));
  element.classList.toggle("undefined", value === null);
}

function describeWindow(chosen, graded) {
  if (!graded) return "Nothing is graded yet. Figures appear once labels arrive.";
  const which = chosen === "all" ? "all" : "the last";
  return `The fraud class, over ${which} ${count(graded)} graded transactions`;
}
