// Everything from the job reaches the page as text nodes, never as markup.
const report = JSON.parse(document.getElementById("report").textContent);
const charts = JSON.parse(document.getElementById("charts").textContent);

const BUCKETS = ["data_wait", "loader_start", "transfer", "forward", "backward", "optimizer",
  "communication", "device_wait", "checkpoint", "logging", "gc", "compile", "debug", "evaluation",
  "user_code", "unexplained"];

function fill(node, { tip, style, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  Object.assign(node.style, style);
  if (tip) node.dataset.tip = tip;
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name || "div");
  node.classList.add(...classes.filter(Boolean));
  return fill(node, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const spaced = (name) => name.replaceAll("_", " ");
const colourOf = (bucket) => `var(--${BUCKETS.includes(bucket) ? bucket : "unexplained"})`;
const percent = (share) => `${(share * 100).toFixed(share < 0.0095 && share > 0 ? 1 : 0)}%`;
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : 0 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} m ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} m`;
}

function millis(ms) {
  if (ms >= 10000) return duration(ms / 1000);
  if (ms > 0 && ms < 0.1) return `${(ms * 1000).toFixed(ms < 0.01 ? 1 : 0)} µs`;
  return `${ms.toFixed(ms === 0 || ms >= 9.95 ? 0 : ms < 0.995 ? 2 : 1)} ms`;
}

function bytes(value) {
  const power = Math.min(Math.max(Math.floor(Math.log10(Math.max(value, 1)) / 3), 0), 4);
  return `${+(value / 1000 ** power).toPrecision(3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function place({ file, line }) {
  const parts = file.split("/");
  return html("span.place", { tip: file }, `${parts[parts.length - 1]}:${line}`);
}

function section(title, note, ...children) {
  return html("section", {}, html("h2", {}, title), note && html("p.soft", {}, note), children);
}

// A column is [heading, cell(row), class].
function table(columns, rows) {
  const cell = (tag, [, , kind = ""], content) =>
    html(`${tag}.${kind}`, { tip: tag === "td" && kind.includes("mono") && content }, content);
  return html(".scroll", {}, html("table", {},
    html("tr", {}, columns.map((column) => cell("th", [0, 0, column[2]?.split(".")[0]], column[0]))),
    rows.map((row) => html("tr", {}, columns.map((column) => cell("td", column, column[1](row)))))));
}

function meter(share, colour) {
  return html(".meter", {}, html("", { style: { width: `${Math.min(share, 1) * 100}%`, background: colour } }));
}

const swatch = (colour) => html("span.swatch", { style: { background: colour } });

// The buckets of one step side by side, on a bar whose whole width is `whole` milliseconds.
function stackedBar(buckets, whole, kind = "") {
  const parts = BUCKETS.filter((bucket) => buckets[bucket] > whole / 1000);
  return html(`.stack.${kind}`, {}, parts.map((bucket) => html("", {
    tip: `${spaced(bucket)}: ${millis(buckets[bucket])}`,
    style: { width: `${(buckets[bucket] / whole) * 100}%`, background: colourOf(bucket) },
  })));
}

function showTips() {
  const tip = document.getElementById("tip");
  document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    tip.textContent = target.closest?.("[data-tip]")?.dataset.tip ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(Math.min(clientX + 14, innerWidth - tip.offsetWidth - 24), 0)}px`;
    tip.style.top = `${Math.min(clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  });
}
