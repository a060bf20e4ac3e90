// The list of cases that the filters keep, each of which opens to its details.

const CASES_A_PAGE = 12;

function drawCases({ listed }) {
  const list = el("div.list");
  fill(
    byId("cases"),
    el("h3", { "aria-live": "polite" }, counted(listed.length, "result")),
    listed.length
      ? [list, paged(list, listed, CASES_A_PAGE, caseEntry)]
      : emptyNote("No result matches the filters."),
  );
}

function caseEntry(row) {
  const measure = row.bench?.seconds
    ? duration(row.bench.seconds)
    : row.ratio !== null && `${errorRatio(row.ratio)} × bound`;
  return el(
    `details.entry.${row.outcome}`,
    {},
    el(
      "summary",
      {},
      el(`span.badge.mark.${row.outcome}`, {}, row.status),
      el("code.subject", {}, row.case),
      el("span.size", {}, row.column.label, measure && ` · ${measure}`),
    ),
    caseDetails(row),
  );
}

function caseDetails(row) {
  const { fault, defect, precision, reason, mismatch, rerun } = row.detail;
  const fact = (name, text) => Boolean(text) && el("p", {}, el("span.hint", {}, name), " ", text);
  const axes = axesOf(row).map(([name, value]) =>
    el("a", { href: addressWith({ [AXIS_PREFIX + name]: value }, "cases") }, `${name} = ${value}`),
  );
  return el(
    "div.body",
    {},
    el(
      "div.evidence",
      {},
      el(
        "div",
        {},
        fact("Fault", fault),
        fact("Known defect", defect),
        fact("Declared precision", precision),
        fact("Timed by", row.bench?.method),
        fact(
          "Worst element",
          mismatch &&
            `[${mismatch.index.join(", ")}] is ${mismatch.got}, and should be within ` +
              `${digits(mismatch.bound)} of ${mismatch.expected}`,
        ),
        Boolean(reason) && el("pre", {}, reason),
        el("p.actions", {}, axes),
      ),
      mismatch &&
        el(
          "figure.picture",
          {},
          pixels(mismatch.picture),
          el(
            "figcaption",
            {},
            `${thousands(mismatch.wrong)} of ${thousands(mismatch.total)} wrong in ` +
              `${mismatch.output} [${mismatch.shape.join(", ")}]: ${mismatch.where}`,
          ),
        ),
    ),
    Boolean(rerun) &&
      el(
        "div.command",
        {},
        el("code", {}, rerun.split(data.caseMark).join(row.case)),
        el("button", { type: "button" }, "Copy"),
      ),
  );
}

/** Where in the output the errors lie: rows of digits, from 0 (all right) to 9 (all wrong). */
function pixels(picture) {
  const rows = picture.slice(0, 16).map((row) => row.slice(0, 32));
  if (!rows[0]) return null;
  const shade = (digit) => (Number(digit) ? 37 + 7 * Number(digit) : 0);
  return el(
    "div.pixels",
    {
      role: "img",
      "aria-label": "The output, with its wrong parts filled in",
      style: `grid-template-columns:repeat(${rows[0].length},1fr)`,
    },
    [...rows.join("")].map((digit) => el("i", { style: `--share:${shade(digit)}%` })),
  );
}
