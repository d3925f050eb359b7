// The sections about all of a setup's problems.

const familyLabel = (setup, family) =>
  html("span", {}, html("span", {class: "dot", style: `color: ${setup.colour(family)}`}), family);
const legend = (setup, families, ...more) => html(
  "div", {class: "legend"}, [...families].sort().map((family) => familyLabel(setup, family)), more);

// Both sides of a ratio were timed in turns, in one run of `bench`.
const overVendor = ({bench}, side) => (bench?.[side] ? bench[side] / bench.ms : null);
const ofFloor = ({winner}) => winner && winner.floorMs / winner.ms;
const benchIsOld = ({bench, winner}) => bench && winner && bench.variant !== variantName(winner);

function showSummary({problems, trials}) {
  const average = (value, show) => {
    const values = problems.map(value).filter((each) => each > 0);
    return values.length > 0 &&
      [show(geometricMean(values)), `geometric mean of ${count(values.length)}`];
  };
  const won = problems.filter(({winner, energyWinner}) => winner || energyWinner);
  const seconds = sum(trials.map((trial) => trial.seconds));
  const figures = [
    ["Against the vendor's best", average((problem) => overVendor(problem, "bestMs"), factor)],
    ["Of the floor", average(ofFloor, percent)],
    ["Problems", [count(problems.length), `${count(won.length)} with a winner`]],
    ["Trials", [count(trials.length), `${count(trials.filter(failed).length)} failed`]],
    ["Search time", [duration(1000 * seconds), "compiling included"]],
  ];
  const card = ([name, [value, detail]]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value), caption(detail));
  fill("summary", figures.filter(([, figure]) => figure).map(card));
}

function showSpeed(setup, choose, isChosen) {
  const ratios = setup.problems.map((problem) => overVendor(problem, "bestMs")).filter(Boolean);
  const reach =
    Math.max(Math.log(1.25), greatest(ratios.map((ratio) => Math.abs(Math.log(ratio)))));
  const showRatio = (ratio, problem) => {
    const {variant, ms, bestMs, bestName, recordedAt} = problem.bench;
    return html(
      "span",
      withTip(`${duration(ms)}: ${variant}\n${duration(bestMs)}: ${bestName}\n${recordedAt}`),
      benchIsOld(problem) && "* ", factor(ratio),
      bar(0.5, 0.5 + Math.log(ratio) / reach / 2, ratio < 1 ? "centred bad" : "centred good"));
  };
  const number = (title, value, show) => ({title, value, show, class: "number"});
  const columns = [
    {title: "Problem", value: (problem) => problem.name},
    {
      title: "Winner",
      value: ({winner, trials}) => winner?.family ?? (trials.length > 0 ? "none" : "not tuned"),
      show: (family, {winner}) =>
        (!winner ?
           html("span", {class: "quiet"}, family) :
           [
             familyLabel(setup, family), winner.stale && html("span", {class: "bad"}, " stale"),
             Boolean(winner.unchecked) &&
               html("span", {class: "bad"}, ` unchecked: ${winner.unchecked}`)
           ])
    },
    number("Time", ({winner, bench}) => (winner ?? bench)?.ms, (ms) => duration(ms)),
    number("Against the vendor's best", (problem) => overVendor(problem, "bestMs"), showRatio),
    number("Against its default", (problem) => overVendor(problem, "defaultMs"), factor),
    number("Of the floor", ofFloor, (share) => [percent(share), bar(0, share)]),
    number(
      "TFLOP/s", ({winner}) => (winner?.flops ? winner.flops / winner.ms / 1e9 : null), digits),
    number("GB/s", ({winner}) => winner && winner.bytes / winner.ms / 1e6, digits),
  ];
  const rowAttributes = (problem) => ({
    class: isChosen(problem) ? "selectable chosen" : "selectable",
    "data-key": problem.key,
    onclick: () => choose(problem),
  });
  fill(
    "speed", heading("Speed by problem"),
    caption(
      setup.common && `All have ${setup.common}. `,
      "The floor is the time that memory or arithmetic alone needs. ",
      ratios.length > 0 ? "Above 1×, ours is faster than the vendor's library. " :
                          "tilesmith bench adds the vendor's library, where there is one. ",
      setup.problems.some(benchIsOld) && "* The winner has changed since that bench. ",
      "Click a row to look into it."),
    dataTable(columns, setup.problems, {rowAttributes}));
}

// The peak rate depends on the types, so only problems with the same attributes share a roof.
function showRoofline(setup, chosen, choose) {
  const attributes = chosen.attributes ?? setup.trials[0].problem.attributes;
  const problems = setup.problems.filter(
    ({winner, attributes: own}) =>
      own === attributes && winner?.flops > 0 && winner.bytes > 0 && winner.floorMs > 0);
  if (problems.length === 0) {
    fill(
      "roofline", heading("Roofline"),
      caption("No winner of this kind has a count of FLOPs and bytes."));
    return;
  }
  const at = ({winner}, ms) => ({x: winner.flops / winner.bytes, y: winner.flops / ms / 1e9});
  const ours = problems.map((problem) => {
    const {x, y} = at(problem, problem.winner.ms);
    const text = `${problem.name}\n${digits(y)} TFLOP/s, ${percent(ofFloor(problem))} of its floor`;
    return {x, y, problem, describe: () => text, choose: () => choose(problem)};
  });
  const theirs =
    problems.filter(({bench}) => bench?.bestMs).map((each) => at(each, each.bench.bestMs));

  // In TB/s and TFLOP/s. Each is Infinity where it is unknown, and then that side has no roof.
  const measured = (among, rate) =>
    greatest(among.map(({winner}) => winner?.[rate] ?? 0)) / 1e9 || Infinity;
  const bandwidth = measured(setup.problems, "peakBytesPerMs");
  const peak = measured(problems, "peakFlopsPerMs");
  const intensities = ours.map(({x}) => x);
  const roof = [least(intensities) / 1.5, peak / bandwidth, greatest(intensities) * 1.5]
                 .filter((x) => x > 0 && x < Infinity)
                 .sort((a, b) => a - b)
                 .map((x) => ({x, y: Math.min(peak, x * bandwidth)}))
                 .filter(({y}) => y < Infinity);
  const rates = [
    bandwidth < Infinity && `${digits(bandwidth * 1000)} GB/s`,
    peak < Infinity && `${digits(peak)} TFLOP/s`
  ].filter(Boolean);

  const all = ours.concat(theirs, roof);
  const plot = new Plot(
    logAxis("FLOP per byte", all.map(({x}) => x)), logAxis("TFLOP/s", all.map(({y}) => y)));
  if (roof.length > 0) plot.line(roof, "limit");
  for (const point of theirs) plot.ring(point, 3.5);
  const families = groupBy(ours, ({problem}) => problem.winner.family);
  for (const [family, points] of families) plot.dots(points, setup.colour(family), 7, 0.9);
  for (const point of ours.filter(({problem}) => problem === chosen)) plot.ring(point, 8, "chosen");
  fill(
    "roofline", heading("Roofline"),
    caption(
      attributes && `Winners with ${attributes}. `,
      rates.length > 0 ? `The roof is the card's, as measured: ${rates.join(" and ")}.` :
                         "There is no roof: the card's rates were not stored with these winners."),
    plot.node,
    legend(
      setup, families.keys(),
      theirs.length > 0 && html("span", {}, html("span", {class: "dot hollow"}), "vendor's best")));
}

function showFailures(setup) {
  const failures = setup.trials.filter(failed);
  const causes = [
    ...groupBy(failures, (trial) => `${trial.outcome} ${trial.family} ${causeOf(trial)}`).values()
  ].sort((a, b) => b.length - a.length);
  const example = (cause, [trial]) => html(
    "details", {}, html("summary", {}, cause),
    html("pre", {}, `${trial.problem.key}\n${variantName(trial)}\n\n${trial.reason}`));
  const share = (length) => [count(length), bar(0, length / failures.length, "bad")];
  const columns = [
    {title: "Trials", value: (trials) => trials.length, show: share, class: "number"},
    {title: "Outcome", value: ([trial]) => trial.outcome},
    {title: "Family", value: ([trial]) => trial.family, show: (name) => familyLabel(setup, name)},
    {title: "Cause", value: ([trial]) => causeOf(trial), show: example, class: "prose"},
  ];
  fill(
    "failures", heading("Failures by cause"),
    failures.length === 0 ?
      caption("No trial failed, on any problem.") :
      [caption("On all problems. Open a cause for an example."), dataTable(columns, causes)]);
}
