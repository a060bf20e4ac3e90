// Building elements. Text only ever becomes a text node or an attribute, never markup.

const byId = (id) => document.getElementById(id);

/** `el("a.cell", {href}, ...children)`. An attribute or child that is null or false is left out. */
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((one) => one != null && one !== false));
  return node;
}

const hint = (...text) => el("p.hint", {}, text);
const emptyNote = (text) => el("p.empty", {}, text);
const nothingCell = () => el("td.nothing", {}, "–");

function table(kind, label, headings, rows) {
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el(
    "div.scroll",
    { tabindex: 0, role: "region", "aria-label": label },
    el(`table.${kind}`, {}, el("thead", {}, head), el("tbody", {}, rows)),
  );
}

/** A bar filled to `share`, from 0 to 1, and more faintly to `paleShare`. */
function gauge(share, paleShare) {
  const bar = (kind, to) => el(kind, { style: `width:${100 * Math.min(to, 1)}%` });
  return el("span.gauge", {}, paleShare != null && bar("i.pale", paleShare), bar("i", share));
}

/** Puts the first `step` of `items` in `holder`, and returns a button that doubles them. */
function paged(holder, items, step, build) {
  let shown = 0;
  const button = el("button.more", { type: "button", click: extend });
  function extend() {
    holder.append(...items.slice(shown, (shown = 2 * shown || step)).map(build));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${thousands(items.length - shown)} left)`;
  }
  extend();
  return button;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const distinct = (items) => [...new Set(items)];
const largest = (numbers) => numbers.reduce((most, one) => Math.max(most, one), -Infinity);
const smallest = (numbers) => numbers.reduce((least, one) => Math.min(least, one), Infinity);
