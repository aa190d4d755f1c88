// Builds elements. Text only ever becomes a text node, so no name from the data is read as markup.

const byId = (id) => document.getElementById(id);
const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** el("td.number.key", { title: "…", onclick() {} }, …children). The attributes are optional. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of present(children)) element.append(child);
  return element;
}

/** A sentence in which `this` is code. */
const CODE_SPAN = /(?<![^\s(])`([^`]+)`(?![^\s.,;:)])/g;
const withCode = (text) => text.split(CODE_SPAN).map((part, at) => (at % 2 ? el("code", part) : part));

const emptyCard = (text) => el("p.card.empty", withCode(text));

function chips(...items) {
  const shown = present(items);
  return shown.length > 0 && [" ", el("span.chips", shown)];
}

/** Figures under their names, from [name, value, remark]. */
function facts(...entries) {
  const fact = ([name, value, remark]) => el("div", el("dt", name), el("dd", value, remark && el("small", remark)));
  return el("dl.facts", entries.filter(Boolean).map(fact));
}

/** Terms beside their meanings, from [term, meaning]. */
const glossary = (entries) =>
  el(
    "dl.glossary",
    entries.map(([term, meaning]) => [el("dt", term), el("dd", meaning)]),
  );
