// The judging view. The address has the rater and the task; the sidecar has the grades.
import { call, download, get, pause, sentence } from "./api.js";
import { drawExport, drawGrades, drawTurn } from "./cards.js";
import { Outbox } from "./outbox.js";
import { $, all, clearProblem, counted, number, onButton, onKeys, onUnlock, showProblem, working } from "./shell.js";

const RETRY_MS = 2000;
const QUIET_MS = 3000;

const asked = new URLSearchParams(location.search);
const [rater, task] = [asked.get("rater"), asked.get("task")];
const outbox = new Outbox({ changed: showSaving, refused: showRefusal });

const turns = [];
const undoable = [];
let turn;
let current = 0;
let upcoming;
let pairs = 0;
let graded = 0;
let isSavingStuck = false;
let exportTimer;
let lastWait = 0;

const isOpen = (shown) => shown.grade === null && !shown.isSkipped;

async function start() {
  const tasks = await get("tasks");
  clearProblem();
  // Grades from before a reload come first, or their results would be shown again.
  await outbox.empty();
  showExport();
  const chosen = tasks.find(({ id }) => id === task);
  if (!(rater && chosen)) return askWho(tasks);
  Object.assign($("#who"), { textContent: `${rater} · ${chosen.name}`, hidden: false });
  if (turn) return show(turn, current);
  const first = await fetchTurn();
  ({ pairs, graded } = first);
  for (const part of all("#turn, #help")) part.hidden = false;
  begin(first);
}

function askWho(tasks) {
  $("#task").replaceChildren(...tasks.map(({ id, name }) => new Option(name, id, false, id === task)));
  $("#rater").value = rater ?? localStorage.getItem("rater") ?? "";
  $("#begin").hidden = false;
  $("#rater").focus();
}

// The sidecar may not have the grades of the latest turns yet, and knows nothing of skips.
function fetchTurn() {
  const unfinished = turns.filter((one) => !one.isStored || one.documents.some(({ grade }) => grade === null));
  return call("POST", `tasks/${task}/next`, { body: { rater, passed: unfinished.map(({ query }) => query.id) } });
}

function begin(next) {
  if (next.query) turns.push(next);
  show(next, next.documents.findIndex(isOpen));
  upcoming = next.query && prefetch();
}

// The next query and its pictures are fetched while the rater works on this one.
async function prefetch() {
  const next = await fetchTurn().catch(() => null);
  for (const { image } of next?.documents ?? []) {
    if (image) Object.assign(new Image(), { referrerPolicy: "no-referrer", src: image });
  }
  return next;
}

function show(shown, at) {
  if (shown !== turn) drawTurn(shown);
  [turn, current] = [shown, at];
  drawGrades(turn.documents, current);
  $("#count").textContent = `${number(graded)} of ${number(pairs)} graded`;
  Object.assign($("progress"), { max: pairs || 1, value: graded });
  $("#undo").disabled = !undoable.length;
  $("#skip").disabled = !turn.documents[current];
  $("#done").hidden = Boolean(turn.query);
  if (!turn.query) showEnd();
  const row = all(".card")[current];
  row?.focus({ preventScroll: true });
  if (current === 0 || !turn.query) scrollTo(0, 0);
  else row?.scrollIntoView({ block: "nearest" });
}

function showEnd() {
  const skipped = turns.flatMap((one) => one.documents).filter(({ grade }) => grade === null).length;
  const end = pairs ? "You have seen every result of this task. Thank you." : "This task has no result to grade.";
  $("#done p").textContent = skipped ? `You skipped ${counted(skipped, "result")}.` : end;
  $("#again").hidden = !skipped;
  showExport();
}

// Goes to the next open result: below this one, in any query that was shown, or in a new query.
function advance() {
  const below = turn.documents.findIndex((shown, at) => at > current && isOpen(shown));
  if (below >= 0) return show(turn, below);
  const open = [turn, ...turns].find((one) => one.documents.some(isOpen));
  if (open) return show(open, open.documents.findIndex(isOpen));
  // No result is current meanwhile, so a quick key cannot change the last grade.
  show(turn, -1);
  working(takeNextTurn);
}

async function takeNextTurn() {
  const own = ++lastWait;
  const isWanted = () => own === lastWait && current < 0;
  let next = await upcoming;
  while (!next && isWanted()) {
    next = await fetchTurn().catch(showProblem);
    if (!next) await pause(RETRY_MS);
  }
  if (!isWanted()) return;
  if (!isSavingStuck) clearProblem();
  begin(next);
}

function change(changed, shown, { grade, isSkipped }) {
  if (grade !== shown.grade) {
    if (shown.grade === null) graded++;
    if (grade === null) graded--;
    changed.isStored = false;
    outbox.add(task, { rater, query_id: changed.query.id, doc_id: shown.id, grade });
  }
  Object.assign(shown, { grade, isSkipped });
}

// Changes some results of this turn, as one step that can be undone.
function act(documents, stateOf) {
  if (!documents.length) return;
  undoable.push({ turn, at: current, before: documents.map((shown) => [shown, { ...shown }]) });
  for (const shown of documents) change(turn, shown, stateOf(shown));
  advance();
}

const currentOnly = () => turn.documents.filter((_, at) => at === current);
const give = (grade) => act(currentOnly(), () => ({ grade, isSkipped: false }));
const skip = (documents) => act(documents, ({ grade }) => ({ grade, isSkipped: true }));

function undo() {
  const last = undoable.pop();
  if (!last) return;
  for (const [shown, state] of last.before) change(last.turn, shown, state);
  show(last.turn, last.at);
}

function move(by) {
  if (turn.documents[current + by]) show(turn, current + by);
}

function showSaving(count, error) {
  if (error) showProblem(error);
  else if (isSavingStuck) clearProblem();
  isSavingStuck = Boolean(error);
  $("#saving").textContent = error ? `${number(count)} not stored yet, keep this tab open ·` : count ? "Storing ·" : "Stored ·";
  $("#saving").classList.toggle("stuck", isSavingStuck);
  clearTimeout(exportTimer);
  if (count) return;
  for (const one of turns) one.isStored = true;
  // Counting compares all judgments, so it waits until the rater pauses or is done.
  exportTimer = setTimeout(showExport, turn?.query ? QUIET_MS : 0);
}

function showRefusal({ query_id: query, doc_id: id }, error) {
  const text = `The grade of ${id} for "${query}" was not stored. ${sentence(error.message)} Reload the page to go on.`;
  Object.assign($("#refused"), { textContent: text, hidden: false });
  for (const part of all("#turn, #help")) part.hidden = true;
}

// If this fails, so does the work that the rater waits for, which shows the cause.
const showExport = () => get("ratings/status").then(drawExport, () => {});

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  s: () => skip(currentOnly()),
  S: () => skip(turn.documents.filter(isOpen)),
  u: undo,
};

onKeys((key) => {
  if ($("#turn").hidden) return null;
  return /^\d$/.test(key) && Number(key) <= turn.top_grade ? () => give(Number(key)) : KEYS[key];
});

onButton($("#documents"), (button, row) => {
  current = all(".card").indexOf(row);
  give(Number(button.value));
});

$("#begin").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = $("#rater").value.trim();
  localStorage.setItem("rater", name);
  location.search = new URLSearchParams({ task: $("#task").value, rater: name });
});

$("#again").addEventListener("click", () => {
  for (const shown of turns.flatMap((one) => one.documents)) shown.isSkipped = false;
  advance();
});

onUnlock(start);
$("#skip").addEventListener("click", KEYS.s);
$("#undo").addEventListener("click", undo);
$("#download").addEventListener("click", () => working(() => download("ratings", "page-ratings.csv")));
working(start);
