// The form that scores a transaction.

import { score } from "./api.js";
import { byId, setText } from "./dom.js";
import { fieldsOf } from "./fields.js";
import { askForKey } from "./key.js";
import { describeFailure, describeScore } from "./result.js";

const FILTER_FROM_FIELDS = 20;

const form = byId("score-form");
const filter = byId("filter");
const result = byId("result");
let fields = [];
let latestRequest = null;

export const hasForm = () => fields.length > 0;

export function buildForm(openApi) {
  fields = fieldsOf(openApi);
  byId("fields").replaceChildren(...fields.map((field) => field.element));
  filter.hidden = fields.length < FILTER_FROM_FIELDS;
  form.hidden = false;
  countFilled();
}

filter.addEventListener("input", applyFilter);
form.addEventListener("input", countFilled);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
byId("clear").addEventListener("click", () => {
  form.reset();
  forgetResult();
  countFilled();
});

async function submit() {
  forgetResult();
  const entries = fields.filter((field) => field.isFilled).map(({ name, value }) => [name, value]);
  const request = (latestRequest = score(Object.fromEntries(entries)));
  try {
    const reply = await request;
    if (request === latestRequest) show(describeScore(reply));
  } catch (failure) {
    if (request !== latestRequest) return;
    show(describeFailure(failure));
    if (failure.status === 401) askForKey();
    else pointAt(failure.faults?.[0]?.loc?.[1]);
  }
}

function show(parts) {
  result.replaceChildren(...parts);
  result.scrollIntoView({ block: "nearest" });
}

function forgetResult() {
  latestRequest = null;
  result.replaceChildren();
  for (const { input } of fields) input.removeAttribute("aria-invalid");
}

function pointAt(name) {
  const field = fields.find((each) => each.name === name);
  if (!field) return;
  if (field.element.hidden) {
    filter.value = "";
    applyFilter();
  }
  field.input.setAttribute("aria-invalid", true);
  field.input.focus();
}

function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const { name, element } of fields) element.hidden = !name.toLowerCase().includes(wanted);
  byId("no-match").hidden = fields.some((field) => !field.element.hidden);
}

function countFilled() {
  const filled = fields.filter((field) => field.isFilled).length;
  setText(byId("filled"), `${filled} of ${fields.length} fields filled`);
}
