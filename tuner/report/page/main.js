// Ties the sections to the chosen setup and problem.

function showSetup(setup) {
  let chosen = setup.problems.find((problem) => problem.winner) ?? setup.problems[0];
  const problemMenu = menu(
    "Problem", setup.problems.map(({name}) => name), 0, (index) => choose(setup.problems[index]));

  function choose(problem) {
    chosen = problem;
    problemMenu.control.selectedIndex = setup.problems.indexOf(problem);
    for (const row of document.querySelectorAll("#speed tbody tr")) {
      row.classList.toggle("chosen", row.dataset.key === problem.key);
    }
    showWinner(setup, problem);
    showProgress(setup, problem);
    showRoofline(setup, problem, choose);
    showParameters(problem);
    showEnergy(setup, problem);
    showTrials(setup, problem);
  }

  const timing = setup.timing === "after_writer" ? "after a writer" : `${setup.timing} inputs`;
  document.title = `${setup.operation} on ${setup.device}, ${timing}`;
  fill("title", document.title);
  fill("problem", problemMenu);
  showSummary(setup);
  showSpeed(setup, choose, (problem) => problem === chosen);
  showFailures(setup);
  choose(chosen);
}

function start() {
  const classes = document.documentElement.classList;
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => classes.toggle("dark", system.matches);
  system.onchange();
  document.getElementById("theme").onclick = () => classes.toggle("dark");

  const {database, version, texts, setups} =
    JSON.parse(document.getElementById("data").textContent);
  const names =
    setups.map((each) => `${each.operation}, ${each.device} (${each.smCount} SMs), ${each.timing}`);
  const show = (index) => showSetup(readSetup(setups[index], texts));
  fill("origin", `${database}, reported by tilesmith ${version}`);
  fill("setups", setups.length > 1 && menu("Results", names, 0, show));
  show(0);
}

start();
