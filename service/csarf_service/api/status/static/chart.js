// A small line chart of one figure. The SVG is 100 units square, and stretched to fit.

import { html, svg } from "./dom.js";
import { duration } from "./format.js";

const MOST_TALL_MARKS = 12; // more would hide the line

/**
 * `points` are {time, value, drifted, afterGap}, oldest first; a value may be null. `events` are
 * {time}, and `now` is the right edge. Times are in milliseconds.
 */
export function drawChart(container, points, { name, format, tick, top = 1, events = [], now }) {
  const values = points.map((point) => point.value).filter((value) => value !== null);
  const floor = Math.floor(10 * Math.min(0, ...values)) / 10; // only MCC goes below zero
  const span = Math.max(now - (points[0]?.time ?? now), 0);
  const x = (time) => (span ? Math.max(100 - (100 * (now - time)) / span, 0) : 100).toFixed(2);
  const y = (value) => ((100 * (top - value)) / (top - floor)).toFixed(2);
  const marks = (kind, marked) => {
    const from = marked.length > MOST_TALL_MARKS ? 88 : 0;
    return marked.map(({ time }) => svg("path", { class: kind, d: `M${x(time)},100V${from}` }));
  };

  const drifts = points.filter((point) => point.drifted);
  const range = values.length
    ? `from ${format(Math.min(...values))} to ${format(Math.max(...values))}`
    : "undefined";
  const label = `${name} over the last ${duration(span)}: ${range}. Drifts marked: ${drifts.length}.`;

  const shapes = unbrokenRuns(points).flatMap((run) => {
    const [left, right] = [x(run[0].time), x(run.at(-1).time)];
    const corners = run.map((point) => `${x(point.time)},${y(point.value)}`).join(" ");
    return [
      svg("path", { class: "area", d: `M${left},${y(0)} L${corners} L${right},${y(0)}Z` }),
      svg("path", { class: "line", d: `M${corners} h0` }), // h0 makes a lone point a dot
    ];
  });
  container.replaceChildren(
    axis("y-axis", tick(top), tick(floor)),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("path", { class: "grid", d: "M0,0H100 M0,50H100 M0,100H100" }),
      ...marks("drift", drifts),
      ...marks("event", events),
      ...shapes,
    ),
    axis("x-axis", `${duration(span)} ago`, "now"),
  );
}

function axis(kind, ...labels) {
  const ends = labels.map((label) => html("span", {}, label));
  return html("div", { class: kind, "aria-hidden": true }, ...ends);
}

function unbrokenRuns(points) {
  const runs = [[]];
  for (const point of points) {
    if (point.afterGap || point.value === null) runs.push([]);
    if (point.value !== null) runs.at(-1).push(point);
  }
  return runs.filter((run) => run.length);
}
