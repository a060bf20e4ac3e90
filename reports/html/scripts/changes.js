// Base against head: each benchmark's change in time, with its interval.

const MOST_CHANGES_DRAWN = 400;
const CHANGES_A_PAGE = 8;
const SPEED_VERDICTS = new Map([
  ["slower", { tone: "fail", symbol: "triangle-up" }],
  ["faster", { tone: "pass", symbol: "triangle-down" }],
  ["inconclusive", { tone: "known", symbol: "diamond-open" }],
  ["same", { tone: "unsupported", symbol: "circle" }],
]);

const matchesOpAndText = (item) =>
  (!chosen("op") || item.op === chosen("op")) && item.case.includes(chosen("text"));
const interval = (speed) =>
  speed.low && speed.high ? `${percent(speed.low)} to ${percent(speed.high)}` : "";

function drawChanges() {
  const order = [...SPEED_VERDICTS.keys(), null];
  const speeds = data.speeds
    .filter(matchesOpAndText)
    .sort(
      (a, b) =>
        order.indexOf(a.verdict) - order.indexOf(b.verdict) ||
        Math.abs(Math.log(b.ratio ?? 1)) - Math.abs(Math.log(a.ratio ?? 1)),
    );
  const drawn = speeds.filter((speed) => speed.ratio).slice(0, MOST_CHANGES_DRAWN);
  const headings = ["benchmark", "backend", "change", "verdict", "base", "head"];
  const list = table("plain", "Base against head", headings, []);
  fill(
    byId("changes-view"),
    el("h3", {}, "Base against head"),
    drawn.length > 0 &&
      changesChart(
        drawn.sort((a, b) => b.ratio - a.ratio),
        speeds.length,
      ),
    speeds.length
      ? [list, paged(list.querySelector("tbody"), speeds, CHANGES_A_PAGE, changeLine)]
      : emptyNote("No compared benchmark matches the filters."),
  );
}

function changesChart(speeds, total) {
  const change = (ratio) => 100 * (ratio - 1);
  const traces = [...SPEED_VERDICTS].map(([verdict, { tone, symbol }]) => {
    const points = speeds.filter((speed) => speed.verdict === verdict);
    const color = themeColour(tone);
    return {
      name: verdict,
      mode: "markers",
      marker: { color, symbol, size: verdict === "same" ? 5 : 9 },
      x: points.map((speed) => speeds.indexOf(speed)),
      y: points.map((speed) => change(speed.ratio)),
      error_y: {
        color,
        thickness: 1,
        width: 0,
        array: points.map((speed) => 100 * ((speed.high ?? speed.ratio) - speed.ratio)),
        arrayminus: points.map((speed) => 100 * (speed.ratio - (speed.low ?? speed.ratio))),
      },
      hoverinfo: "text",
      hovertext: points.map((one) =>
        hoverText(one.case, one.backend, percent(one.ratio), interval(one)),
      ),
    };
  });
  // The range follows the estimates: one hopeless interval would flatten all the others.
  const range = [Math.min(change(speeds.at(-1).ratio), 0), Math.max(change(speeds[0].ratio), 0)];
  const room = 3 + 0.2 * (range[1] - range[0]);
  return chart(`Change in time, for ${speeds.length} of ${counted(total, "benchmark")}`, traces, {
    x: {
      title: "benchmarks, from the most slowed",
      showticklabels: false,
      showgrid: false,
      zeroline: false,
    },
    y: {
      title: "above zero is slower",
      ticksuffix: "%",
      range: [range[0] - room, range[1] + room],
    },
  });
}

function changeLine(speed) {
  const tone = SPEED_VERDICTS.get(speed.verdict)?.tone ?? "unsupported";
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, speed.name ?? speed.op, el("small", {}, speed.case)),
    el("td", {}, speed.backend),
    el("td", {}, speed.ratio ? percent(speed.ratio) : "–", el("small", {}, interval(speed))),
    el(
      "td",
      {},
      el(`span.mark.${tone}`, {}, speed.verdict ?? "none"),
      el("small", {}, speed.reason),
    ),
    el("td", {}, duration(speed.base_s)),
    el("td", {}, duration(speed.head_s)),
  );
}
