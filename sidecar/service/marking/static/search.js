// The search view. The address has the query and the choices; the sidecar has the marks.
import { download, get, sentence } from "./api.js";
import { drawIdeal, drawMarks, drawRankings } from "./draw.js";
import { Marks } from "./marks.js";
import { $, all, clearProblem, onButton, onKeys, onUnlock, working } from "./shell.js";
import { drawFailure, drawStory } from "./story.js";

const PAGE_SIZE = 10;
const MOST_RESULTS = 100;

const systems = new Map();
let marks = new Marks("", systems);
let size = PAGE_SIZE;
let replies = [];
let diagnosis = {};
let lastRefresh = 0;

const chosenSystems = () => [$("#system").value, $("#beside").value].filter(Boolean);

async function start() {
  for (const system of await get("systems")) {
    if (systems.has(system.name)) continue;
    systems.set(system.name, system);
    for (const list of all("select")) list.add(new Option(system.name, system.name));
  }
  if (!$("#unlock").hidden) $("#query").focus();
  clearProblem();
  const asked = new URLSearchParams(location.search);
  const known = (key) => (systems.has(asked.get(key)) ? asked.get(key) : null);
  $("#system").value = known("system") ?? [...systems.keys()][0];
  $("#beside").value = known("beside") ?? "";
  resetPseudoSwitch(asked.get("pseudo"));
  const query = asked.get("q") ?? "";
  if (query || !$("#work").hidden) $("#query").value = query;
  openQuery(query);
  await refresh();
}

function openQuery(query) {
  marks = new Marks(query, systems);
  size = PAGE_SIZE;
  replies = [];
  diagnosis = {};
  for (const list of all("#rankings, #terms, #marks")) list.replaceChildren();
  $("#work").hidden = !query;
  $("#welcome").hidden = Boolean(query);
  $("#ideal").hidden = $("#more").hidden = $("#diagnosis").hidden = true;
}

// `asked` is the choice in the address. Without one, the switch is as the system is configured.
function resetPseudoSwitch(asked) {
  const system = systems.get($("#system").value);
  $("#pseudo").disabled = !system?.takes_feedback;
  $("#pseudo").checked = !$("#pseudo").disabled && (asked ? asked === "true" : system.feedback === "top");
}

function address() {
  const chosen = { q: marks.query, system: $("#system").value, beside: $("#beside").value, pseudo: $("#pseudo").checked };
  return `?${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value !== ""))}`;
}

// Beside another, a system uses marks only if it is configured to.
function feedbackOf(system, beside) {
  if ($("#pseudo").checked) return "top";
  const usesMarks = beside ? systems.get(system).feedback === "marks" : !$("#pseudo").disabled;
  return usesMarks && marks.listed([system]).length ? "marks" : "none";
}

// Of several refreshes that overlap, only the last is drawn.
async function refresh() {
  const own = ++lastRefresh;
  if (!marks.query) return;
  history.replaceState(null, "", address());
  $("#work").classList.add("stale");
  try {
    await marks.load();
    if (own !== lastRefresh) return;
    showMarks();
    const [system, beside] = [$("#system").value, $("#beside").value];
    const search = (choice) => get("search", { q: marks.query, size, count: true, judged: true, ...choice });
    const searches = [search({ system, feedback: feedbackOf(system, beside) })];
    if (beside) searches.push(search({ system: beside }));
    const found = await Promise.all(searches);
    if (own === lastRefresh) show(found);
  } catch (error) {
    if (own === lastRefresh) throw error;
  }
}

function show(found) {
  replies = found;
  clearProblem();
  keepingPlace(() => drawRankings(...replies));
  showMarks();
  $("#work").classList.remove("stale");
  $("#ideal").hidden = replies.length > 1 || !replies[0].ideal.length;
  $("#more").hidden = size >= MOST_RESULTS || !replies.some(hasMore);
  $("#diagnosis").hidden = false;
  diagnose();
}

const hasMore = ({ hits, total, feedback }) => hits.length === size && (feedback !== "none" || total !== size);

function showMarks() {
  const titleOf = ({ system, id }) => {
    const reply = replies.find((one) => one.system === system);
    return (reply?.marks.find((mark) => mark.doc_id === id) ?? reply?.hits.find((hit) => hit.id === id))?.title;
  };
  const listed = marks.listed(chosenSystems()).map((mark) => ({ ...mark, title: titleOf(mark) }));
  drawMarks(listed, (hit) => marks.gradeOf(hit));
  $("#undo").disabled = !marks.canUndo;
}

// The diagnosis takes several searches. It is asked for once, and only if some of it is shown.
async function diagnose() {
  if (!replies.length) return;
  const [{ system, query }] = replies;
  if (diagnosis.system !== system) diagnosis = { system };
  const own = diagnosis;
  const draw = () => {
    drawIdeal(replies[0], own.story);
    drawStory(own.story);
  };
  draw();
  if (own.isAsked || ($("#ideal").hidden && !$("#diagnosis").open)) return;
  own.isAsked = true;
  try {
    own.story = await get("diagnosis", { q: query, system });
    if (own === diagnosis) draw();
  } catch (error) {
    own.isAsked = false;
    if (own === diagnosis) drawFailure(sentence(error.message));
  }
}

// The focus stays at its rank, less the results above it that were marked not relevant and have dropped.
function keepingPlace(change) {
  const row = document.activeElement.closest(".hit");
  const column = all(".hits").indexOf(row?.parentElement);
  change();
  if (column < 0) return;
  const before = [...row.parentElement.children];
  const rows = [...(all(".hits")[column]?.children ?? [])];
  const above = before.slice(0, before.indexOf(row));
  const stillAbove = new Set(rows.slice(0, above.length).map(({ dataset }) => dataset.id));
  const rank = above.filter(({ dataset }) => dataset.grade !== "0" || stillAbove.has(dataset.id)).length;
  const place = rows[rank] ?? rows.at(-1);
  place?.focus({ preventScroll: true });
  place?.scrollIntoView({ block: "nearest" });
}

// A change is shown as soon as it is stored, even if the search after it fails.
function changeMarks(change) {
  // A search that is on its way has the marks from before the change.
  lastRefresh++;
  working(async () => {
    await change().finally(showMarks);
    await refresh();
  });
}

function setMark({ system, id }, grade) {
  const pseudo = $("#pseudo").checked;
  changeMarks(async () => {
    await marks.set({ system, id }, grade, { pseudo });
    if (grade !== undefined && !$("#beside").value) $("#pseudo").checked = false;
  });
}

function undo() {
  changeMarks(async () => {
    const before = await marks.undo();
    if (before && !$("#pseudo").disabled) $("#pseudo").checked = before.pseudo;
  });
}

const focusedRow = () => document.activeElement.closest(".hit");

function step(by) {
  const rows = all(".hit");
  rows[focusedRow() ? rows.indexOf(focusedRow()) + by : 0]?.focus();
}

function markFocused(grade) {
  const row = focusedRow();
  if (!row) return;
  setMark(row.dataset, grade);
  if (grade !== undefined) row.nextElementSibling?.focus();
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  r: () => markFocused(1),
  n: () => markFocused(0),
  x: () => markFocused(undefined),
  u: undo,
  "/": () => $("#query").select(),
};

$("#ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = $("#query").value.trim();
  working(async () => {
    if (typed !== marks.query) {
      openQuery(typed);
      history.pushState(null, "", address());
    }
    await refresh();
    if ($("#query").value.trim() === typed) $(".hit")?.focus({ preventScroll: true });
  });
});

$("#more").addEventListener("click", () => {
  // Counted from what is shown, since an earlier click may have failed or may still be on its way.
  const seen = Math.max(...replies.map(({ hits }) => hits.length));
  size = Math.min(seen + PAGE_SIZE, MOST_RESULTS);
  working(async () => {
    await refresh();
    all(".hit")[seen]?.focus();
  });
});

onKeys((key) => KEYS[key]);
onButton($("#rankings"), (button, row) => setMark(row.dataset, Number(button.dataset.grade)));
onButton($("#marks"), (_, row) => setMark(row.dataset, undefined));
onUnlock(start);
$("#system").addEventListener("change", () => resetPseudoSwitch());
$(".options").addEventListener("change", () => working(refresh));
$("#undo").addEventListener("click", undo);
$("#clear").addEventListener("click", () => changeMarks(() => marks.clear(chosenSystems(), { pseudo: $("#pseudo").checked })));
$("#diagnosis").addEventListener("toggle", diagnose);
$("#export").addEventListener("click", () => working(() => download("judgments", "marks.csv", { system: $("#system").value })));
addEventListener("popstate", () => working(start));
working(start);
