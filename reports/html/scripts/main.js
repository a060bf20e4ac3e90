// Draws the views that the page has a place for, again after every choice.

const VIEWS = [
  ["filters", drawFilters],
  ["grid", drawGrid],
  ["cases", drawCases],
  ["map-view", drawMap],
  ["accuracy-view", drawAccuracy],
  ["speed-view", drawSpeed],
  ["sweeps-view", drawSweeps],
  ["roofline-view", drawRoofline],
  ["changes-view", drawChanges],
  ["history-view", drawHistory],
].filter(([id]) => byId(id));

function draw() {
  state = parseAddress(location.hash);
  const focused = document.activeElement;
  const top = focused.getBoundingClientRect().top;
  const selection = select();
  releaseCharts();
  for (const [, view] of VIEWS) view(selection);
  for (const link of document.querySelectorAll("nav a")) {
    link.href = addressWith({}, parseAddress(link.hash).section);
  }
  // The control in use was rebuilt: keep the keyboard on it, and keep it where it was on screen.
  const rebuilt = focused.isConnected ? null : byId(focused.id);
  rebuilt?.focus({ preventScroll: true });
  if (rebuilt) scrollBy(0, rebuilt.getBoundingClientRect().top - top);
}

function goToSection() {
  const section = byId(state.section);
  if (!section) return;
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

async function copyCommand(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : darkSystem.matches;
  dataset.theme = isDark ? "light" : "dark";
  draw();
}

addEventListener("choice", draw);
addEventListener("hashchange", () => {
  draw();
  goToSection();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".command button")) copyCommand(target);
  // A link to the present address fires no hashchange.
  if (target.closest("a")?.hash === location.hash) goToSection();
});
darkSystem.addEventListener("change", draw);
byId("theme").addEventListener("click", switchTheme);
byId("search").addEventListener("input", searchSoon);

for (const figure of document.querySelectorAll(".picture[data-rows]")) {
  const entry = figure.closest("details");
  const drawPicture = () => figure.prepend(pixels(figure.dataset.rows.split(" ")) ?? "");
  if (entry.open) drawPicture();
  else entry.addEventListener("toggle", drawPicture, { once: true });
}
document.documentElement.dataset.ready = "";
draw();
goToSection();
