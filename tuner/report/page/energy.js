// The section about a problem that was tuned for energy: what each variant's speed costs.

function energy(joules, figure = digits) {
  if (joules < 1e-3) return `${figure(joules * 1e6)} µJ`;
  return joules < 1 ? `${figure(joules * 1000)} mJ` : `${figure(joules)} J`;
}

// The points that no other beats in both time and energy, the fastest first.
function frontOf(points) {
  const front = [];
  for (const point of [...points].sort((a, b) => a.x - b.x || a.y - b.y)) {
    if (front.length === 0 || point.y < front.at(-1).y) front.push(point);
  }
  return front;
}

function showEnergy(setup, {trials, winner, energyWinner}) {
  const metered = trials.filter((trial) => counts(trial) && trial.joules > 0);
  document.getElementById("energy").hidden = metered.length === 0;
  if (metered.length === 0) {
    fill("energy");
    return;
  }
  const points = [...groupBy(metered, variantName)].map(([name, {length, [length - 1]: trial}]) => {
    const {ms, joules} = trial;
    const text = `${energy(joules)} in ${duration(ms)}, at ${digits(1000 * joules / ms)} W`;
    return {x: ms, y: joules, name, trial, describe: () => `${text}\n${name}`};
  });
  const front = frontOf(points);
  const plot = new Plot(
    logAxis("Time of a call", points.map(({x}) => x), (ms) => duration(ms, plainly)),
    logAxis("Energy of a call", points.map(({y}) => y), (joules) => energy(joules, plainly)));
  plot.line(front, "best");
  const families = groupBy(points, ({trial}) => trial.family);
  for (const [family, group] of families) plot.dots(group, setup.colour(family), 7, 0.9);
  const [quickest, thriftiest] =
    [winner, energyWinner].map((won) => won && points.find(({name}) => name === variantName(won)));
  if (quickest) plot.ring(quickest, 6);
  if (thriftiest) plot.ring(thriftiest, 9, "chosen");
  fill(
    "energy", heading("Time and energy"),
    caption(
      thriftiest && [
        "The energy winner, in the large ring, takes ", html("b", {}, energy(thriftiest.y)), ": ",
        html("code", {}, thriftiest.name), ". "
      ],
      thriftiest && quickest &&
        `That is ${factor(thriftiest.y / quickest.y)} the energy of the time winner, in the ` +
          `small ring, and ${factor(thriftiest.x / quickest.x)} its time. `,
      `The line joins the ${count(front.length)} of ${count(points.length)} metered variants `,
      "that no other beats in both. Times are those under sustained load."),
    plot.node, legend(setup, families.keys()));
}
