// Each benchmark's arithmetic rate against its intensity, under one device's measured ceilings.

const MOST_ROOFLINE_POINTS = 1000; // for each backend
const MOST_ROOFS = 4;

const intensity = (row) => row.bench.flops / row.bench.bytes;
const teraflops = (row) => METRICS.get("TFLOP/s").of(row.bench);

function drawRoofline({ timed }) {
  const usable = timed.filter((row) => row.bench.flops > 0 && row.bench.bytes > 0);
  const byDevice = groupBy(usable, (row) => row.column.device || row.column.label);
  if (!byDevice.size) return fill(byId("roofline-view"));
  const devices = [...byDevice.keys()].sort(
    (a, b) => byDevice.get(b).length - byDevice.get(a).length,
  );
  const device = chosenAmong("device", devices);
  const rows = byDevice.get(device);
  const byColumn = groupBy(rows, (row) => row.column);
  const traces = columnsOf(rows).map((column) => {
    const points = byColumn.get(column).slice(0, MOST_ROOFLINE_POINTS);
    return columnTrace(column, {
      mode: "markers",
      x: points.map(intensity),
      y: points.map(teraflops),
      hovertext: points.map(benchHover),
    });
  });
  const ceilings = roofs(rows);
  const all = [...ceilings, ...traces];
  const isCut = [...byColumn.values()].some((points) => points.length > MOST_ROOFLINE_POINTS);
  fill(
    byId("roofline-view"),
    el("h3", {}, "Roofline"),
    devices.length > 1 && el("div.controls", {}, menu("device", "device", devices, device)),
    chart(device, all, {
      height: 420,
      x: logAxis(
        "operations for each byte moved",
        all.flatMap((trace) => trace.x),
      ),
      y: logAxis(
        "TFLOP/s",
        all.flatMap((trace) => trace.y),
      ),
    }),
    hint(
      ceilings.length
        ? "The lines are the ceilings measured in the same run: bandwidth on the slope, arithmetic on the flat."
        : "No ceilings were measured for this device.",
      isCut && ` Only ${thousands(MOST_ROOFLINE_POINTS)} points of each backend are drawn.`,
    ),
  );
}

function roofs(rows) {
  const bandwidth = largest(rows.map((row) => row.bench.peakBytes ?? 0));
  if (bandwidth <= 0) return [];
  const peaks = distinct(rows.map((row) => row.bench.peakFlops)).filter((peak) => peak > 0);
  // Each backend measures the ceilings for itself, so peaks a little apart are one unit's.
  const units = peaks
    .sort((a, b) => b - a)
    .filter((peak, at) => !at || peak < 0.85 * peaks[at - 1]);
  const [left, right] = [smallest(rows.map(intensity)) / 2, largest(rows.map(intensity)) * 2];
  return (units.length ? units.slice(0, MOST_ROOFS) : [Infinity]).map((peak, at) => {
    const ridge = Math.min(Math.max(peak / bandwidth, left), right);
    const x = [left, ridge, right];
    const limits = [
      `${digits(bandwidth / 1e9)} GB/s`,
      peak < Infinity && `${digits(peak / 1e12)} TFLOP/s`,
    ];
    return {
      name: limits.filter(Boolean).join(", "),
      mode: "lines",
      hoverinfo: "skip",
      line: {
        color: themeColour("soft"),
        width: 1.5,
        dash: ["solid", "dash", "dot", "dashdot"][at],
      },
      x,
      y: x.map((value) => Math.min(value * bandwidth, peak) / 1e12),
    };
  });
}
