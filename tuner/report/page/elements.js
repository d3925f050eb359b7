// The parts that every section is built from. A string becomes a text node, never markup.

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on"))
      node[name] = value;
    else if (value != null && value !== false)
      node.setAttribute(name, value);
  }
  node.replaceChildren(...children.flat(2).filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (id, ...children) => furnish(document.getElementById(id), {}, children);

const heading = (title, ...controls) =>
  html("div", {class: "controls"}, html("h2", {}, title), ...controls);
const caption = (...parts) => html("p", {}, ...parts);

const grouped = new Intl.NumberFormat("en");
const count = (value) => grouped.format(value);
const digits = (value) => (value >= 999.5 ? count(Math.round(value)) : value.toPrecision(3));
const percent = (share) => `${Math.round(100 * share)}%`;
const factor = (ratio) => `${ratio < 10 ? ratio.toFixed(2) : digits(ratio)}×`;

function duration(ms, figure = digits) {
  if (ms < 1) return `${figure(ms * 1000)} µs`;
  if (ms < 1000) return `${figure(ms)} ms`;
  return ms < 600e3 ? `${figure(ms / 1000)} s` : `${figure(ms / 60e3)} min`;
}

// Calls `choose` with the index of the name that is picked.
function menu(label, names, chosen, choose) {
  const options = names.map((name, index) => html("option", {selected: index === chosen}, name));
  const onchange = (event) => choose(event.target.selectedIndex);
  return html("label", {}, `${label} `, html("select", {onchange}, options));
}

// `from` and `to` are shares of its width.
function bar(from, to, classes = "quiet") {
  const [left, right] = [from, to].map((share) => 100 * Math.min(1, Math.max(0, share)));
  return html(
    "span", {class: `bar ${classes}`},
    html("span", {style: `left: ${Math.min(left, right)}%; width: ${Math.abs(right - left)}%`}));
}

function showTip(event, text) {
  const tip = fill("tip", text);
  tip.hidden = !text;
  const before = event.clientX > innerWidth / 2;
  const above = event.clientY > innerHeight / 2;
  tip.style.left = `${event.clientX + (before ? -14 - tip.offsetWidth : 14)}px`;
  tip.style.top = `${event.clientY + (above ? -14 - tip.offsetHeight : 14)}px`;
}

const withTip = (text) => ({
  onmousemove: (event) => showTip(event, text),
  onmouseleave: (event) => showTip(event, ""),
});

const pageSize = 100;

// Padding puts k=512 before k=1024. Intl.Collator would too, but it is slow on 100,000 long texts.
const sortKey = (value) =>
  (typeof value === "string" ? value.replace(/\d+/g, (run) => run.padStart(10, "0")) : value);
const compare = (a, b) => (a < b ? -1 : Number(a > b));

// Rows without a value come last, in either direction.
function sorted(rows, value, direction) {
  const missing = (key) => key == null || key === "";
  const groups = groupBy(rows, (row) => (missing(value(row)) ? null : value(row)));
  const last = groups.get(null) ?? [];
  groups.delete(null);
  const keyed = [...groups].map(([key, group]) => ({key: sortKey(key), group}));
  keyed.sort((a, b) => direction * compare(a.key, b.key));
  return keyed.flatMap(({group}) => group).concat(last);
}

// Sorts by any column, and holds only one page of rows in the document. A column has a `title` and
// a `value` to sort by, and may have a `show` for it and a `class`. An empty one is left out.
function dataTable(allColumns, allRows, {sortBy, rowAttributes = () => ({})} = {}) {
  const columns = allColumns.filter(({value}) => allRows.some((row) => (value(row) ?? "") !== ""));
  const [body, pager] = [html("tbody"), html("div", {class: "controls"})];
  const headers = columns.map(
    (column, index) => html(
      "th", {class: column.class}, html("button", {onclick: () => sort(index)}, column.title)));
  const frame = html(
    "div", {class: "scroll"}, html("table", {}, html("thead", {}, html("tr", {}, headers)), body));
  let rows = allRows;

  function cell(column, row) {
    const value = column.value(row);
    const show = column.show ?? String;
    return html("td", {class: column.class}, (value ?? "") === "" ? "" : show(value, row));
  }

  function turnTo(start) {
    const end = Math.min(start + pageSize, rows.length);
    furnish(
      body, {},
      rows.slice(start, end)
        .map((row) => html("tr", rowAttributes(row), columns.map((column) => cell(column, row)))));
    furnish(pager, {}, rows.length <= pageSize ? [] : [
      caption(`${count(start + 1)} to ${count(end)} of ${count(rows.length)}`),
      html("button", {disabled: start === 0, onclick: () => turnTo(start - pageSize)}, "Previous"),
      html("button", {disabled: end === rows.length, onclick: () => turnTo(end)}, "Next")
    ]);
    frame.scrollTop = 0;
  }

  function sort(index) {
    const reverse = headers[index].getAttribute("aria-sort") === "ascending";
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[index].setAttribute("aria-sort", reverse ? "descending" : "ascending");
    rows = sorted(allRows, columns[index].value, reverse ? -1 : 1);
    turnTo(0);
  }

  const first = columns.findIndex(({title}) => title === sortBy);
  if (first >= 0)
    sort(first);
  else
    turnTo(0);
  return [frame, pager];
}
