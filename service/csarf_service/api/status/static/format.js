// Figures as text. The service sends null for one that isn't defined, which is not zero.

function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value === null ? "undefined" : format.format(value));
}

const decimals = (n) => ({ minimumFractionDigits: n, maximumFractionDigits: n });

export const count = formatter(decimals(0));
export const fraction = formatter(decimals(3));
export const percent = formatter({ style: "percent", ...decimals(1) });
export const rarePercent = formatter({ style: "percent", maximumSignificantDigits: 2 });
export const signed = formatter({ signDisplay: "exceptZero", ...decimals(2) });
export const rate = formatter({ maximumSignificantDigits: 2 });
export const amount = formatter(decimals(2));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const list = (names) => new Intl.ListFormat("en").format(names);

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const moment = (time) => MOMENT.format(new Date(time));

/** A feature's value. Whole numbers may be codes, so they keep every digit. */
export function plain(value, digits = 15) {
  if (value === null) return "missing";
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return String(isFraction ? Number(value.toPrecision(digits)) : value);
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 120) return `${minutes} min`;
  const hours = Math.round(minutes / 60);
  return hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
}
