// Brings the op by backend grid, which is in the HTML already, in line with the filters.

function drawGrid({ ofAxes }) {
  const byOp = groupBy(ofAxes, (row) => row.op);
  data.ops.forEach((op, place) => {
    const line = byId("grid").tBodies[0].rows[place];
    line.hidden = !byOp.has(op);
    const byColumn = groupBy(byOp.get(op) ?? [], (row) => row.column);
    for (const column of data.columns) {
      const cell = line.cells[column.index + 1].querySelector("a");
      if (cell) updateCell(cell, op, column, byColumn.get(column) ?? []);
    }
  });
}

function updateCell(cell, op, column, rows) {
  const byOutcome = groupBy(rows, (row) => row.outcome);
  for (const outcome of OUTCOMES) {
    const count = byOutcome.get(outcome)?.length ?? 0;
    const [mark, share] = cell.querySelectorAll(`.${outcome}`);
    mark.hidden = share.hidden = count === 0;
    mark.firstChild.textContent = thousands(count);
    share.style.flexGrow = count;
  }
  cell.hidden = rows.length === 0;
  cell.href = addressWith({ op: op.name, backend: column.label, finding: "" }, "cases");
  cell.ariaCurrent = chosen("op") === op.name && chosen("backend") === column.label;
}
