// Scores by epoch: a panel for each trial, and all of them on one chart.
(() => {
  const [ALL_AT_ONCE, PAGE] = [36, 12];
  const BOTH = ["validation", "train"];
  const whole = data.trials.filter((trial) => trial.state !== "pruned").length;
  let panelCount = whole <= ALL_AT_ONCE ? PAGE * Math.max(1, Math.ceil(whole / PAGE)) : PAGE;
  const curvesOf = (trial) => trial.curves[$("#metric").value];
  const metric = () => data.metrics[$("#metric").value];
  const drawable = () => view.charted.filter((trial) => trial.epochs.length);
  const healthy = (trial) => !["diverged", "not_learning"].includes(trial.kind);

  // Neither a wild trial nor the first of many epochs may flatten the rest: their losses can run off the top.
  function valueAxis(trials, parts, text) {
    const curves = (some) => some.flatMap((trial) => parts.map((part) => curvesOf(trial)[part] ?? []));
    let [low, high] = extent(curves(trials).flat());
    if (low > high) return axis(text);
    const stuck = trials.filter((trial) => !healthy(trial) && trial.score !== null);
    const baselines = stuck.map((trial) => 1.2 * (trial.baseline.loss ?? -Infinity));
    const later = curves(trials.filter(healthy)).flatMap((curve) => curve.slice(curve.length >= 8 ? 1 : 0));
    const ceiling = extent([...later, ...baselines])[1];
    if (metric() === "loss" && ceiling > low) high = Math.min(high, ceiling);
    const log = $("#log").checked && high > 0;
    if (log) {
      // A training loss on its way to zero would take up most of the axis.
      const positive = trials.flatMap((trial) => curvesOf(trial).validation).filter((value) => value > 0);
      [low, high] = [Math.max(low, Math.min(high, extent(positive)[0]) / 30), high].map(Math.log10);
    }
    const margin = 0.06 * (high - low) || 0.05;
    return axis(text, { range: [low - margin, high + margin], nticks: 6, ...(log && logarithmic(high - low)) });
  }

  function epochAxis(trials, text) {
    const [first, last] = extent(trials.flatMap((trial) => [trial.epochs[0], trial.epochs.at(-1)]));
    const margin = 0.03 * (last - first) || 0.5;
    const steps = last - first < 6 ? { dtick: 1 } : {};
    return axis(text, { range: [first - margin, last + margin], showgrid: false, ...steps });
  }

  function panelFigure(trial, axes) {
    const { train, validation } = curvesOf(trial);
    const mode = trial.epochs.length < 2 || validation.includes(null) ? "lines+markers" : "lines";
    const line = (name, y, style) => ({ name, x: trial.epochs, y, mode, line: style, marker: { size: 4 } });
    const best = trial.best[0];
    const traces = [
      train && line("train", train, { color: BLUE, dash: "5px,3px", width: 1.6 }),
      line("validation", validation, { color: ORANGE, width: 2 }),
      best !== null && {
        name: "best",
        x: [best],
        y: [validation[trial.epochs.indexOf(best)]],
        mode: "markers",
        marker: { color: INK, size: 8, line: { color: "#fff", width: 1 } },
        hoverinfo: "skip",
      },
    ];
    const [onset, baseline] = [trial.onset, trial.baseline[metric()] ?? null];
    const across = { x0: onset, x1: trial.epochs.at(-1), yref: "paper", y0: 0, y1: 1, layer: "below" };
    const level = { xref: "paper", x0: 0, x1: 1, y0: baseline, y1: baseline };
    const shapes = [
      onset && { ...across, type: "rect", fillcolor: "rgba(230,159,0,0.15)", line: { width: 0 } },
      onset && { ...across, type: "line", x1: onset, line: { color: "#b97f00", width: 1 } },
      baseline !== null && { ...level, type: "line", line: { color: FAINT, width: 1, dash: "dot" } },
    ];
    const layout = { ...structuredClone(axes), shapes: shapes.filter(Boolean), hovermode: "x unified" };
    return { traces: traces.filter(Boolean), layout };
  }

  function panel(trial, axes) {
    const plot = element("div", { className: "chart" });
    chart(plot, () => panelFigure(trial, axes));
    const name = [title(trial), trial.label, trial.winner && !data.comparison && "★"].filter(Boolean).join(" ");
    const gap = trial.gap[0] === null ? "" : ` · gap ${trial.gap[1]}`;
    return element(
      "article",
      { className: trial.winner && !data.comparison ? "card panel winner" : "card panel" },
      element("h3", {}, element("span", {}, name), badge(trial)),
      element("p", {}, settings(trial).join(", ")),
      element("p", {}, `${data.objectives[0]} ${trial.scores[0][1]}${gap}`),
      element("p", {}, trial.reason ?? ""),
      plot,
    );
  }

  function fillPanels() {
    const [holder, trials] = [$("#panels"), drawable().slice(0, panelCount)];
    for (const plot of holder.querySelectorAll(".chart")) {
      forget(plot);
      Plotly.purge(plot);
    }
    const columns = [1, 1, 2, 3, 4, 3, 3, 4, 4, 3][trials.length] ?? 4;
    holder.style.cssText = `--columns: ${columns}; --height: ${[340, 280, 200, 160][columns - 1]}px`;
    const axes = { xaxis: epochAxis(trials), yaxis: valueAxis(trials, BOTH) };
    holder.replaceChildren(...trials.map((trial) => panel(trial, axes)));
    showMore($("#more-panels"), drawable().length - panelCount);
  }

  const colourings = [
    data.comparison && { name: "trial", cell: (trial) => [trial.name, trial.name] },
    ...byImportance().map((index) => ({ name: data.parameters[index].name, cell: (trial) => trial.params[index] })),
    { name: "verdict", cell: (trial) => [trial.kind, trial.kind.replace("_", " ")] },
  ].filter(Boolean);

  function byImportance() {
    const place = ({ path }) => ((data.effects ?? []).findIndex((effect) => effect.path === path) + 1) || Infinity;
    return [...data.parameters.keys()].sort((a, b) => place(data.parameters[a]) - place(data.parameters[b]) || 0);
  }

  // Colours come from the whole sweep, so that a filter does not change them.
  function colourGroups({ cell }) {
    const cells = [...new Map(data.trials.map(cell))].sort(([a], [b]) => ascending(a, b));
    const numbers = cells.filter(([value]) => typeof value === "number");
    const bands = numbers.length > RAMP.length ? 5 : numbers.length;
    const groups = Array.from({ length: bands }, (_, band) => {
      const part = numbers.slice((numbers.length * band) / bands, (numbers.length * (band + 1)) / bands);
      const name = [...new Set([part[0][1], part.at(-1)[1]])].join("–");
      const shade = RAMP[Math.round((band * (RAMP.length - 1)) / Math.max(1, bands - 1))];
      return { name, values: new Set(part.map(([value]) => value)), color: bands > 2 ? shade : CATEGORIES[band] };
    });
    for (const [value, text] of cells.slice(numbers.length)) {
      const color = CATEGORIES[groups.length % CATEGORIES.length];
      groups.push({ name: text || "not used", values: new Set([value]), color });
    }
    return groups;
  }

  // One trace for each colour, with breaks between trials: a thousand traces would take seconds to draw.
  function joined(trials, part) {
    const shown = trials.filter((trial) => curvesOf(trial)[part]);
    return {
      x: shown.flatMap((trial) => [...trial.epochs, null]),
      y: shown.flatMap((trial) => [...curvesOf(trial)[part], null]),
      text: shown.flatMap((trial) => Array(trial.epochs.length + 1).fill(tooltip(trial))),
      hovertemplate: `%{text}<br>epoch %{x}, ${part}: %{y}<extra></extra>`,
      mode: "lines",
    };
  }

  function overlayFigure() {
    const [trials, colouring] = [drawable(), colourings[$("#colour").value]];
    const parts = $("#with-train").checked ? BOTH : ["validation"];
    const width = trials.length > 200 ? 0.4 : trials.length > 12 ? 1.1 : 2;
    const traces = colourGroups(colouring).flatMap(({ name, values, color }, legendgroup) => {
      const members = trials.filter((trial) => values.has(colouring.cell(trial)[0]));
      const shared = { name: label(name), legendgroup: String(legendgroup) };
      const key = { ...shared, x: [null], y: [null], mode: "lines", line: { color, width: 3 } };
      const lines = parts.map((part) => ({
        ...shared,
        ...joined(members, part),
        showlegend: false,
        opacity: trials.length > 200 ? 0.6 : 1,
        line: { color, width, dash: part === "train" ? "2px,3px" : "solid" },
      }));
      return members.length ? [key, ...lines] : [];
    });
    const legend = { title: { text: label(colouring.name) } };
    const axes = { xaxis: epochAxis(trials, "epoch"), yaxis: valueAxis(trials, parts, metric()) };
    return { traces, layout: { ...axes, legend, showlegend: true } };
  }

  function chooseScale() {
    const values = data.trials.slice(0, panelCount).filter(healthy).flatMap((trial) => curvesOf(trial).validation);
    $("#log").checked = metric() === "loss" && spansDecades(values, 15);
  }

  if (!data.metrics.length || !data.trials.some((trial) => trial.epochs.length > 1)) return;
  reveal("#curves");
  offer($("#metric"), data.metrics);
  offer($("#colour"), colourings.map(({ name }) => name));
  chooseScale();
  $("#with-train").checked = data.trials.length <= PAGE;
  $("#metric").addEventListener("input", chooseScale);
  for (const id of ["#metric", "#log", "#colour", "#with-train"]) $(id).onchange = changed;
  $("#more-panels").onclick = () => {
    panelCount += 2 * PAGE;
    fillPanels();
  };
  view.listeners.push(fillPanels);
  if (data.trials.length > 1) liveChart(reveal("#overlay").querySelector(".chart"), overlayFigure);
})();
