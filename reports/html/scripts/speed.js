// Each benchmark on each backend, against a baseline that the reader picks.

const BENCHMARKS_A_PAGE = 15;
const rate = (amount, bench, unit) => (amount ? amount / bench.seconds / unit : null);
const METRICS = new Map([
  [
    "time",
    { unit: "µs", of: (bench) => bench.seconds * 1e6, text: (value) => duration(value / 1e6) },
  ],
  ["GB/s", { unit: "GB/s", of: (bench) => rate(bench.bytes, bench, 1e9) }],
  ["TFLOP/s", { unit: "TFLOP/s", of: (bench) => rate(bench.flops, bench, 1e12) }],
  ["roofline", { unit: "% of the limit", of: (bench) => bench.roofline && 100 * bench.roofline }],
]);

const chosenMetric = () => chosenAmong("metric", [...METRICS.keys()]);

function metricText(name, bench) {
  const { unit, of, text = (value) => `${digits(value)} ${unit}` } = METRICS.get(name);
  return of(bench) === null ? null : text(of(bench));
}

const benchHover = (row) =>
  hoverText(
    row.bench.name,
    row.case,
    row.column.label,
    [...METRICS.keys()]
      .map((name) => metricText(name, row.bench))
      .filter(Boolean)
      .join(", "),
  );

function drawSpeed({ ofOp, timed }) {
  if (!timed.length)
    return fill(byId("speed-view"), emptyNote("No timed benchmark matches the filters."));
  const columns = columnsOf(ofOp.filter((row) => row.bench));
  const busiest = [...groupBy(timed, (row) => row.column.label)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  const labels = columns.map((column) => column.label);
  const baseline = columns[labels.indexOf(chosenAmong("baseline", labels, busiest[0][0]))];
  const benchmarks = [
    ...groupBy(
      ofOp.filter((row) => row.bench),
      (row) => `${row.op.name} ${row.case}`,
    ).values(),
  ]
    .sort(
      ([a], [b]) =>
        byText(a.op.name, b.op.name) ||
        byText(a.bench.name, b.bench.name) ||
        byText(a.case, b.case),
    )
    .map((rows) => new Map(rows.map((row) => [row.column, row])));
  const secondsOn = (benchmark, column) => benchmark.get(column)?.bench.seconds;
  const speedup = (benchmark, column) =>
    secondsOn(benchmark, baseline) / secondsOn(benchmark, column);

  const heading = (column) => {
    const logs = benchmarks.map((one) => Math.log(speedup(one, column))).filter(Number.isFinite);
    const mean = Math.exp(logs.reduce((sum, log) => sum + log, 0) / logs.length);
    const summary = logs.length > 0 && `${digits(mean)}× over ${counted(logs.length, "case")}`;
    return [column.label, el("small", {}, column === baseline ? "baseline" : summary)];
  };
  const line = (benchmark) => {
    const [first] = benchmark.values();
    const times = columns.map((column) => secondsOn(benchmark, column)).filter(Boolean);
    return el(
      "tr",
      {},
      el(
        "th.wide",
        { scope: "row" },
        first.bench.name ?? first.op.name,
        el("small", {}, first.case),
      ),
      columns.map((column) =>
        speedCell(benchmark.get(column), times, column !== baseline && speedup(benchmark, column)),
      ),
    );
  };
  const grid = table("matrix", "Speed by backend", ["benchmark", ...columns.map(heading)], []);
  fill(
    byId("speed-view"),
    el(
      "div.controls",
      {},
      menu("show", "metric", [...METRICS.keys()], chosenMetric()),
      menu("baseline", "baseline", labels, baseline.label),
    ),
    hint(
      "2× is twice as fast as the baseline, and a column's figure is the geometric mean. " +
        "A longer bar is faster; ★ is the fastest.",
    ),
    grid,
    paged(grid.querySelector("tbody"), benchmarks, BENCHMARKS_A_PAGE, line),
  );
}

function speedCell(row, rivals, speedup) {
  if (!row) return nothingCell();
  const status = el(`span.mark.${row.outcome}`, { title: row.detail.reason }, row.status);
  if (!row.bench.seconds) return el("td", {}, status);
  const share = smallest(rivals) / row.bench.seconds;
  const text = metricText(chosenMetric(), row.bench) ?? "–";
  return el(
    "td",
    { title: row.bench.method },
    el(
      "span.figures",
      {},
      share === 1 && rivals.length > 1 ? el("b", {}, `★ ${text}`) : text,
      Number.isFinite(speedup) && el("span.hint", {}, `${digits(speedup)}×`),
    ),
    gauge(share),
    row.outcome !== "pass" && status,
  );
}
