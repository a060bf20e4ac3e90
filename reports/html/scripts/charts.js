// Charts, drawn by Plotly in the page's colours. The library is unpacked when first needed.

// Each backend has its own colour and its own marker, the same in every chart.
const PALETTE = [
  "#2f7ed8",
  "#e07b00",
  "#12a37f",
  "#c95ba5",
  "#8a6fe0",
  "#a88f00",
  "#d9534f",
  "#2aa5c4",
];
const MARKERS = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "star"];
const CHART_OPTIONS = { displayModeBar: false, responsive: true, typesetMath: false };
const LOG_AXIS = { type: "log", exponentformat: "none" };

let chartingLibrary;
const chartsDrawn = new Set();

/** Plotly reads tags and entities in labels, so text from results has to go through this. */
const plain = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const hoverText = (...lines) => lines.filter(Boolean).map(plain).join("<br>");

function themeColour(name) {
  const probe = document.body.appendChild(el("i", { style: `color:var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function columnTrace(column, points) {
  const color = PALETTE[column.index % PALETTE.length];
  const marker = { color, size: 8, symbol: MARKERS[column.index % MARKERS.length] };
  return {
    name: plain(column.label),
    marker,
    line: { color, width: 2 },
    hoverinfo: "text",
    ...points,
  };
}

/** A figure whose chart is drawn once the figure is in the page. */
function chart(caption, traces, { x = {}, y = {}, height = 320, ...rest }) {
  const [ink, soft, rule, card] = ["ink", "soft", "rule", "card"].map(themeColour);
  const axis = ({ title, ...options }) => ({
    title: { text: plain(title ?? ""), standoff: 8 },
    gridcolor: rule,
    linecolor: rule,
    zerolinecolor: soft,
    automargin: true,
    fixedrange: true,
    ...options,
  });
  const layout = {
    height,
    xaxis: axis(x),
    yaxis: axis(y),
    margin: { l: 50, r: 16, t: 8, b: 40 },
    font: { color: soft, family: getComputedStyle(document.body).fontFamily, size: 12 },
    paper_bgcolor: card,
    plot_bgcolor: card,
    hoverlabel: { bgcolor: card, bordercolor: rule, font: { color: ink }, align: "left" },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    showlegend: true,
    dragmode: false,
    ...rest,
  };
  const holder = el("div", { style: `height:${height}px` });
  chartingLibrary ??= unpack("charting").then((source) =>
    document.head.append(el("script", {}, source)),
  );
  chartingLibrary.then(() => {
    if (!holder.isConnected) return;
    chartsDrawn.add(holder);
    Plotly.newPlot(holder, traces, layout, CHART_OPTIONS);
  });
  return el("figure.chart", {}, el("figcaption", {}, caption), holder);
}

/** A chart listens to the window, which would keep it alive after it has left the page. */
function releaseCharts() {
  for (const holder of chartsDrawn) Plotly.purge(holder);
  chartsDrawn.clear();
}

/** A logarithmic axis labelled at 1, 2 and 5, or only at powers of ten when it spans many. */
function logAxis(title, values) {
  const span = largest(values) / smallest(values);
  if (span < 5) return { ...LOG_AXIS, title };
  const steps = span > 300 ? [1] : [1, 2, 5];
  const powers = Array.from({ length: 25 }, (_, at) => 10 ** (at - 12));
  const tickvals = powers.flatMap((power) => steps.map((step) => step * power));
  return { ...LOG_AXIS, title, tickvals, ticktext: tickvals.map((value) => digits(value)) };
}
