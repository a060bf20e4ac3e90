// Every choice lives in the address, as `#section?name=value&...`, so a link restores the view.

const AXIS_PREFIX = "axis.";

function parseAddress(address) {
  const [section, ...query] = address.replace(/^#/, "").split("?");
  return { section, choices: new URLSearchParams(query.join("?")) };
}

let state = parseAddress(location.hash);
const chosen = (name) => state.choices.get(name) ?? "";

/** The address of the present view with `changes` made. An empty value drops a choice. */
function addressWith(changes, section = state.section) {
  const choices = new URLSearchParams(state.choices);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") choices.delete(name);
    else choices.set(name, value);
  }
  return `#${section}?${choices}`;
}

function choose(changes) {
  history.pushState(null, "", addressWith(changes));
  dispatchEvent(new Event("choice"));
}

/** The chosen value of `name` if it is among `values`, and otherwise `fallback`. */
const chosenAmong = (name, values, fallback = values[0]) =>
  values.includes(chosen(name)) ? chosen(name) : fallback;

/** A labelled menu of `options`, which are values or [value, text] pairs. */
function menu(label, name, options, value, change = (to) => choose({ [name]: to })) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return el(
    "label",
    {},
    label,
    el(
      "select",
      { id: `choice-${name}`, change: (event) => change(event.target.value) },
      items.map(([one, text]) => el("option", { value: one, selected: one === value }, text)),
    ),
  );
}

const chosenAxes = () =>
  [...state.choices]
    .filter(([name]) => name.startsWith(AXIS_PREFIX))
    .map(([name, value]) => [name.slice(AXIS_PREFIX.length), value]);

/** The rows that the filters keep. Each view takes the narrowest list that it can still use. */
function select() {
  const [axes, text] = [chosenAxes(), chosen("text")];
  const narrow = (rows, name, matches) => {
    const value = chosen(name);
    return value ? rows.filter((row) => matches(row, value)) : rows;
  };
  const ofAxes = allRows.filter(
    (row) => row.case.includes(text) && axes.every(([name, value]) => axisOf(row, name) === value),
  );
  const ofOp = narrow(ofAxes, "op", (row, name) => row.op.name === name);
  const ofBackend = narrow(ofOp, "backend", (row, label) => row.column.label === label);
  const ofStatus = narrow(ofBackend, "status", (row, one) =>
    [row.status, row.outcome].includes(one),
  );
  const listed = narrow(ofStatus, "finding", (row, number) => row.finding === Number(number));
  return { ofAxes, ofOp, ofBackend, listed, timed: ofOp.filter((row) => row.bench?.seconds) };
}
