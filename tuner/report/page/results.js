// Reads what report.cpp wrote, and computes the figures that the sections show.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const geometricMean = (values) => Math.exp(mean(values.map(Math.log)));
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function leastBy(items, measure) {
  let [best, bestValue] = [undefined, Infinity];
  for (const item of items) {
    const value = measure(item);
    if (value < bestValue) [best, bestValue] = [item, value];
  }
  return best;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const fastest = (trials) => leastBy(trials, (trial) => trial.ms);
const variantName = ({family, parameters}) => `${family} ${parameters}`.trim();
const wordsOf = (key) => key.match(/[^ =]*=('[^']*'|"[^"]*"|\S*)/g) ?? [];
const failed = (trial) => trial.outcome !== "ok";

// A setup is one operation on one device in one timing mode.
function readSetup(stored, texts) {
  const problems = sorted(Object.entries(stored.problems), ([key]) => key, 1).map(([key, rest]) => {
    const problem = {key, ...rest};
    problem.trials = (rest.trials ?? []).map((row, index) => {
      const [family, parameters, stage, outcome, reason, note] =
        row.slice(0, 6).map((i) => texts[i]);
      const [ms, seconds, registers, spillBytes, sharedBytes, occupancy, joules] = row.slice(6);
      return {
        problem,
        number: index + 1,
        family,
        parameters,
        stage,
        outcome,
        reason,
        note,
        ms,
        seconds,
        registers,
        spillBytes,
        sharedBytes,
        occupancy,
        joules
      };
    });
    return problem;
  });

  // What all problems have in common is said once.
  const words = problems.map(({key}) => wordsOf(key));
  const common =
    words.length < 2 ? [] : words[0].filter((word) => words.every((w) => w.includes(word)));
  problems.forEach((problem, index) => {
    problem.name = words[index].filter((word) => !common.includes(word)).join(" ") || problem.key;
  });
  const trials = problems.flatMap((problem) => problem.trials);
  const families = [...new Set(trials.map((trial) => trial.family))].sort();
  const colour = (family) => `var(--series-${families.indexOf(family) % 8})`;
  return {...stored, problems, trials, colour, common: common.join(" ")};
}

// The search of the problem's latest sources and compiler.
const searchOf = (problem) =>
  problem.trials.filter((trial) => trial.stage === "search" && trial.note !== "superseded");

// Only a variant that could win counts in a chart.
const counts = (trial) => trial.ms > 0 && trial.note === "";

// A family's parameters by name. Each has its trials by value, in the values' order.
function parametersOf(trials) {
  const parameters = new Map();
  for (const [setting, group] of settingsOf(trials)) {
    const [name, value] =
      [setting.slice(0, setting.indexOf("=")), setting.slice(setting.indexOf("=") + 1)];
    if (!parameters.has(name)) parameters.set(name, []);
    parameters.get(name).push({value, trials: group});
  }
  const order = (a, b) => a.value - b.value || compare(sortKey(a.value), sortKey(b.value));
  return [...parameters]
    .filter(([, values]) => values.length > 1)
    .map(
      ([name, values]) =>
        ({name, values: values.sort(order), effect: explained(values.map((each) => each.trials))}));
}

function settingsOf(trials) {
  const settings = new Map();
  for (const trial of trials) {
    for (const setting of wordsOf(trial.parameters)) {
      if (!settings.has(setting)) settings.set(setting, []);
      settings.get(setting).push(trial);
    }
  }
  return settings;
}

// The share of the variance of log time that lies between the groups. This is omega squared, which
// takes off what chance gives to a parameter with many values.
function explained(groups) {
  const logs = groups.map((trials) => trials.map((trial) => Math.log(trial.ms)));
  const squares = (values) => {
    const centre = mean(values);
    return sum(values.map((value) => (value - centre) ** 2));
  };
  const all = logs.flat();
  const [total, within] = [squares(all), sum(logs.map(squares))];
  if (total === 0 || all.length === groups.length) return 0;
  const noise = within / (all.length - groups.length);
  return Math.max(0, (total - within - (groups.length - 1) * noise) / (total + noise));
}

// Failures that differ only in their numbers, or in the call that showed them, have one cause.
function causeOf({reason}) {
  const line = reason.split("\n", 1)[0];
  return line.replace(/, on \S.* inputs\b.*/, "").replace(/-?\b\d[\d.]*(e[-+]?\d+)?\b/g, "#");
}
