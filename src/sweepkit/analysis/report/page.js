// What every section shares: the data, the reader's choices, and charts that draw once they are in view.
"use strict";

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);

// Okabe and Ito's colours, and Viridis without its palest end: both hold up for colour-blind readers.
const CATEGORIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430", "#8a8f98"];
const RAMP = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#d8c81a"];
const [BLUE, ORANGE, INK, FAINT, RULE] = [CATEGORIES[0], CATEGORIES[1], "#1c2430", "#5d6877", "#edf0f3"];

// `listed` passed the filters, in the leaderboard's order. `charted` is the ticked ones, if any are.
const view = { listed: data.trials, charted: data.trials, listeners: [] };

function changed() {
  view.listeners.forEach((listener) => listener());
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function reveal(id) {
  const section = $(id);
  section.hidden = false;
  return section;
}

function offer(select, names) {
  select.append(...names.map((name, index) => new Option(name, index)));
}

// Plotly reads tags and entities in its labels, so users' text is escaped for it.
function label(text, most = 40) {
  const letters = [...String(text)];
  const cut = letters.length > most ? letters.slice(0, most - 1).join("") + "…" : letters.join("");
  return cut.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function title(trial) {
  return data.comparison ? trial.name : `Trial ${trial.name}`;
}

function settings(trial) {
  const pairs = data.parameters.map(({ name }, index) => [name, trial.params[index][1]]);
  return pairs.filter(([, text]) => text !== "").map((pair) => pair.join("="));
}

function badge(trial) {
  return element("span", { className: `status ${trial.kind}` }, trial.status);
}

function showMore(button, left) {
  button.hidden = left <= 0;
  button.textContent = `Show more (${left.toLocaleString("en")} left)`;
}

function tooltip(trial) {
  const lines = [title(trial), ...settings(trial), `${data.objectives[0]} ${trial.scores[0][1]}`, trial.status];
  return lines.map((line) => label(line, 60)).join("<br>");
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return [low, high];
}

function spansDecades(values, ratio = 30) {
  const [low, high] = extent(values);
  return low > 0 && high / low > ratio;
}

// Numbers in order, then text, then what is missing.
function ascending(a, b) {
  const kind = (value) => (value === null ? 2 : typeof value === "string" ? 1 : 0);
  return kind(a) - kind(b) || (kind(a) === 1 ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

function axis(text, more = {}) {
  const named = text ? { title: { text: label(text), standoff: 6 } } : {};
  return { gridcolor: RULE, linecolor: RULE, zeroline: false, automargin: true, ...named, ...more };
}

// A log axis, with few enough ticks to read.
function logarithmic(decades) {
  const dtick = decades > 2.2 ? Math.ceil(decades / 6) : decades > 0.7 ? "D2" : null;
  return { type: "log", dtick, minorloglabels: "complete" };
}

function scaled(text, values) {
  const [low, high] = extent(values);
  return axis(text, spansDecades(values) ? logarithmic(Math.log10(high / low)) : {});
}

function ticks(names, most = 18) {
  return { tickvals: names.map((_, index) => index), ticktext: names.map((name) => label(name, most)) };
}

const LAYOUT = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: FAINT },
  margin: { l: 44, r: 10, t: 10, b: 26 },
  hovermode: "closest",
  hoverlabel: { bgcolor: "#fff", bordercolor: FAINT, align: "left", font: { color: INK } },
  showlegend: false,
};
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

const charts = new Map();
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && charts.has(target)) draw(target);
    }
  },
  { rootMargin: "150px" },
);

function draw(node) {
  const { traces, layout } = charts.get(node)();
  forget(node);
  Plotly.react(node, traces, { ...structuredClone(LAYOUT), ...layout }, CONFIG);
}

// Draw `figure()` in `node` when it next comes into view.
function chart(node, figure) {
  forget(node);
  charts.set(node, figure);
  watcher.observe(node);
}

function forget(node) {
  charts.delete(node);
  watcher.unobserve(node);
}

// A chart that is drawn again when the reader's choices change.
function liveChart(node, figure) {
  view.listeners.push(() => chart(node, figure));
}

addEventListener("beforeprint", () => [...charts.keys()].forEach(draw));
addEventListener("DOMContentLoaded", changed);
