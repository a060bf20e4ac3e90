// Unpacks what payload.py wrote into one row for each result, the worst first.

const OUTCOMES = ["fail", "known", "pass", "unsupported"];

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

const data = JSON.parse(await unpack("data"));

for (const op of data.ops) {
  const asText = (values) => values.map((value) => (value === null ? undefined : String(value)));
  op.axes = new Map(op.axes.map(([name, values]) => [name, asText(values)]));
}
data.series.forEach((series, index) => (series.id = String(index)));
data.columns.forEach((column, index) => (column.index = index));

const allRows = data.ops.flatMap((op) =>
  op.status.map((status, at) => {
    const outcome = OUTCOMES.includes(status) ? status : "fail";
    return {
      op,
      status,
      outcome,
      severity: OUTCOMES.indexOf(outcome),
      index: op.case[at],
      case: op.cases[op.case[at]],
      column: data.columns[op.column[at]],
      ratio: op.ratio[at],
      detail: data.details[op.detail[at]],
      finding: op.finding[at],
      bench: op.bench[at] || null,
    };
  }),
);
allRows.sort((a, b) => a.severity - b.severity || b.ratio - a.ratio);

const axisOf = (row, name) => row.op.axes.get(name)?.[row.index];
const axesOf = (row) =>
  [...row.op.axes.keys()].map((name) => [name, axisOf(row, name)]).filter(([, one]) => one != null);
const isWrong = (row) => row.outcome === "fail" || row.outcome === "known";
const columnsOf = (rows) =>
  distinct(rows.map((row) => row.column)).sort((a, b) => a.index - b.index);
