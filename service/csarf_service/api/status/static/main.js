// Starts each part of the page, and says whether what it shows is current.

import { getDrift, getModel, getOpenApi, getQuality, getRules, getService } from "./api.js";
import { showChallenger } from "./challenger.js";
import { byId, setNote, setText } from "./dom.js";
import { showModel, showQuality } from "./figures.js";
import { buildForm, hasForm } from "./form.js";
import { count, moment } from "./format.js";
import { historyPauseMs, refreshHistory } from "./history.js";
import { showInputs } from "./inputs.js";
import { Poller } from "./poller.js";
import { refreshQueue } from "./queue.js";
import { showRules } from "./rules.js";
import "./search.js";
import { service } from "./service.js";
import "./shortcuts.js";
import { followVerdicts } from "./verdicts.js";
import { WAITS } from "./waits.js";

const FAR_BEHIND = 20_000; // records
const STATES = {
  live: "Live",
  warming: "Warming up",
  waiting: "No model yet",
  locked: "Key needed",
  behind: "Catching up",
  stale: "Stale",
  down: "Not connected",
};
const FOR_USERS = "This part needs an API key or an admin key.";
const FOR_ANALYSTS = "Alerts and lookups need an analyst key or an admin key.";

let model = null;
const parts = [];
const status = new Poller(refreshService, () => 1000, showState);
const figures = part("quality", FOR_USERS, refreshFigures, () => 1000);
const history = part("history", FOR_USERS, refreshHistory, historyPauseMs);
const inputs = part("inputs", FOR_USERS, async () => showInputs(await getDrift()), () => 3000);
const rules = part("rules", FOR_USERS, async () => showRules(await getRules()), () => 3000);
const queue = part("review", FOR_ANALYSTS, refreshQueue, () => 2000);

/** A section that says why, when it can't be filled. */
function part(id, forbidden, refresh, pauseMs) {
  const poller = new Poller(refresh, pauseMs, (failure) => {
    const isForbidden = failure?.status === 403;
    byId(id).classList.toggle("forbidden", isForbidden);
    byId(id).classList.toggle("failing", Boolean(failure));
    setText(byId(`${id}-note`), isForbidden ? forbidden : "");
    showState();
  });
  parts.push(poller);
  return poller;
}

async function refreshService() {
  const latest = await getService();
  // It has restarted with a config that gives the page other parts.
  if (hasForm() && !latest.labels !== !service.labels) return location.reload();
  Object.assign(service, latest);
  if (hasForm()) return;
  buildForm(await getOpenApi());
  document.body.classList.toggle("scorer", service.is_scorer);
  document.body.classList.toggle("no-labels", !service.labels);
  byId("scorer").hidden = !service.is_scorer;
  const ofLearner = [history, inputs, rules, ...(service.labels ? [queue] : [])];
  for (const poller of [figures, ...(service.is_scorer ? [] : ofLearner)]) poller.run();
  if (service.labels && !service.is_scorer) followVerdicts();
}

async function refreshFigures() {
  if (!service.is_scorer) {
    const quality = await getQuality();
    showQuality(quality);
    showChallenger(quality);
  }
  model = await getModel();
  showModel(model);
}

function showState() {
  const [state, trouble = ""] = currentState();
  document.body.dataset.state = state;
  if (state) setText(byId("state"), STATES[state]);
  setNote(byId("trouble"), trouble);
  byId("no-model").hidden = state !== "waiting";
}

/** The first that applies. It is empty until a part has had its answer. */
function currentState() {
  if (status.failure) return down(status);
  if (parts.some(({ failure }) => failure?.status === 401)) return ["locked"];
  if (service.is_stale) {
    const since = moment(1000 * (service.time - service.silent_seconds));
    return ["stale", `The worker has been silent since ${since}, so this page is out of date.`];
  }
  if (service.is_scorer && figures.failure?.status === 503 && !model) return ["waiting"];
  const failed = parts.find(({ failure }) => failure && failure.status !== 403);
  if (failed) return down(failed);
  if (service.wait) {
    const why = WAITS[service.wait] ?? service.wait;
    return ["stale", `The work on Kafka waits, because ${why}. This page may be out of date.`];
  }
  if (!parts.some(({ lastSuccess }) => lastSuccess) && !figures.failure) return [""];
  if (service.lag >= FAR_BEHIND) {
    const behind = `The service is over ${count(FAR_BEHIND)} records behind Kafka`;
    return ["behind", `${behind}, so the newest transactions and verdicts don't show yet.`];
  }
  return [model?.warming_up ? "warming" : "live"];
}

function down({ failure, lastSuccess }) {
  const age = lastSuccess ? ` What you see is from ${moment(lastSuccess)}.` : "";
  return ["down", `${failure.message}${age} This page keeps trying.`];
}

byId("window").addEventListener("change", () => figures.hurry());
byId("range").addEventListener("change", () => history.hurry());
status.run();
