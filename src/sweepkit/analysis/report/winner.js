// Where the winner goes wrong: its confusion matrix, or its residuals.
(() => {
  const { rows, confusion, residuals } = data.details ?? {};

  function confusionFigure() {
    const { labels, counts } = confusion;
    const shares = counts.map((row) => {
      const total = row.reduce((sum, count) => sum + count, 0) || 1;
      // The root makes rare mistakes visible beside a full diagonal.
      return row.map((count) => Math.sqrt(count / total));
    });
    const heatmap = {
      type: "heatmap",
      z: shares,
      zmin: 0,
      zmax: 1,
      colorscale: [[0, "#ffffff"], [0.5, "#9dc6e0"], [1, "#08457e"]],
      showscale: false,
      text: counts.map((row) => row.map((count) => (count ? String(count) : ""))),
      texttemplate: labels.length <= 16 ? "%{text}" : "",
      hovertext: counts.map((row, actual) =>
        row.map((count, said) => `${count} of ${label(labels[actual])} predicted as ${label(labels[said])}`),
      ),
      hoverinfo: "text",
    };
    const names = { showgrid: false, ...(labels.length <= 25 ? ticks(labels) : { showticklabels: false }) };
    const yaxis = axis("actual", { ...names, autorange: "reversed" });
    return { traces: [heatmap], layout: { xaxis: axis("predicted", names), yaxis } };
  }

  function residualFigure() {
    const { actual, predicted } = residuals;
    const points = {
      x: predicted,
      y: actual.map((value, index) => value - predicted[index]),
      mode: "markers",
      marker: { color: BLUE, size: 5, opacity: 0.5 },
      hoverinfo: "x+y",
    };
    const yaxis = axis("actual − predicted", { zeroline: true, zerolinecolor: ORANGE });
    return { traces: [points], layout: { xaxis: axis("predicted"), yaxis } };
  }

  if (!confusion && !residuals) return;
  const section = reveal("#errors");
  section.querySelector("h2").textContent = confusion ? "The winner's confusion matrix" : "The winner's residuals";
  section.querySelector(".key").textContent = `On ${confusion ? "the" : "a sample of the"} ${rows} rows.`;
  chart(section.querySelector(".chart"), confusion ? confusionFigure : residualFigure);
})();
