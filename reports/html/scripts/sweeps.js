// Benchmarks that differ along one axis, such as N or the KV length, as curves.

const SWEEPS_A_PAGE = 4;
const LONGEST_TICK = 14;

const sweepValue = (row) => axisOf(row, row.bench.sweep);
const sweepTitle = (row) =>
  [row.op.name, row.bench.name, axisOf(row, "dtype")].filter(Boolean).join(" · ");

function drawSweeps({ timed }) {
  const metric = METRICS.get(chosenMetric());
  const swept = timed.filter((row) => sweepValue(row) != null && metric.of(row.bench));
  const sweeps = [...groupBy(swept, (row) => `${sweepTitle(row)} ${row.bench.sweep}`).values()]
    .flatMap(withOnePointAValue)
    .filter((rows) => distinct(rows.map(sweepValue)).length > 1)
    .sort(([a], [b]) => byText(sweepTitle(a), sweepTitle(b)));
  const charts = el("div.charts");
  fill(
    byId("sweeps-view"),
    sweeps.length > 0 && [
      el("h3", {}, "Sweeps"),
      charts,
      paged(charts, sweeps, SWEEPS_A_PAGE, (rows) => sweepChart(rows, metric)),
    ],
  );
}

/** Other axes may move with the swept one. They split a sweep only if its points would collide. */
function withOnePointAValue(rows) {
  const points = distinct(rows.map((row) => `${row.column.index} ${sweepValue(row)}`));
  if (points.length === rows.length) return [rows];
  const others = (row) => String(axesOf(row).filter(([name]) => name !== row.bench.sweep));
  return [...groupBy(rows, others).values()];
}

function sweepChart(rows, metric) {
  const values = distinct(rows.map(sweepValue)).sort(byValue);
  const numbers = values.map(Number);
  const isNumeric = numbers.every(Number.isFinite);
  const position = (value) => (isNumeric ? Number(value) : values.indexOf(value));
  const byColumn = groupBy(rows, (row) => row.column);
  const traces = columnsOf(rows).map((column) => {
    const points = byColumn.get(column).sort((a, b) => byValue(sweepValue(a), sweepValue(b)));
    return columnTrace(column, {
      mode: "lines+markers",
      x: points.map((row) => position(sweepValue(row))),
      y: points.map((row) => metric.of(row.bench)),
      hovertext: points.map(benchHover),
    });
  });
  const heights = traces.flatMap((trace) => trace.y);
  const isWide = (all) => smallest(all) > 0 && largest(all) > 20 * smallest(all);
  return chart(sweepTitle(rows[0]), traces, {
    x: {
      title: rows[0].bench.sweep,
      type: isWide(numbers) ? "log" : "linear",
      tickvals: values.map(position),
      ticktext: values.map((value) => plain(value.slice(0, LONGEST_TICK))),
    },
    y: isWide(heights)
      ? logAxis(metric.unit, heights)
      : { title: metric.unit, rangemode: "tozero" },
  });
}
