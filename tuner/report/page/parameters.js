// The sections about what one family's parameters do on one problem.

// A cell or a label for a group of trials. The nearer its fastest is to `bestMs`, the deeper it is
// shaded; a few percent show, and everything past twice as slow is pale.
function shaded(tag, trials, bestMs, label) {
  const best = fastest(trials);
  const ratio = best.ms / bestMs;
  const depth = 0.06 + 0.94 * Math.max(0, 1 - Math.sqrt(Math.log2(ratio)));
  const classes = `shaded${depth > 0.62 ? " deep" : ""}${tag === "span" ? " value" : ""}`;
  const tip = withTip(`Fastest of ${count(trials.length)}: ${describeTrial(best)}`);
  return html(tag, {class: classes, style: `--depth: ${depth}`, ...tip}, label ?? factor(ratio));
}

function showParameters(problem) {
  const families = [...groupBy(searchOf(problem).filter(counts), (trial) => trial.family)].sort(
    ([, a], [, b]) => fastest(a).ms - fastest(b).ms);
  const names = families.map(([family, trials]) => `${family}, ${duration(fastest(trials).ms)}`);

  function show(index) {
    const trials = families[index]?.[1] ?? [];
    const parameters = parametersOf(trials).sort((a, b) => b.effect - a.effect);
    const bestMs = fastest(trials)?.ms;
    const share = (effect) => [percent(effect), bar(0, effect)];
    const labels = (values) =>
      values.map((each) => shaded("span", each.trials, bestMs, each.value));
    const columns = [
      {title: "Parameter", value: ({name}) => name},
      {title: "Explains", value: ({effect}) => effect, show: share, class: "number"},
      {
        title: "Values",
        value: ({values}) => values.length,
        show: (_, {values}) => labels(values),
        class: "prose"
      },
    ];
    const explanation = caption(
      "The share of the variance of log time that each explains alone, ",
      `over ${count(trials.length)} trials. A search favours good values, so this describes `,
      "what was tried. The stronger a value's colour, the faster its best trial.");
    fill(
      "importance",
      heading("Which parameters matter", names.length > 0 && menu("Family", names, index, show)),
      parameters.length === 0 ? caption("No parameter took two values in trials that passed.") :
                                [explanation, dataTable(columns, parameters)]);
    // There is more room for rows than for columns.
    const down = parameters[1]?.values.length > parameters[0]?.values.length ? 1 : 0;
    showHeatMap(parameters, bestMs, down, 1 - down);
  }

  show(Math.max(0, families.findIndex(([family]) => family === problem.winner?.family)));
}

function showHeatMap(parameters, bestMs, down, across) {
  if (parameters.length < 2) {
    fill("heat", heading("Heat map"), caption("It takes two parameters that vary."));
    return;
  }
  const [rows, columns] = [parameters[down], parameters[across]];
  const columnOf =
    new Map(columns.values.flatMap(({value, trials}) => trials.map((trial) => [trial, value])));
  const body = rows.values.map((row) => {
    const cells = groupBy(row.trials, (trial) => columnOf.get(trial));
    return html(
      "tr", {}, html("th", {}, row.value),
      columns.values.map(
        ({value}) => (cells.has(value) ? shaded("td", cells.get(value), bestMs) : html("td"))));
  });
  const titles = columns.values.map(({value}) => html("th", {}, value));
  const head = html("thead", {}, html("tr", {}, html("th"), titles));
  const names = parameters.map(({name}) => name);
  // Choosing the other axis's parameter swaps the two.
  const chooseRows = (index) =>
    showHeatMap(parameters, bestMs, index, index === across ? down : across);
  const chooseColumns = (index) =>
    showHeatMap(parameters, bestMs, index === down ? across : down, index);
  fill(
    "heat",
    heading(
      "Heat map", menu("Rows", names, down, chooseRows),
      menu("Columns", names, across, chooseColumns)),
    caption(
      "The fastest trial with each pair of values, over the family's fastest. ",
      "A blank pair was not tried, or did not pass."),
    html("div", {class: "scroll"}, html("table", {}, head, html("tbody", {}, body))));
}
