// Building elements. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Rewriting the same text would drop a selection, and make a screen reader repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Shows the text, or hides the element if there is none. */
export function setNote(element, text) {
  setText(element, text);
  element.hidden = !text;
}

/** As `replaceChildren`, but the old ones stay if they are the same, for the reasons above. */
export function setChildren(element, children) {
  const old = element.childNodes;
  const isSame = old.length === children.length && children.every((c, n) => c.isEqualNode(old[n]));
  if (!isSame) element.replaceChildren(...children);
}

export const chosenIn = (id) => byId(id).querySelector(":checked").value;
