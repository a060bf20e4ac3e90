// Failures, or error over bound, for each pair of values of two axes.

const MOST_MAP_VALUES = 48;
const BACKEND_AXIS = "(backend)";
const ALL_BACKENDS = "(all)";

const mapValue = (row, axis) => (axis === BACKEND_AXIS ? row.column.label : axisOf(row, axis));
const mapFilter = (axis) => (axis === BACKEND_AXIS ? "backend" : AXIS_PREFIX + axis);

function drawMap({ ofBackend }) {
  const ran = groupBy(
    ofBackend.filter((row) => row.outcome !== "unsupported"),
    (row) => row.op.name,
  );
  if (!ran.size) return fill(byId("map-view"), emptyNote("No case that ran matches the filters."));
  // Rows come worst first, so the first op is one with a failure, if any has.
  const op = chosenAmong("map", [...ran.keys()]);
  const backends = groupBy(ran.get(op), (row) => row.column.label);
  const [worst] = ran.get(op);
  const backend = chosenAmong(
    "on",
    [...backends.keys(), ALL_BACKENDS],
    isWrong(worst) ? worst.column.label : ALL_BACKENDS,
  );
  const rows = backends.get(backend) ?? ran.get(op);
  const scope = {
    op,
    backend: backends.has(backend) ? backend : chosen("backend"),
    status: "",
    finding: "",
  };
  const axes = [...worst.op.axes.keys(), BACKEND_AXIS];
  const [first, second = first] = mostTelling(rows, axes);
  const [across, down] = [chosenAmong("x", axes, first), chosenAmong("y", axes, second)];
  const shading = chosenAmong(
    "shade",
    ["failures", "error"],
    rows.some(isWrong) ? "failures" : "error",
  );
  const [xs, ys] = [mapValues(rows, across), mapValues(rows, down)];
  const byLine = groupBy(rows, (row) => mapValue(row, down));

  const lines = ys.shown.map((y) => {
    const cells = groupBy(byLine.get(y), (row) => mapValue(row, across));
    const address = (x) =>
      addressWith({ ...scope, [mapFilter(across)]: x, [mapFilter(down)]: y }, "cases");
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, y),
      xs.shown.map((x) =>
        cells.has(x) ? mapCell(cells.get(x), shading, address(x)) : nothingCell(),
      ),
    );
  });
  const hidden = xs.hidden + ys.hidden;
  fill(
    byId("map-view"),
    el(
      "div.controls",
      {},
      menu("op", "map", [...ran.keys()].sort(), op),
      menu("on", "on", [ALL_BACKENDS, ...[...backends.keys()].sort()], backend),
      menu("across", "x", axes, across),
      menu("down", "y", axes, down),
      menu("shade by", "shade", ["failures", ["error", "worst error over bound"]], shading),
    ),
    table("heat", "Heat map", [el("small", {}, `${down} ↓ ${across} →`), ...xs.shown], lines),
    hint(
      shading === "failures"
        ? "Cases that fail, of those that ran"
        : "The worst error over its bound",
      ". A cell opens its cases.",
      hidden > 0 && ` ${counted(hidden, "value")} did not fit; those with failures come first.`,
    ),
  );
}

function mapValues(rows, axis) {
  const values = distinct(rows.map((row) => mapValue(row, axis))).filter((value) => value != null);
  const shown = values.slice(0, MOST_MAP_VALUES).sort(byValue);
  return { shown, hidden: values.length - shown.length };
}

function mapCell(rows, shading, href) {
  const [{ outcome }] = rows;
  const wrong = rows.filter(isWrong).length;
  const worst = largest(rows.map((row) => row.ratio ?? -Infinity));
  const sign = { fail: "✕ ", known: "▲ ", pass: "" }[outcome];
  let text = wrong ? `${wrong}/${rows.length}` : `✓ ${rows.length}`;
  let share = wrong ? 18 + (37 * wrong) / rows.length : 8;
  if (shading === "error" && worst >= 0) {
    text = errorRatio(worst);
    share = wrong ? 55 : 5 + 40 * Math.min(worst, 1);
  }
  const title = `${wrong} of ${counted(rows.length, "case")} fail`;
  return el("td", {}, el(`a.${outcome}`, { href, title, style: `--share:${share}%` }, sign, text));
}

/** The axes that vary, first those whose values differ most in how often they fail. */
function mostTelling(rows, axes) {
  const rate = rows.filter(isWrong).length / rows.length;
  const scored = axes.map((axis) => {
    const groups = [...groupBy(rows, (row) => mapValue(row, axis)).values()];
    // Chi-squared less its expected value, so that an axis does not win by having many values.
    const excess = (group) =>
      (group.filter(isWrong).length - rate * group.length) ** 2 / group.length;
    const score = groups.reduce((sum, group) => sum + excess(group) - rate * (1 - rate), 0);
    return { axis, score, size: groups.length };
  });
  const varying = scored
    .filter(({ size }) => size > 1)
    .sort((a, b) => b.score - a.score || b.size - a.size);
  const best = (varying.length ? varying : scored).slice(0, 2);
  return best.sort((a, b) => b.size - a.size).map(({ axis }) => axis);
}
