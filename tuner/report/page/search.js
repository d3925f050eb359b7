// The sections about one problem's search: its winner, its course and its trials.

const describeTrial = (trial) =>
  `${duration(trial.ms)}, trial ${count(trial.number)}\n${variantName(trial)}`;

function showWinner(setup, {winner, energyWinner}) {
  fill("winner", !winner ? caption(`It has no winner${energyWinner ? " for time" : ""}.`) : [
    familyLabel(setup, winner.family), " won in ", html("b", {}, duration(winner.ms)),
    html("span", {class: "quiet"}, ` (${duration(winner.lowMs)} to ${duration(winner.highMs)}) `),
    html("code", {}, winner.parameters)
  ]);
}

function showProgress(setup, problem) {
  let seconds = 0;
  const points = [];
  for (const trial of searchOf(problem)) {
    seconds += trial.seconds;
    if (counts(trial))
      points.push({x: seconds, y: trial.ms, trial, describe: () => describeTrial(trial)});
  }
  if (points.length === 0) {
    fill("progress", heading("Best so far"), caption("No variant has passed on this problem."));
    return;
  }
  const steps = [points[0]];
  for (const point of points) {
    if (point.y < steps.at(-1).y) steps.push({x: point.x, y: steps.at(-1).y}, point);
  }
  const best = steps.at(-1).y;
  const near = steps.find(({y}) => y <= 1.05 * best);
  const floors = problem.winner?.floorMs > 0 ? [problem.winner.floorMs] : [];

  // A few hopeless variants would press all the others flat.
  const shown = points.filter(({y}) => y <= Math.max(4 * best, points[0].y));
  const hidden = points.length - shown.length;

  const plot = new Plot(
    linearAxis("Seconds of search", seconds || 1),
    logAxis("Time of a call", shown.map(({y}) => y).concat(floors), (ms) => duration(ms, plainly)));
  const families = groupBy(shown, ({trial}) => trial.family);
  for (const [family, group] of families)
    plot.dots(group, setup.colour(family), points.length > 5000 ? 2 : 5, 0.7);
  for (const y of floors) plot.line([{x: 0, y}, {x: seconds, y}], "limit");
  plot.line([...steps, {x: seconds, y: best}], "best");
  fill(
    "progress", heading("Best so far"),
    caption(
      `Within 5% of its best after ${duration(1000 * near.x)}, `,
      `at trial ${count(near.trial.number)}. `,
      "Dots are screening times", hidden > 0 ? `; ${count(hidden)} lie above the chart.` : ".",
      floors.length > 0 && " The floor is dashed."),
    plot.node, legend(setup, families.keys()));
}

function showTrials(setup, problem) {
  const results = html("div");
  const search = html("input", {
    type: "search",
    placeholder: "Filter, as in split_k=4 ok",
    size: 28,
    "aria-label": "Filter",
    oninput: update
  });
  const everywhere = html("input", {type: "checkbox", onchange: update});

  // A word with = must be a whole setting, so that split_k=1 does not find split_k=16.
  function matching(trials) {
    const words = search.value.split(" ").filter(Boolean).map(
      (word) => (/.=./.test(word) ? ` ${word} ` : word));
    return words.length === 0 ? trials : trials.filter((trial) => {
      const {problem, stage, outcome, note, reason} = trial;
      const text = ` ${problem.key} ${variantName(trial)} ${stage} ${outcome} ${note} ${reason}`;
      return words.every((word) => text.includes(word));
    });
  }

  function update() {
    const trials = matching(everywhere.checked ? setup.trials : problem.trials);
    const number = (title, name, show = count) =>
      ({title, value: (trial) => trial[name], show, class: "number"});
    const columns = [
      {title: "Problem", value: (trial) => (everywhere.checked ? trial.problem.name : null)},
      number("Trial", "number"),
      number("Time", "ms", (ms) => duration(ms)),
      {title: "Stage", value: (trial) => trial.stage},
      {
        title: "Outcome",
        value: (trial) => trial.outcome + (trial.note && `, ${trial.note}`),
        show: (outcome) => html("span", {class: outcome === "ok" ? null : "bad"}, outcome)
      },
      number("Registers", "registers"),
      number("Spills", "spillBytes"),
      number("Static shared", "sharedBytes"),
      number("Occupancy", "occupancy", percent),
      {
        title: "Family",
        value: (trial) => trial.family,
        show: (family) => familyLabel(setup, family)
      },
      {title: "Parameters", value: (trial) => trial.parameters, class: "prose"},
      {
        title: "Reason",
        value: (trial) => trial.reason,
        show: (reason) => html(
          "details", {}, html("summary", {}, reason.split("\n", 1)[0]), html("pre", {}, reason))
      },
    ];
    furnish(results, {}, trials.length > 0 ? dataTable(columns, trials, {sortBy: "Time"}) : [
      caption("No trial matches.")
    ]);
  }

  update();
  fill(
    "trials", heading("Trials", html("label", {}, everywhere, " All problems"), search), results);
}
