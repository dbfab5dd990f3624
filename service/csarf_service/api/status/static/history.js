// The charts and the list of events, from the history that the service keeps.

import { getHistory } from "./api.js";
import { drawChart } from "./chart.js";
import { byId, chosenIn, html, setChildren, setText } from "./dom.js";
import { FIGURES } from "./figures.js";
import { count, duration, list, moment, plural, rarePercent } from "./format.js";
import { service } from "./service.js";
import { WAITS } from "./waits.js";

const GAP_MS = 1000;
const RATE_BINS = 100; // at a low rate, one point has too few transactions for a share
const TOPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];
const EVENTS = {
  start: () => "The service started",
  trees_replaced: (event) => `${plural(event.count, "tree")} replaced after a drift`,
  rollback: () => "The model was rolled back",
  pause: () => "Learning was paused",
  resume: () => "Learning resumed",
  reload: () => "The settings were reloaded",
  input_drift: ({ names }) => `Input drift in ${names.length ? list(names) : "the score"}`,
  input_drift_cleared: () => "The input drift cleared",
  wait: ({ names: [cause] }) => `Work waited: ${WAITS[cause] ?? cause}`,
  wait_ended: () => "Work went on again",
};

let latest = null;

const chosenSeconds = () => Number(chosenIn("range"));
export const historyPauseMs = () => (chosenSeconds() && chosenSeconds() <= 3600 ? 2000 : 20_000);

export async function refreshHistory() {
  latest = await getHistory(chosenSeconds());
  showHistory();
}

function showHistory() {
  if (!latest) return;
  const points = latest.points.map((point, n) => ({
    ...point,
    time: Date.parse(point.time),
    drifted: point.trees_replaced > 0,
    afterGap: Date.parse(point.start) - Date.parse(latest.points[n - 1]?.time) > GAP_MS,
  }));
  const events = latest.events.map((event) => ({ ...event, time: Date.parse(event.time) }));
  const now = Math.max(1000 * service.time, points.at(-1)?.time ?? 0);
  const chosen = chosenIn("window");
  for (const figure of FIGURES) {
    const line = points.map((point) => ({ ...point, value: point[chosen][figure.id] }));
    drawChart(byId(figure.id).querySelector(".chart"), line, { ...figure, now });
  }
  showAlertRate(points, events, now);
  showEvents(events);
  const last = points.findLast((point) => point.drifted);
  setText(byId("last-drift"), last ? `the last one ${duration(now - last.time)} ago` : "trees replaced");
}

function showAlertRate(points, events, now) {
  const line = binned(points, now)
    .filter((bin) => bin.transactions || bin.afterGap)
    .map((bin) => ({ ...bin, value: bin.transactions ? bin.alerts / bin.transactions : null }));
  const highest = Math.max(0, ...line.map((point) => point.value));
  drawChart(byId("alert-rate"), line, {
    name: "Alert rate",
    format: rarePercent,
    tick: rarePercent,
    top: TOPS.find((top) => top >= highest),
    events: events.filter((event) => event.kind !== "trees_replaced"),
    now,
  });
  const total = (name) => points.reduce((sum, point) => sum + point[name], 0);
  const [alerts, transactions] = [total("alerts"), total("transactions")];
  const share = `${rarePercent(alerts / transactions)}: ${count(alerts)} of ${count(transactions)}`;
  setText(byId("alert-share"), transactions ? `${share} transactions` : "No transactions");
}

function binned(points, now) {
  // A power of two, so that the bins don't move at each refresh.
  const width = 2 ** Math.ceil(Math.log2(Math.max((now - points[0]?.time) / RATE_BINS, 1)));
  const bins = [];
  for (const { time, alerts, transactions, afterGap } of points) {
    const bin = bins.at(-1);
    if (bin && !afterGap && Math.floor(bin.time / width) === Math.floor(time / width)) {
      bin.time = time;
      bin.alerts += alerts;
      bin.transactions += transactions;
    } else {
      bins.push({ time, alerts, transactions, afterGap });
    }
  }
  return bins;
}

function showEvents(events) {
  const items = events.toReversed().map((event) => {
    const words = EVENTS[event.kind]?.(event) ?? event.kind;
    return html("li", {}, html("span", {}, words), html("time", { class: "quiet" }, moment(event.time)));
  });
  const nothing = html("li", { class: "quiet" }, "Nothing happened in this period.");
  setChildren(byId("events"), items.length ? items : [nothing]);
}

byId("window").addEventListener("change", showHistory);
