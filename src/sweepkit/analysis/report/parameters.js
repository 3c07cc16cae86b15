// Parameters against results: effects, importance, parallel coordinates, the learning curve, the Pareto front.
(() => {
  const effects = data.effects ?? [];
  const byName = new Map(data.trials.map((trial) => [trial.name, trial]));
  const objective = data.objectives[0];
  const DIAMOND = { symbol: "diamond", color: ORANGE, size: 11, line: { color: "#fff", width: 1 } };
  const MEASURES = [
    { key: "score", name: objective, of: (trial) => trial.score },
    { key: "gap", name: "gap", of: (trial) => (trial.kind === "not_learning" ? null : trial.gap[0]) },
  ].filter(({ key }) => effects.some((effect) => effect.levels.some((level) => level[key] !== null)));

  function dots(trials, x, y) {
    const crowded = data.trials.length > 200;
    const symbol = trials.map((trial) => (trial.state === "pruned" ? "circle-open" : "circle"));
    const marker = { color: BLUE, size: crowded ? 3 : 7, opacity: crowded ? 0.4 : 0.6, symbol };
    return { x, y, mode: "markers", marker, text: trials.map(tooltip), hoverinfo: "text" };
  }

  function effectFigure({ levels, numeric }, measure) {
    const charted = new Set(view.charted);
    const points = levels.flatMap(({ trials }, position) =>
      trials.map((name, index) => [byName.get(name), position + 0.5 * ((index + 0.5) / trials.length - 0.5)]),
    ).filter(([trial]) => charted.has(trial) && measure.of(trial) !== null);
    const y = points.map(([trial]) => measure.of(trial));
    const medians = {
      y: levels.map((level) => level[measure.key]),
      mode: numeric ? "lines+markers" : "markers",
      marker: DIAMOND,
      line: { color: ORANGE, width: 1.5 },
      hovertemplate: "median %{y:.4g}<extra></extra>",
    };
    const { tickvals, ticktext } = ticks(levels.map((level) => level.label), 22);
    const stacked = ticktext.map((text) => text.replace("–", "–<br>"));
    const tickangle = stacked.every((text) => text.includes("<br>")) ? 0 : "auto";
    const xaxis = axis("", { tickvals, tickangle, ticktext: stacked, range: [-0.5, levels.length - 0.5], showgrid: false });
    const yaxis = measure.key === "gap" ? axis(measure.name) : scaled(measure.name, y);
    const trials = dots(points.map(([trial]) => trial), points.map(([, x]) => x), y);
    return { traces: [trials, medians], layout: { xaxis, yaxis } };
  }

  function effectCard(effect) {
    const plots = MEASURES.map((measure) => {
      const plot = element("div", { className: "chart" });
      liveChart(plot, () => effectFigure(effect, measure));
      return plot;
    });
    const pair = element("div", { className: "pair" }, ...plots);
    return element("article", { className: "card" }, element("h3", {}, effect.path), pair);
  }

  function importanceFigure() {
    const x = effects.map((effect) => effect.importance);
    const bars = { type: "bar", orientation: "h", x, marker: { color: BLUE }, width: 0.5, hoverinfo: "skip" };
    const text = { texttemplate: "%{x:.0%}", textposition: "outside", cliponaxis: false };
    const names = ticks(effects.map((effect) => effect.path), 32);
    const yaxis = axis("", { ...names, autorange: "reversed", showgrid: false, ticklabelstandoff: 6 });
    return { traces: [{ ...bars, ...text }], layout: { yaxis, xaxis: axis("", { range: [0, 1.08], tickformat: ".0%" }) } };
  }

  // An axis of the parallel coordinates: where a trial lies on it, from 0 to 1, and the labels along it.
  function dimension(name, cell, log, most = 8) {
    const cells = [...new Map(data.trials.map(cell))].filter(([value]) => value !== null);
    cells.sort(([a], [b]) => ascending(a, b));
    const smooth = cells.length > most && cells.every(([value]) => typeof value === "number");
    const scale = log ? Math.log : Number;
    const along = cells.map(([value], index) => (smooth ? scale(value) : index));
    const share = (index) => (cells.length > 1 ? (along[index] - along[0]) / (along.at(-1) - along[0]) : 0.5);
    const places = new Map(cells.map(([value], index) => [value, share(index)]));
    const marks = [];
    cells.forEach(([, text], index) => {
      const room = smooth ? 0.2 : 0.06;
      const clear = !marks.length || (share(index) - marks.at(-1).y >= room && share(index) <= 1 - room / 2);
      if (clear || index === cells.length - 1) marks.push({ y: share(index), text });
    });
    return { name, marks, place: (trial) => places.get(cell(trial)[0]) ?? null };
  }

  function parallelFigure() {
    const scores = data.trials.map((trial) => trial.score);
    const dimensions = [
      ...data.parameters.map(({ name, log }, index) => dimension(name, (trial) => trial.params[index], log)),
      dimension(objective, (trial) => [trial.score, trial.scores[0][1]], spansDecades(scores), 1),
    ];
    const ranked = view.charted.filter((trial) => trial.rank !== null).sort((a, b) => a.rank - b.rank);
    const lines = (trials, color, width) => ({
      x: trials.flatMap(() => [...dimensions.keys(), null]),
      y: trials.flatMap((trial) => [...dimensions.map(({ place }) => place(trial)), null]),
      text: trials.flatMap((trial) => Array(dimensions.length + 1).fill(tooltip(trial))),
      hoverinfo: "text",
      mode: "lines",
      line: { color, width },
    });
    const width = ranked.length > 200 ? 0.4 : 1.3;
    const shades = [[0.5, 1, "#bccbd9"], [0.25, 0.5, "#7fa9cc"], [0.1, 0.25, "#3d82b8"], [0, 0.1, "#08457e"]];
    const traces = shades.map(([from, to, color]) =>
      lines(ranked.slice(from * ranked.length, to * ranked.length), color, width),
    );
    const style = { showarrow: false, xanchor: "left", xshift: 3, bgcolor: "rgba(255,255,255,0.85)", font: { color: INK } };
    const annotations = dimensions.flatMap(({ marks }, x) => marks.map(({ y, text }) => ({ ...style, x, y, text: label(text, 18) })));
    const names = ticks(dimensions.map(({ name }) => name), 24);
    const xaxis = axis("", { ...names, side: "top", gridcolor: FAINT, range: [-0.1, dimensions.length - 0.7] });
    const yaxis = { visible: false, range: [-0.05, 1.05] };
    return { traces: [...traces, lines(ranked.slice(0, 1), ORANGE, 2.5)], layout: { xaxis, yaxis, annotations } };
  }

  function learningFigure() {
    const { rows, train, validation } = data.learning;
    const traces = [
      { name: "validation", x: rows, y: validation, mode: "lines+markers", line: { color: ORANGE } },
      { name: "train", x: rows, y: train, mode: "lines+markers", line: { color: BLUE, dash: "5px,3px" } },
    ];
    const xaxis = axis("training rows", { type: "log", tickvals: rows, tickformat: ",d" });
    const legend = { orientation: "h", y: 1.1 };
    return { traces, layout: { xaxis, yaxis: axis(objective), showlegend: true, legend } };
  }

  function paretoFigure() {
    const across = Number($("#against").value) + 1;
    const charted = new Set(view.charted.map((trial) => trial.name));
    const points = data.pareto.points.filter(({ name }) => charted.has(name));
    points.sort((a, b) => a.values[across] - b.values[across]);
    const column = (some, index) => some.map(({ values }) => values[index]);
    const [rest, front] = [false, true].map((onFront) => {
      const some = points.filter((point) => point.front === onFront);
      return dots(some.map(({ name }) => byName.get(name)), column(some, across), column(some, 0));
    });
    // Only with two objectives is the front a line in this plane.
    const mode = data.objectives.length === 2 ? "lines+markers" : "markers";
    const line = { color: ORANGE, width: 1.5, shape: data.pareto.directions[across] === "minimize" ? "hv" : "vh" };
    const [xaxis, yaxis] = [across, 0].map((index) => {
      const better = data.pareto.directions[index] === "minimize" ? "lower" : "higher";
      return scaled(`${data.objectives[index]} (${better} is better)`, column(points, index));
    });
    return { traces: [rest, { ...front, mode, line, marker: DIAMOND }], layout: { xaxis, yaxis } };
  }

  const plotIn = (id) => reveal(id).querySelector(".chart");
  if (MEASURES.length) reveal("#effects").querySelector(".cards").append(...effects.map(effectCard));
  if (effects.length > 1) {
    chart(plotIn("#importance"), importanceFigure);
    liveChart(plotIn("#parallel"), parallelFigure);
  }
  if (data.learning) chart(plotIn("#learning"), learningFigure);
  if (data.pareto) {
    offer($("#against"), data.objectives.slice(1));
    $("#against").parentNode.hidden = data.objectives.length < 3;
    $("#against").onchange = changed;
    liveChart(plotIn("#pareto"), paretoFigure);
  }
})();
