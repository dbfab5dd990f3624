// The challenger beside the champion.

import { byId, chosenIn, html, setChildren, setText } from "./dom.js";
import { FIGURES } from "./figures.js";
import { count, fraction, list, percent, plural } from "./format.js";

const VERDICTS = {
  ahead: ["Ranks fraud better, beyond noise", "good"],
  behind: ["Ranks fraud worse, beyond noise", "bad"],
  within_noise: ["Ranking is within noise"],
  too_few_frauds: ["Too few frauds to say"],
  too_many_ungraded: ["Too many alerts without a label"],
};
const NOTABLE_RATIO = 1.5;
const ROWS = [
  { name: "Average precision", read: (quality) => quality.average_precision, format: fraction },
  ...FIGURES,
  { name: "Alerts", read: alerts, format: count },
];
const SAVINGS = { name: "Savings", read: ({ money }) => money?.savings ?? null, format: percent };

export function showChallenger({ challenger }) {
  byId("challenger").hidden = !challenger;
  if (!challenger) return;
  const comparison = challenger[chosenIn("window")];
  const sides = [comparison.champion, comparison.challenger];
  const [verdict, tone = ""] = stage(challenger) ?? VERDICTS[comparison.verdict];
  setText(byId("challenger-verdict"), verdict);
  byId("challenger-verdict").dataset.tone = tone;
  setText(byId("challenger-summary"), summary(challenger, comparison));

  byId("challenger-table").hidden = byId("challenger-note").hidden = !sides[0].graded;
  setChildren(byId("challenger-head"), [
    html("td", {}),
    heading("Champion", challenger.champion_id, sides[0]),
    heading("Challenger", challenger.id, sides[1]),
  ]);
  const figures = SAVINGS.read(sides[0]) === null ? ROWS : [...ROWS, SAVINGS];
  setChildren(byId("challenger-rows"), figures.map((figure) => row(figure, sides)));
  setText(byId("challenger-note"), note(challenger, sides[0]));
}

function stage({ rows_to_catch_up: rowsLeft, warming_up: isWarmingUp }) {
  if (rowsLeft) return ["Learning the ledger"];
  return isWarmingUp ? ["Warming up"] : null;
}

function summary({ rows_to_catch_up: rowsLeft }, { champion, challenger, lead, lead_interval: interval }) {
  if (rowsLeft) return `It has ${plural(rowsLeft, "row")} of the ledger to go. Kafka waits until then.`;
  if (!champion.graded) return "No transaction that both scored, once warmed up, is graded yet.";
  if (lead === null) return "None of the transactions that both scored has been a fraud.";
  const range = interval ? `, with a 95% interval of ${interval.map(signed).join(" to ")}` : "";
  const [before, after] = [champion, challenger].map(alerts);
  const differs = Math.max(before, after) > NOTABLE_RATIO * Math.min(before, after);
  const caution = ` Its decisions differ: it raises ${plural(after, "alert")} to the champion's ${count(before)}.`;
  return `Its lead in average precision is ${signed(lead)}${range}.${differs ? caution : ""}`;
}

function alerts({ confusion }) {
  return confusion.tp + confusion.fp;
}

function note({ clustered_by: entities }, { graded, confusion }) {
  const rows = `Over the same ${plural(graded, "graded transaction")}, with ${plural(confusion.tp + confusion.fn, "fraud")}.`;
  const clusters = entities.length
    ? `The interval allows for frauds that cluster in time, or by ${list(entities)}.`
    : "With no entities in the schema, the interval can't allow for frauds that cluster by card.";
  return `${rows} Each model has its own decisions here, without rules or a cap. ${clusters}`;
}

const signed = (value) => (value < 0 ? "" : "+") + fraction(value);

const heading = (role, id, { model }) =>
  html("th", { scope: "col" }, role, html("span", { class: "quiet" }, `${id}, ${model}`));

function row({ name, read, format }, sides) {
  const cells = sides.map((side) => html("td", {}, format(read(side))));
  return html("tr", {}, html("th", { scope: "row" }, name), ...cells);
}
