"use strict";
const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const data = JSON.parse(document.querySelector("#data").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });
const topGrade = data.sides.flatMap((side) => side.grades ?? []).flat().reduce((top, grade) => Math.max(top, grade ?? 0), 1);
let folded; // Each query's text and details, folded on the first search.

// Case, accents and spaces do not matter to a search.
function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\s]/g, "");
}

// Strings become text nodes, so nothing from the data is ever read as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

function figureCell(column, row) {
  const text = column.cells[row];
  const direction = { "+": "up", "−": "down" }[text[0]] ?? "flat";
  const content = text && column.kind === "signed" ? element("span", `change ${direction}`, text) : text;
  return element("td", `n ${column.kind}`, content || "–");
}

function gradeChip(grade) {
  const chip = element("span", grade === null ? "grade unjudged" : "grade", String(grade ?? "?"));
  chip.title = grade === null ? "Not judged" : `Grade ${grade}`;
  chip.style.setProperty("--share", Math.max(grade, 0) / topGrade);
  return chip;
}

// Only the move of a relevant result is good or bad news, so only that has a colour.
function movement(place, otherPlace, isEarlier, grade) {
  const arrow = (direction, text) => element("span", `change ${direction} ${grade > 0 ? "" : "plain"}`, text);
  if (otherPlace < 0) return isEarlier ? arrow("down", "out") : arrow("flat", "new");
  if (isEarlier || otherPlace === place) return null;
  return arrow(otherPlace > place ? "up" : "down", String(Math.abs(otherPlace - place)));
}

function ranking(side, other, isEarlier, row) {
  const results = (side.page[row] ?? []).map((doc, place) => {
    const id = element("span", data.titles[doc] ? "quiet" : "", data.documents[doc]);
    const grade = side.grades?.[row][place];
    const chip = side.grades ? gradeChip(grade) : element("span", "");
    const moved = other?.page[row] && movement(place, other.page[row].indexOf(doc), isEarlier, grade);
    return element("li", "", chip, element("span", "", data.titles[doc], " ", id), moved);
  });
  const empty = element("p", "quiet", side.page[row] ? "No results." : "This query was not run.");
  const terms = side.terms?.[row]?.length && element("p", "quiet", `Added: ${[...new Set(side.terms[row])].join(", ")}`);
  const list = results.length ? element("ol", "ranking", ...results) : empty;
  return element("div", "", element("h3", "", side.label), list, terms);
}

function missingDocuments(documents) {
  const lines = documents.map(([name, cause, detail]) =>
    element("p", "", element("b", "", cause), ` ${name} `, element("span", "quiet", detail)),
  );
  return element("div", "missing", element("h3", "", "Not on the first page"), ...lines);
}

class QueryTable {
  opened = new Set();
  limit = FIRST_ROWS;

  constructor(panel, table) {
    this.table = table;
    this.order = table.order;
    this.search = panel.querySelector(".filters input");
    this.filters = [...panel.querySelectorAll(".filters select")];
    this.headings = [...panel.querySelectorAll(".queries > thead th")];
    this.body = panel.querySelector(".queries > tbody");
    this.status = panel.querySelector(".more span");
    this.more = panel.querySelector(".more button");

    this.headings.forEach((heading, at) => {
      const button = element("button", "", ...heading.childNodes);
      button.addEventListener("click", () => this.sortBy(at));
      heading.append(button);
    });
    panel.querySelector(".filters").addEventListener("input", () => this.choose());
    this.more.addEventListener("click", () => {
      this.limit += MORE_ROWS;
      this.draw();
    });
    for (const link of panel.querySelectorAll("a[data-row]")) {
      link.addEventListener("click", (event) => {
        event.preventDefault();
        this.reveal(Number(link.dataset.row));
      });
    }
    this.choose();
  }

  sortBy(at) {
    const sign = this.headings[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const number = (text) => parseFloat(text.replace("−", "-").replaceAll(",", ""));
    const values = this.table.columns[at - 1]?.cells.map(number); // The first heading is that of the text.
    const byText = (a, b) => sign * collator.compare(data.texts[a], data.texts[b]);
    const byFigure = (a, b) => isNaN(values[a]) - isNaN(values[b]) || sign * (values[a] - values[b]) || 0;
    this.order = [...this.table.order].sort(values ? byFigure : byText);
    this.choose();
  }

  // Keeps the rows that pass every filter. An exact match of the search comes first.
  choose() {
    this.rows = this.order;
    this.chosen = [];
    for (const filter of this.filters) {
      filter.classList.toggle("chosen", filter.value !== "");
      if (filter.value === "") continue;
      const kept = new Set(this.table.filters[filter.name][filter.value]);
      this.rows = this.rows.filter((row) => kept.has(row));
      this.chosen.push(`${filter.name}: ${filter.selectedOptions[0].dataset.label}`);
    }
    const wanted = fold(this.search.value);
    if (wanted) {
      folded ??= data.texts.map((text, row) => [fold(text), fold(data.details[row])]);
      this.rows = this.rows.filter((row) => folded[row].some((text) => text.includes(wanted)));
      this.rows.sort((a, b) => folded[b].includes(wanted) - folded[a].includes(wanted));
      this.chosen.push(`Search: ${this.search.value}`);
    }
    this.draw();
  }

  // Opens one row, at the top of the table if it is not among those shown.
  reveal(row) {
    for (const control of [this.search, ...this.filters]) control.value = "";
    this.choose();
    if (this.rows.indexOf(row) >= this.limit) this.rows = [row, ...this.rows.filter((other) => other !== row)];
    this.opened.add(row);
    this.draw();
    const line = this.body.querySelector(`[data-row="${row}"]`);
    line.querySelector("button").focus({ preventScroll: true });
    line.scrollIntoView();
  }

  draw() {
    const shown = this.rows.slice(0, this.limit);
    const lines = shown.flatMap((row) => (this.opened.has(row) ? [this.line(row), this.rankings(row)] : [this.line(row)]));
    this.body.replaceChildren(...lines);
    const count = `${shown.length.toLocaleString("en")} of ${this.rows.length.toLocaleString("en")}`;
    this.status.textContent = [count, ...this.chosen].join(" · ");
    this.more.hidden = this.rows.length <= this.limit;
  }

  line(row) {
    const button = element("button", "text", data.texts[row]);
    button.setAttribute("aria-expanded", this.opened.has(row));
    const details = data.details[row] && element("span", "id", data.details[row]);
    const labels = this.table.labels[row].map((label) => element("span", "tag", label));
    const figures = this.table.columns.map((column) => figureCell(column, row));
    const line = element("tr", "query", element("td", "", button, details, ...labels), ...figures);
    line.dataset.row = row;
    line.addEventListener("click", () => {
      if (this.opened.delete(row)) {
        line.nextElementSibling.remove();
      } else {
        this.opened.add(row);
        line.after(this.rankings(row));
      }
      button.setAttribute("aria-expanded", this.opened.has(row));
    });
    return line;
  }

  rankings(row) {
    const [after, before] = this.table.sides.map((side) => data.sides[side]);
    const missing = this.table.missing[row];
    const parts = [before && ranking(before, after, true, row), ranking(after, before, false, row), missing && missingDocuments(missing)];
    const cell = element("td", "", element("div", "columns", ...parts));
    cell.colSpan = this.headings.filter((heading) => getComputedStyle(heading).display !== "none").length;
    return element("tr", "opened", cell);
  }
}

const panels = document.querySelectorAll(".panel");
const tabs = document.querySelectorAll(".tabs button");

function openPanel(number) {
  panels.forEach((panel, at) => panel.classList.toggle("closed", at !== number));
  tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", at === number));
}

panels.forEach((panel, at) => new QueryTable(panel, data.tables[at]));
tabs.forEach((tab, at) => tab.addEventListener("click", () => openPanel(at)));
openPanel(0);
document.documentElement.classList.add("scripted");
