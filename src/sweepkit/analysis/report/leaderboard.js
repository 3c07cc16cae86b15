// The leaderboard and the filters, which decide what the other sections show.
(() => {
  const PAGE = 100;
  const choice = { kinds: new Set(), ticked: new Set(), column: null, way: 1, rows: PAGE };
  const any = (test) => data.trials.some(test);

  const place = ({ rank, tied }) => [rank, tied ? `${rank} (tied with 1)` : (rank ?? "")];

  // A cell is what to sort by, and what to show.
  const columns = [
    { name: "trial", cell: (trial) => [trial.name, trial.name] },
    !data.comparison && { name: "rank", cell: place },
    any((trial) => trial.label) && { name: "label", cell: (trial) => [trial.label, trial.label ?? ""] },
    ...data.parameters.map(({ name }, index) => ({ name, cell: (trial) => trial.params[index] })),
    ...data.objectives.map((name, index) => ({ name, cell: (trial) => trial.scores[index] })),
    data.repeated && { name: "mean of seeds (95%)", cell: (trial) => trial.mean ?? [null, ""] },
    { name: "best epoch", cell: (trial) => trial.best },
    any((trial) => trial.gap[0] !== null) && { name: "gap", cell: (trial) => trial.gap },
    { name: "verdict", cell: (trial) => [trial.status, badge(trial)] },
  ].filter(Boolean);

  // A word such as `dropout>=0.2` tests a column; any other is looked for in the trial's text.
  function matcher(word) {
    const [, name, operator, wanted] = word.match(/^(.+?)(<=|>=|=|<|>)(.+)$/) ?? [];
    const path = data.parameters.find((parameter) => parameter.path.toLowerCase() === name);
    const column = columns.find((one) => one.name.toLowerCase() === (path?.name.toLowerCase() ?? name));
    if (!column) {
      const text = (trial) => [trial.name, trial.label, trial.status, trial.state, ...settings(trial)].join(" ");
      return (trial) => text(trial).toLowerCase().includes(word);
    }
    return (trial) => {
      const [value, text] = column.cell(trial);
      if (operator.endsWith("=") && String(text).toLowerCase() === wanted) return true;
      const difference = value === null ? NaN : value - wanted;
      return operator.includes(difference < 0 ? "<" : difference > 0 ? ">" : difference === 0 ? "=" : "none");
    };
  }

  function apply() {
    const matchers = $("#search").value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/\s+/).map(matcher);
    const passes = (trial) =>
      (!choice.kinds.size || choice.kinds.has(trial.kind)) && matchers.every((matches) => matches(trial));
    view.listed = data.trials.filter(passes);
    if (choice.column) {
      const key = new Map(view.listed.map((trial) => [trial, choice.column.cell(trial)[0]]));
      const missing = (trial) => key.get(trial) === null;
      view.listed.sort((a, b) => missing(a) - missing(b) || choice.way * ascending(key.get(a), key.get(b)));
    }
    fillRows();
    chartTicked();
  }

  function chartTicked() {
    const ticked = view.listed.filter((trial) => choice.ticked.has(trial));
    view.charted = ticked.length ? ticked : view.listed;
    count();
    changed();
  }

  function count() {
    const [shown, all] = [view.charted.length, data.trials.length];
    $("#count").textContent = `${shown.toLocaleString("en")} of ${all.toLocaleString("en")} trials`;
    $("#clear").hidden = shown === all;
  }

  function toggle(set, item) {
    if (!set.delete(item)) set.add(item);
    return set.has(item);
  }

  function row(trial) {
    const onchange = () => {
      toggle(choice.ticked, trial);
      chartTicked();
    };
    const tick = element("input", { type: "checkbox", checked: choice.ticked.has(trial), onchange });
    const cells = columns.slice(1).map(({ cell }) => element("td", {}, cell(trial)[1]));
    const name = element("td", {}, element("label", {}, tick, trial.name));
    return element("tr", { className: trial.winner ? "winner" : "", title: trial.reason ?? "" }, name, ...cells);
  }

  function fillRows() {
    $("#leaderboard tbody").replaceChildren(...view.listed.slice(0, choice.rows).map(row));
    showMore($("#more-rows"), view.listed.length - choice.rows);
  }

  function heading(column) {
    const cell = element("th", { scope: "col" });
    const onclick = () => {
      choice.way = choice.column === column ? -choice.way : 1;
      choice.column = column;
      for (const other of cell.parentNode.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", choice.way > 0 ? "ascending" : "descending");
      apply();
    };
    const breakable = column.name.split(/(?<=[_.])/).flatMap((part) => [part, element("wbr")]);
    cell.append(element("button", { onclick }, ...breakable));
    return cell;
  }

  function chip(kind) {
    const amount = data.trials.filter((trial) => trial.kind === kind).length;
    const button = element("button", { className: `status ${kind}` }, `${kind.replace("_", " ")} ${amount}`);
    button.onclick = () => {
      button.setAttribute("aria-pressed", toggle(choice.kinds, kind));
      apply();
    };
    return button;
  }

  if (data.trials.length < 2) return;
  reveal("#filters");
  reveal("#leaderboard").querySelector("thead").append(element("tr", {}, ...columns.map(heading)));
  $("#kinds").append(...[...new Set(data.trials.map((trial) => trial.kind))].map(chip));
  const example = settings(data.trials[0])[0];
  if (example) $("#search").placeholder = `Filter, such as ${example}`;
  $("#search").oninput = apply;
  $("#clear").onclick = () => {
    choice.kinds.clear();
    choice.ticked.clear();
    $("#search").value = "";
    for (const button of $("#kinds").children) button.removeAttribute("aria-pressed");
    apply();
  };
  $("#more-rows").onclick = () => {
    choice.rows += 4 * PAGE;
    fillRows();
  };
  fillRows();
  count();
})();
