// Turning the replies of searches into elements.
import { sentence } from "./api.js";
import { $, all, chip, copyOf, counted, element, note, number } from "./shell.js";

const SOURCES = { none: "No feedback", top: "Pseudo feedback", marks: "Refined by your marks" };

const gradeChip = (grade) => chip(`Grade ${number(grade)}`, grade > 0 ? "relevant" : "");

// Alone, a system's badges show what feedback moved. With two, the second's compare it with the first.
export function drawRankings(main, beside) {
  const columns = [ranking(main, (hit) => (beside ? hit.rank : hit.rank_before), "without feedback")];
  if (beside) {
    const ranks = new Map(main.hits.map((hit) => [hit.id, hit.rank]));
    columns.push(ranking(beside, (hit) => ranks.get(hit.id), `in ${main.system}`));
    const shared = beside.hits.filter((hit) => ranks.has(hit.id)).length;
    $(".summary", columns[1]).append(` · ${shared} of ${beside.hits.length} shared`);
  } else if (main.feedback !== "none") {
    const entered = main.hits.filter((hit) => !hit.rank_before || hit.rank_before > main.hits.length);
    $(".summary", columns[0]).append(` · ${entered.length} new on this page`);
  }
  gliding(() => $("#rankings").replaceChildren(...columns));
  $("#terms").replaceChildren(...(beside ? [main, beside].flatMap(namedTerms) : terms(main.added_terms)));
  $("#status").textContent = `${main.hits.length} results. ${$(".summary").textContent}`;
}

function ranking(reply, otherRank, where) {
  const column = copyOf("#ranking");
  $("h2", column).textContent = reply.system;
  $(".summary", column).textContent = SOURCES[reply.feedback];
  if (reply.total !== null) {
    const plain = reply.feedback === "none" ? "" : " without feedback";
    $(".total", column).textContent = counted(reply.total, "match", "matches") + plain;
  }
  const params = Object.keys(reply.params).length ? [`the query has the parameters ${JSON.stringify(reply.params)}`] : [];
  $(".notes", column).append(...[...reply.notes, ...params].map(sentence).map(note));
  for (const found of reply.hits) {
    const row = hit(found, reply.system);
    showMove($(".move", row), found.rank, otherRank(found), where);
    $(".hits", column).append(row);
  }
  return column;
}

function hit({ rank, id, title, snippet, grade }, system) {
  const row = copyOf("#hit");
  Object.assign(row.dataset, { id, system });
  $(".rank", row).textContent = rank;
  $("h3", row).textContent = title || id;
  $(".snippet", row).textContent = snippet;
  $("code", row).textContent = id;
  if (grade !== null) $(".facts", row).prepend(gradeChip(grade));
  return row;
}

function showMove(badge, rank, other, where) {
  if (other === rank) return badge.remove();
  if (other) {
    const [direction, arrow] = other > rank ? ["up", "↑"] : ["down", "↓"];
    badge.classList.add(direction);
    badge.textContent = `${arrow}${Math.abs(other - rank)}`;
    badge.title = `Rank ${other} ${where}`;
  } else {
    badge.classList.add("new");
    badge.textContent = "new";
    badge.title = `Not near the top ${where}`;
  }
}

// `story` comes later than the search, and says why a document is missing.
export function drawIdeal(reply, story) {
  const ranks = new Map(reply.hits.map((hit) => [hit.id, hit.rank]));
  const findings = new Map(story?.documents.map((finding) => [finding.doc_id, finding]));
  const rows = reply.ideal.map(({ id, title, grade }, at) => {
    const row = copyOf("#ideal-hit");
    const finding = ranks.has(id) ? null : findings.get(id);
    const place = ranks.has(id) ? chip(`At rank ${ranks.get(id)}`) : chip(finding?.cause ?? "Not shown", "cause");
    row.dataset.id = id;
    $(".rank", row).textContent = at + 1;
    $("h3", row).textContent = title || id;
    $(".facts", row).append(gradeChip(grade), place);
    $(".evidence", row).textContent = finding?.detail ?? "";
    return row;
  });
  $("#ideal ol").replaceChildren(...rows);
}

function namedTerms({ system, added_terms: added }) {
  return added.length ? [element("li", { className: "system" }, system), ...terms(added)] : [];
}

// A term that several fields have is shown once.
function terms(added) {
  return [...Map.groupBy(added, (term) => term.text)].map(([text, each]) => {
    const item = copyOf("#term");
    $("span", item).textContent = text;
    Object.assign($("meter", item), { max: added[0].weight, value: each[0].weight, ariaLabel: "Weight" });
    item.title = `Weight ${each[0].weight} in ${each.map((term) => term.field).join(", ")}`;
    return item;
  });
}

// `listed` are the marks of the systems that are shown. `gradeOf` gives the mark of a system's result.
export function drawMarks(listed, gradeOf) {
  for (const row of all(".hit")) {
    row.dataset.grade = gradeOf(row.dataset) ?? "";
    for (const button of all("button", row)) button.ariaPressed = button.dataset.grade === row.dataset.grade;
  }
  $("#marks").replaceChildren(...listed.map(mark));
  $("#clear").disabled = !listed.length;
}

function mark({ system, id, grade, title }) {
  const item = copyOf("#mark");
  Object.assign(item.dataset, { system, id, grade });
  $("span", item).textContent = title || id;
  item.title = `${grade ? "Relevant" : "Not relevant"}: ${title || id}`;
  return item;
}

// Results slide from where they were, so that the eye can follow what moved.
function gliding(change) {
  const rows = () => all(".ranking:first-child .hit");
  const before = new Map(rows().map((row) => [row.dataset.id, row.offsetTop]));
  change();
  if (!before.size || matchMedia("(prefers-reduced-motion)").matches) return;
  for (const row of rows()) {
    const top = before.get(row.dataset.id);
    const from = top === undefined ? { opacity: 0 } : { translate: `0 ${top - row.offsetTop}px` };
    row.animate([{ ...from, offset: 0 }], { duration: 250, easing: "ease-out" });
  }
}
