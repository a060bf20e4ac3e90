// Error over bound for each backend, side by side: by op, or by dtype once an op is chosen.

function drawAccuracy({ ofOp }) {
  const measured = ofOp.filter((row) => row.ratio !== null);
  if (!measured.length) return fill(byId("accuracy-view"), emptyNote("No error was measured."));
  const op = chosen("op");
  const columns = columnsOf(measured);
  const groups = groupBy(measured, (row) => (op ? (axisOf(row, "dtype") ?? op) : row.op.name));
  const lines = [...groups.keys()].sort().map((name) => {
    const byColumn = groupBy(groups.get(name), (row) => row.column);
    return el(
      "tr",
      {},
      el(
        "th",
        { scope: "row" },
        op ? name : el("a", { href: addressWith({ op: name, finding: "" }, "accuracy") }, name),
      ),
      columns.map((one) => (byColumn.has(one) ? accuracyCell(byColumn.get(one)) : nothingCell())),
    );
  });
  const headings = [op ? "dtype" : "op", ...columns.map((column) => column.label)];
  fill(byId("accuracy-view"), table("matrix", "Error over bound", headings, lines));
}

function accuracyCell(rows) {
  // Rows of one outcome come with the largest ratio first.
  const ratios = rows.filter((row) => row.outcome === "pass").map((row) => row.ratio);
  const [worst, median] = [ratios[0], ratios[ratios.length >> 1]];
  const over = rows.filter((row) => isWrong(row) && row.ratio >= 1);
  const declared = distinct(rows.map((row) => row.detail.precision).filter(Boolean));
  return el(
    "td",
    {},
    ratios.length > 0 && [
      el(
        "span.figures",
        {},
        el("span", { title: "median" }, digits(median, 2)),
        el("span.hint", {}, `worst ${digits(worst, 2)}`),
      ),
      gauge(median, worst),
    ],
    over.length > 0 &&
      el(`small.mark.${over[0].outcome}`, {}, `${thousands(over.length)} over the bound`),
    declared.length > 0 && el("small", {}, declared.join("; ")),
  );
}
