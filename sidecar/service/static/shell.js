// What the views share: making elements, keys, the sign of work, failures and the token.
import { sentence } from "./api.js";

export const $ = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const copyOf = (template) => $(template).content.firstElementChild.cloneNode(true);
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

// Strings among the children become text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const chip = (text, kind = "") => element("span", { className: `chip ${kind}` }, text);
export const hint = (text) => element("p", { className: "hint" }, text);
export const note = (text) => element("p", { className: "note" }, text);

let running = 0;
let clock;

// Runs a step that a person waits for, with a clock after the first second, and shows its failure.
export async function working(step) {
  if (running++ === 0) startClock();
  try {
    return await step();
  } catch (error) {
    showProblem(error);
  } finally {
    if (--running === 0) stopClock();
  }
}

function startClock() {
  const started = performance.now();
  $("main").ariaBusy = true;
  clock = setInterval(() => {
    $("#waiting").textContent = `Waiting for an answer: ${Math.round((performance.now() - started) / 1000)} s`;
    $("#waiting").hidden = false;
  }, 1000);
}

function stopClock() {
  clearInterval(clock);
  $("main").ariaBusy = false;
  $("#waiting").hidden = true;
}

export function showProblem(error) {
  const isLocked = error.status === 401;
  const wasLocked = !$("#unlock").hidden;
  $("#unlock").hidden = !isLocked;
  $("#problem").hidden = isLocked && !sessionStorage.getItem("token");
  $("#problem").textContent = isLocked ? "That is not the token." : sentence(error.message);
  if (isLocked && !wasLocked) $("#token").focus();
}

export function clearProblem() {
  $("#problem").hidden = $("#unlock").hidden = true;
}

export function onUnlock(start) {
  $("#unlock").addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", $("#token").value.replace(/[^ -~]/g, "").trim());
    working(start);
  });
}

// `actionOf` gives the function for a key, if it has one. A key that is held down only moves.
export function onKeys(actionOf) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), select");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = event.target.closest(".list") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
    const key = arrow || event.key;
    const action = actionOf(key);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) action();
  });
}

// The list may move between the two clicks of a double click, so the second could hit another document.
export function onButton(list, action) {
  list.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("li button");
    if (button && detail < 2) action(button, button.closest("li"));
  });
}
