// The bar of filters that the sections below it share.

const MOST_FILTER_VALUES = 2000;
const TYPING_PAUSE_MS = 250;
const STATUS_OPTIONS = [
  ["fail", "failed"],
  "crash",
  "timeout",
  "known",
  ["pass", "passed"],
  "unsupported",
];

function drawFilters() {
  const ops = data.ops.filter((op) => !chosen("op") || op.name === chosen("op"));
  const axes = distinct(ops.flatMap((op) => [...op.axes.keys()])).sort();
  const axis = chosenAmong("by", axes, axes.includes("dtype") ? "dtype" : axes[0]);
  const values = distinct(ops.flatMap((op) => distinct(op.axes.get(axis) ?? [])))
    .filter((value) => value != null)
    .slice(0, MOST_FILTER_VALUES)
    .sort(byValue);
  const filter = (name, options) =>
    menu(name, name, [["", "all"], ...options], chosen(name), (to) =>
      choose({ [name]: to, finding: "" }),
    );
  const chip = (text, changes) =>
    el(
      "button.chip",
      { type: "button", "aria-label": `Remove ${text}`, click: () => choose(changes) },
      `${text} ✕`,
    );
  const key = AXIS_PREFIX + axis;
  const clear = Object.fromEntries([...state.choices.keys()].map((name) => [name, ""]));

  fill(
    byId("filter-menus"),
    filter(
      "op",
      data.ops.map((op) => op.name),
    ),
    filter(
      "backend",
      data.columns.map((column) => column.label),
    ),
    filter("status", STATUS_OPTIONS),
    axis != null && [
      menu("axis", "by", axes, axis),
      menu("is", "value", [["", "any"], ...values], chosen(key), (to) => choose({ [key]: to })),
    ],
  );
  if (document.activeElement !== byId("search")) byId("search").value = chosen("text");
  fill(
    byId("filter-chips"),
    chosenAxes().map(([name, value]) => chip(`${name} = ${value}`, { [AXIS_PREFIX + name]: "" })),
    chosen("finding") !== "" && chip(`finding ${chosen("finding")}`, { finding: "" }),
    state.choices.size > 0 && el("button", { type: "button", click: () => choose(clear) }, "Reset"),
  );
}

let typingPause;

function searchSoon({ target }) {
  clearTimeout(typingPause);
  const text = target.value;
  typingPause = setTimeout(() => choose({ text }), TYPING_PAUSE_MS);
}
