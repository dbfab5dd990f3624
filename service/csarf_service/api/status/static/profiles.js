// The features of entities' profiles, such as card_count_1h, as sentences.

import { amount, count, duration, list, rarePercent, rate } from "./format.js";
import { service } from "./service.js";

const DAY_SECONDS = 86400;
const SPANS = { "1h": "hour", "1d": "day", "7d": "7 days", "30d": "30 days" };
const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const PAYEE = /^(merchant|terminal|shop|store|seller|payee)[^+]*$/i;

const about = (value) => (Math.abs(value) < 10 ? rate(Number(value.toFixed(2))) : count(value));
const counted = (value, noun) => `${about(value)} ${noun}${about(value) === "1" ? "" : "s"}`;
const times = (value) => (about(value) === "1" ? "close to" : `${about(value)} times`);
const seconds = (value) => (value < 10 ? `${rate(value)} s` : duration(1000 * value));
const days = (value) => seconds(Math.abs(value) * DAY_SECONDS);
const forSpans = (name, words) =>
  Object.entries(SPANS).map(([span, length]) => [
    `${name}_${span}`,
    (value, it, made) => words(value, it, `the last ${length}`, made),
  ]);

// Each takes the value, and the entity as "this card".
const OF_AN_ENTITY = [
  ...forSpans("count", (n, it, span, made) => `${it} ${made} ${counted(n, "payment")} in ${span}`),
  ...forSpans("amount_ratio", (x, it, span) => `the amount is ${times(x)} ${it}'s mean of ${span}`),
  ...forSpans("mean_ratio", (x, it, span) => `${it}'s mean amount of ${span} is ${times(x)} its usual`),
  ...forSpans("frauds", (n, it, span) => `${it} had ${counted(n, "fraud")} reported in ${span}`),
  ...forSpans("fraud_share", (x, it, span) => `${rarePercent(x)} of ${it}'s labels in ${span} were fraud`),
  [
    "amount_zscore",
    (z, it) =>
      `the amount is ${counted(Math.abs(z), "standard deviation")} ${z < 0 ? "below" : "above"} ${it}'s usual`,
  ],
  ["previous_amount", (x, it) => `${it}'s previous amount was ${amount(x)}`],
  ["seconds_since_last", (x, it) => `${it}'s previous payment was ${seconds(x)} earlier`],
  ["seconds_since_first", (x, it) => `${it} was first seen ${seconds(x)} earlier`],
  ["days_since_fraud", (x, it) => `${it}'s latest known fraud was ${days(x)} earlier`],
  ["days_since_fraud_run", (x, it) => `${it}'s run of frauds began ${days(x)} earlier`],
  [
    "days_fraud_after_legit",
    (x, it) =>
      `${it}'s latest fraud was ${days(x)} ${x < 0 ? "before" : "after"} its latest legitimate payment`,
  ],
];
const OF_THE_TIME = new Map([
  ["hour_utc", (hour) => `It was made in hour ${Math.floor(hour)} of the day, in UTC`],
  ["weekday_utc", (day) => `It was made on a ${WEEKDAYS[Math.floor(day)]}, in UTC`],
]);

/** Null if `feature` isn't a profile's, or the service leaves values out of its reasons. */
export function inWords({ feature, value }) {
  // A field of the user's may be named like a profile's feature, and mean something else.
  if (value === undefined || service.features.includes(feature)) return null;
  if (OF_THE_TIME.has(feature)) return value === null ? null : OF_THE_TIME.get(feature)(value);
  const [what, words] = OF_AN_ENTITY.find(([each]) => feature.endsWith(`_${each}`)) ?? [];
  if (!what) return null;
  const prefix = feature.slice(0, -what.length - 1);
  const entity = service.entities.find((each) => each.replaceAll("+", "_") === prefix) ?? prefix;
  const it = entity.includes("+") ? `this pair of ${list(entity.split("+"))}` : `this ${entity}`;
  const sentence =
    value === null
      ? `${it} has ${unknown(what)}`
      : words(value, it, PAYEE.test(entity) ? "took" : "made");
  return sentence[0].toUpperCase() + sentence.slice(1);
}

function unknown(what) {
  if (what === "days_fraud_after_legit") return "no known fraud, or no known legitimate payment";
  if (what.startsWith("fraud_share")) return "no labels yet";
  if (what.includes("fraud")) return "no known fraud";
  return /amount|mean/.test(what) ? "no amounts to compare" : "no known history";
}
