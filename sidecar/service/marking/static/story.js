// The diagnosis of one query: what is missing and why, the tokens, the scores and the request.
import { $, chip, counted, element, hint, note, number } from "./shell.js";

export function drawStory(story) {
  const missing = story?.documents.length;
  const lead = missing ? `${counted(missing, "relevant document misses", "relevant documents miss")} the first page` : "";
  $("#diagnosis .hint").textContent = lead || "Tokens, scores and the request";
  $("#story").replaceChildren(...(story ? parts(story) : []));
}

export function drawFailure(text) {
  $("#diagnosis .hint").textContent = text;
}

function* parts(story) {
  yield hint(`Of ${story.system} as it is configured, without marks.`);
  yield* story.notes.map(note);
  for (const [cause, findings] of Map.groupBy(story.documents, (finding) => finding.cause)) {
    yield element("h3", {}, chip(cause, "cause"), " ", story.remedies[cause]);
    yield pairs(findings.map((finding) => missingDocument(finding, story)));
  }
  yield* section("Tokens", Object.entries(story.tokens).map(([field, tokens]) => [field, tokens.join(" · ")]));
  const scored = story.results.filter((result) => result.explanation);
  yield* section("Scores", scored.map((result) => [`${result.rank}. ${result.title || result.doc_id}`, result.explanation]));
  if (story.request) {
    yield element("h3", {}, "Request");
    yield element("pre", { tabIndex: 0 }, JSON.stringify(story.request, null, 2));
  }
}

function missingDocument({ doc_id: id, grade, detail }, story) {
  const find = (texts) => (Object.hasOwn(texts, id) ? texts[id] : "");
  return [`${find(story.titles) || id} (grade ${number(grade)})`, `${detail}\n${find(story.explanations)}`];
}

const section = (title, rows) => (rows.length ? [element("h3", {}, title), pairs(rows)] : []);

function pairs(rows) {
  return element("dl", {}, ...rows.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
}
