"use strict";
const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const data = JSON.parse(document.querySelector("#data").textContent);
const [search, more, shown, head, body] = ["#search", "#more", "#shown", ".queries thead", ".queries tbody"].map(
  (selector) => document.querySelector(selector),
);
const searchable = data.text.map((text, row) => [text, data.id[row], ...data.tags[row]].join("\n").toLowerCase());
const collator = new Intl.Collator(undefined, { numeric: true });
let after, before, columns, order, limit, topGrade;

// Strings become text nodes, so nothing from the data is ever read as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

function change(value, text) {
  return element("span", `change ${value > 0 ? "up" : value < 0 ? "down" : "flat"}`, text);
}

function signed(value) {
  return change(value, value ? `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(3)}` : "0");
}

function share(items, counts) {
  return items?.length ? items.filter(counts).length / items.length : null;
}

function queryCell(row) {
  const button = element("button", "", data.text[row]);
  button.ariaExpanded = "false";
  const tags = [...data.tags[row], ...(after.page[row]?.length ? [] : ["no results"])];
  return element("div", "", button, ...tags.map((tag) => element("span", "tag", tag)));
}

function chooseColumns() {
  const [metric, ...others] = data.metrics;
  const fixed = (value) => value.toFixed(3);
  const percent = (value) => `${Math.round(value * 100)}%`;
  const score = (side, name) => (row) => (side === before && !side.page[row] ? null : side.scores[name][row]);
  const was = before?.scores[metric] && score(before, metric);
  const difference = (row) => (was(row) === null ? null : after.scores[metric][row] - was(row));
  const kept = (row) => share(before.page[row], (doc) => after.page[row]?.includes(doc));
  const judged = (row) => share(after.grades[row], (grade) => grade !== null);
  return [
    { name: "Query", value: (row) => data.text[row], show: (_, row) => queryCell(row), style: "" },
    was && { name: "Was", value: was, show: fixed, style: "n extra" },
    metric && { name: metric, value: score(after, metric), show: fixed, style: "n", leads: true },
    was && { name: "Change", value: difference, show: signed, style: "n", leads: true },
    ...others.map((name) => ({ name, value: score(after, name), show: fixed, style: "n extra" })),
    before && { name: "Kept", value: kept, show: percent, style: metric ? "n extra" : "n", leads: !metric },
    metric && { name: "Judged", value: judged, show: percent, style: "n extra" },
    after.drift && { name: "Drift", value: (row) => after.drift[row], show: percent, style: "n extra" },
    after.took && { name: "ms", value: (row) => after.took[row], show: String, style: "n extra" },
  ].filter(Boolean);
}

function gradeChip(grade) {
  const chip = element("span", grade === null ? "grade unjudged" : "grade", String(grade ?? "?"));
  chip.title = grade === null ? "Not judged" : `Grade ${grade}`;
  chip.style.setProperty("--share", Math.max(grade, 0) / topGrade);
  return chip;
}

function movement(side, row, doc, place) {
  const other = (side === after ? before : after)?.page[row];
  if (!other) return null;
  const there = other.indexOf(doc);
  if (there < 0) return side === after ? change(0, "new") : change(-1, "out");
  return side === after && there !== place ? change(there - place, String(Math.abs(there - place))) : null;
}

function ranking(side, row) {
  const results = (side.page[row] ?? []).map((doc, place) => {
    const id = element("span", data.titles[doc] ? "quiet" : "", data.documents[doc]);
    const grade = side.grades ? gradeChip(side.grades[row][place]) : element("span", "");
    return element("li", "", grade, element("span", "", data.titles[doc], " ", id), movement(side, row, doc, place));
  });
  const empty = element("p", "quiet", side.page[row] ? "No results." : "This query was not run.");
  const terms = side.terms?.[row]?.length && element("p", "quiet", `Added: ${[...new Set(side.terms[row])].join(", ")}`);
  const list = results.length ? element("ol", "ranking", ...results) : empty;
  return element("div", "", element("h3", "", side.label), list, terms);
}

function toggle(line, row) {
  const button = line.querySelector("button");
  const opening = button.ariaExpanded === "false";
  button.ariaExpanded = String(opening);
  if (!opening) return line.nextElementSibling.remove();
  const cell = element("td", "", element("div", "columns", before && ranking(before, row), ranking(after, row)));
  cell.colSpan = columns.length;
  line.after(element("tr", "opened", cell));
}

function queryLine(row) {
  const cells = columns.map(({ value, show, style }) => element("td", style, value(row) === null ? "–" : show(value(row), row)));
  const line = element("tr", "query", ...cells);
  line.addEventListener("click", () => toggle(line, row));
  return line;
}

function drawRows() {
  const wanted = search.value.trim().toLowerCase();
  const values = data.text.map((_, row) => order.column.value(row));
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  const rows = [...values.keys()].filter((row) => searchable[row].includes(wanted));
  const exact = (row) => data.text[row].toLowerCase() === wanted;
  const unknown = (row) => values[row] === null;
  rows.sort((a, b) => exact(b) - exact(a) || unknown(a) - unknown(b) || order.sign * compare(values[a], values[b]));
  body.replaceChildren(...rows.slice(0, limit).map(queryLine));
  shown.textContent = `${Math.min(limit, rows.length).toLocaleString()} of ${rows.length.toLocaleString()}`;
  more.hidden = rows.length <= limit;
}

function sortBy(column) {
  order = { column, sign: order?.column === column ? -order.sign : 1 };
  const direction = order.sign > 0 ? "ascending" : "descending";
  columns.forEach((one, at) => (head.rows[0].cells[at].ariaSort = one === column ? direction : null));
  drawRows();
}

function openView(number) {
  document.querySelectorAll(".panel").forEach((panel, at) => panel.classList.toggle("closed", at !== number));
  document.querySelectorAll(".tabs button").forEach((tab, at) => (tab.ariaPressed = String(at === number)));
  [after, before] = data.views[number].map((side) => data.sides[side]);
  topGrade = [after.grades, before?.grades].flat(2).reduce((top, grade) => Math.max(top, grade ?? 0), 1);
  columns = chooseColumns();
  limit = FIRST_ROWS;
  const headings = columns.map((column) => {
    const button = element("button", "", column.name);
    button.addEventListener("click", () => sortBy(column));
    return element("th", column.style, button);
  });
  head.replaceChildren(element("tr", "", ...headings));
  sortBy(columns.findLast((column) => column.leads) ?? columns[0]);
}

search.addEventListener("input", drawRows);
more.addEventListener("click", () => {
  limit += MORE_ROWS;
  drawRows();
});
document.querySelectorAll(".tabs button").forEach((tab, at) => tab.addEventListener("click", () => openView(at)));
for (const link of document.querySelectorAll(".movers a")) {
  link.addEventListener("click", () => {
    search.value = link.textContent;
    drawRows();
    body.rows[0].click();
  });
}
openView(0);
