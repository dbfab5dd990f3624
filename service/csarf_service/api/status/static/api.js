// Calls to the service. URLs are relative, so that the page works under a proxy's prefix.

import { recall, remember } from "./storage.js";

const TIMEOUT_MS = 8000;
const KEY_ITEM = "csarf-api-key";

/** A call that gave no result. `status` is null when nothing answered. */
export class Failure extends Error {
  constructor(message, status = null, faults = []) {
    super(message);
    this.status = status;
    this.faults = faults;
  }
}

let key = recall(KEY_ITEM);

export const hasKey = () => Boolean(key);

export function setKey(value) {
  key = value;
  remember(KEY_ITEM, key);
}

export const getService = () => call("status/service");
export const getOpenApi = () => call("openapi.json");
export const getQuality = () => call("v1/quality");
export const getHistory = (seconds) => call(`v1/quality/history?${query({ seconds })}`);
export const getModel = () => call("v1/model");
export const getDrift = () => call("v1/drift");
export const getRules = () => call("v1/rules");
export const getAlerts = (unlabelled, cursor) =>
  call(`v1/alerts?${query({ unlabelled, limit: 50, cursor })}`);
export const score = (transaction) => call("v1/score?record=false", transaction);
export const sendLabel = (label) => call("v1/labels", [label]);

/** Null if the ledger doesn't have it. */
export async function lookUp(id) {
  try {
    const found = await call(`v1/transactions/${encodeURIComponent(id)}`);
    return found.id === id ? found : null; // a browser reads the id ".." as part of the path
  } catch (failure) {
    if (failure.status === 404) return null;
    throw failure;
  }
}

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

async function call(url, body) {
  const sentKey = key;
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const request = { headers, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (body) {
    headers["Content-Type"] = "application/json";
    Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  }
  const response = await fetch(url, request).catch(({ name }) => {
    const what = name === "TimeoutError" ? "didn't answer in time" : "can't be reached";
    throw new Failure(`The service ${what}.`);
  });
  const reply = await response.json().catch(() => null); // a proxy may answer in HTML
  if (response.ok && reply) return reply;
  // The refusal of an earlier key says nothing of this one.
  if ([401, 403].includes(response.status) && key && key !== sentKey) return call(url, body);
  throw failureOf(response, reply?.detail);
}

function failureOf({ ok, status }, detail) {
  if (Array.isArray(detail)) {
    return new Failure(detail.map((fault) => fault.msg).join(" "), status, detail);
  }
  if (ok) return new Failure("The service's answer can't be read.", status);
  const explanation = typeof detail === "string" ? ` (${detail})` : "";
  return new Failure(`The service answered with status ${status}${explanation}.`, status);
}
