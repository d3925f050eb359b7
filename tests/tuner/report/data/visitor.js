// Lets a test use the report as a reader would.
function all(selector) { return [...document.querySelectorAll(selector)]; }
function text(selector) { return all(selector)[0].textContent; }
function background() { return getComputedStyle(document.body).backgroundColor; }

function cells(section) {
  return all(`#${section} tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
}

function press(within, label) {
  all(`${within} button`).find((button) => button.textContent === label).click();
}

function pick(label, option) {
  const {control} = all("label").find((each) => each.textContent.startsWith(label));
  control.value = option;
  control.dispatchEvent(new Event("change"));
}

function enter(words) {
  const [input] = all("input[type=search]");
  input.value = words;
  input.dispatchEvent(new Event("input"));
}

// Leaves the steps' result as the only content, escaped so that it reads the same as HTML.
function visit(steps) {
  const output = document.createElement("output");
  output.textContent = JSON.stringify(steps())
    .replace(/[<>&]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
  document.body.replaceChildren(output);
}
