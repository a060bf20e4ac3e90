// One benchmark's time from commit to commit, with its steps marked.

const MOST_COMMIT_LABELS = 12;

const seriesName = (series) => [series.case, series.backend, series.device].join(" · ");

function drawHistory() {
  const moved = (series) => 2 * Math.sign(series.steps.length) + (series.drift ? 1 : 0);
  const all = data.series.filter(matchesOpAndText).sort((a, b) => moved(b) - moved(a));
  const heading = el("h3", {}, "History");
  if (!all.length)
    return fill(byId("history-view"), heading, emptyNote("No history matches the filters."));
  const series = all.find((one) => one.id === chosen("series")) ?? all[0];
  const remark = (one) => (one.steps.length ? "stepped: " : one.drift ? "drifts: " : "");
  const options = all.map((one) => [
    one.id,
    `${remark(one)}${seriesName(one)}, since ${one.commits[0]}`,
  ]);
  const steps = series.steps.map(
    ({ index, ratio }) =>
      `A step of ${percent(ratio)} after ${series.commits[index - 1]}, first seen at ${series.commits[index]}. `,
  );
  fill(
    byId("history-view"),
    heading,
    el(
      "div.controls",
      {},
      menu("benchmark", "series", options.slice(0, MOST_FILTER_VALUES), series.id),
    ),
    historyChart(series),
    hint(
      steps.length ? steps : "No step was found. ",
      series.drift && `It drifts by ${percent(series.drift)} over these runs.`,
    ),
  );
}

function historyChart(series) {
  const { commits, days, seconds, steps } = series;
  const places = commits.map((_, at) => at);
  const labelled = places.filter((at) => at % Math.ceil(places.length / MOST_COMMIT_LABELS) === 0);
  const colour = (step) => themeColour(step.ratio > 1 ? "fail" : "pass");
  const trace = {
    mode: "lines+markers",
    line: { color: themeColour("accent") },
    x: places,
    y: seconds.map((time) => time * 1e6),
    hoverinfo: "text",
    hovertext: places.map((at) => hoverText(commits[at], days[at], duration(seconds[at]))),
  };
  return chart(seriesName(series), [trace], {
    showlegend: false,
    x: {
      tickvals: labelled,
      ticktext: labelled.map((at) => plain(commits[at].slice(0, 7))),
      zeroline: false,
    },
    y: { title: "µs" },
    shapes: steps.map((step) => ({
      type: "line",
      x0: step.index - 0.5,
      x1: step.index - 0.5,
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { color: colour(step), dash: "dash", width: 1.5 },
    })),
    annotations: steps.map((step) => ({
      text: percent(step.ratio),
      x: step.index - 0.5,
      xanchor: "right",
      yref: "paper",
      y: 1,
      showarrow: false,
      font: { color: colour(step) },
    })),
  });
}
