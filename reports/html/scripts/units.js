// Numbers as people read them.

const UNBOUNDED_RATIO = 1e30;

const thousands = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (ratio) => `${ratio < 1 ? "" : "+"}${(100 * (ratio - 1)).toFixed(1)}%`;

function digits(value, count = 3) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return value.toExponential(1);
  return String(Number(value.toPrecision(count)));
}

function duration(seconds) {
  if (seconds >= 1) return `${digits(seconds, 4)} s`;
  return seconds >= 1e-3 ? `${digits(seconds * 1e3, 4)} ms` : `${digits(seconds * 1e6, 4)} µs`;
}

const errorRatio = (ratio) => (ratio >= UNBOUNDED_RATIO ? "∞" : digits(ratio));

const byText = new Intl.Collator("en", { numeric: true }).compare;

/** Numbers in order, then words. */
function byValue(a, b) {
  const [first, second] = [Number(a), Number(b)];
  if (Number.isNaN(first) !== Number.isNaN(second)) return Number.isNaN(first) ? 1 : -1;
  return first - second || byText(a, b);
}
