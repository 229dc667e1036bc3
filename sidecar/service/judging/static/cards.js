// Turning a rater's turn into elements.
import { $, all, chip, copyOf, counted, element, hint, number } from "./shell.js";

const HIGHEST_KEY = 9;

export function drawTurn(turn) {
  $("#query").textContent = turn.query?.text ?? "Nothing is left to grade";
  const params = Object.entries(turn.query?.params ?? {});
  $("#params").textContent = params.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(" · ");
  $("#documents").replaceChildren(...turn.documents.map((shown) => card(shown, turn)));
  $("#rubric").replaceChildren(...turn.rubric.split("\n").map((line) => element("p", {}, line)));
  $("#top-key").textContent = Math.min(turn.top_grade, HIGHEST_KEY);
}

function card({ id, fields, image, ratings }, { top_grade: top, labels }) {
  const row = copyOf("#document");
  const [first, ...others] = fields;
  row.dataset.id = id;
  if (image) row.prepend(element("img", { src: image, alt: "", referrerPolicy: "no-referrer" }));
  $(".document", row).append(
    element("h3", { dir: "auto" }, first?.[1] ?? id),
    ...others.map(([name, text]) => element("p", { dir: "auto" }, element("span", { className: "field" }, name), " ", text)),
    hint(first ? "" : "The index has no text for this document. If you cannot grade it, skip it."),
    element("p", { className: "others" }, ...ratings.map(otherRating)),
  );
  for (let grade = 0; grade <= top; grade++) {
    const button = element("button", { type: "button", value: grade }, element("b", {}, grade), ` ${labels[grade] ?? ""}`);
    $(".scale", row).append(button);
  }
  return row;
}

const otherRating = ({ rater, grade }) => chip(`${rater}: ${number(grade)}`);

export function drawGrades(documents, current) {
  all(".card").forEach((row, at) => {
    const { grade, isSkipped } = documents[at];
    row.ariaCurrent = at === current;
    row.classList.toggle("finished", grade !== null || Boolean(isSkipped));
    for (const button of all("button", row)) button.ariaPressed = Number(button.value) === grade;
  });
}

export function drawExport({ stored, unexported, file }) {
  $("#export").hidden = !stored && !unexported;
  $("#exported").textContent = unexported
    ? `No score uses ${counted(unexported, "new or changed rating")} yet.`
    : "The judgments have every stored rating, so scores use them.";
  $("#steps").hidden = !unexported;
  $("#command").textContent = `sidecar ratings --export ${shellWord(file ?? "ratings.csv")}`;
  $("#list-it").hidden = Boolean(file);
}

const shellWord = (name) => (/^[\w./-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`);
