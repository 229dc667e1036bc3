"""Pairs in, a model's ratings out."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import polars as pl

from sidecar.errors import ClusterError, InputError, SidecarError
from sidecar.judgments.documents import Documents, as_text, check_fields
from sidecar.judgments.judge.base import Answer, Judge, Question
from sidecar.judgments.judge.cache import store_answers, stored_answers
from sidecar.judgments.judge.chat import ChatJudge
from sidecar.judgments.judge.check import SAMPLE_SIZE, ModelCheck, check_model, graded_by_people
from sidecar.judgments.judge.function import FunctionJudge
from sidecar.judgments.resolve import SOURCE, resolve, with_details
from sidecar.judgments.settings import JudgeSettings
from sidecar.judgments.sheets import with_documents
from sidecar.model import GRADES, PAIR, Judgments, Query
from sidecar.progress import progress
from sidecar.wording import counted, some

log = logging.getLogger(__name__)

Questions: TypeAlias = dict[tuple[str, str], Question]
"""By query id and document id."""

MOST_REFUSALS = 20
_ANSWERED = GRADES | pl.Schema(dict.fromkeys(("reason", "time", "fingerprint"), pl.String()))


@dataclass(frozen=True)
class Grading:
    """What a model made of some pairs.

    `judgments.ratings` has a row for each pair that it answered, blank where it gave no valid grade. The
    others are `missing`, since their document has no text or is not in the index, or are `over_limit`.
    `asked` and the tokens are what this run paid for, the check included.
    """

    rater: str
    top_grade: int
    judgments: Judgments
    check: ModelCheck
    missing: int
    over_limit: int
    asked: int
    input_tokens: int
    output_tokens: int

    @property
    def graded(self) -> int:
        return self.judgments.grades.height

    @property
    def invalid(self) -> pl.DataFrame:
        return self.judgments.every_rating.filter(pl.col("grade").is_null())


@dataclass
class ModelGrader:
    """Grades with the model of `[judge]`. `find` looks up documents, and `history` keeps the answers."""

    settings: JudgeSettings
    top_grade: int
    folder: Path
    history: Path
    find: Callable[[Iterable[str]], Documents]
    _answers: dict[str, Answer] = field(default_factory=dict)
    _paid: list[Answer] = field(default_factory=list)

    def grade(
        self,
        pairs: pl.DataFrame,
        queries: Sequence[Query],
        judged: Judgments | None,
        limit: int | None = None,
        earlier: Judgments | None = None,
    ) -> Grading:
        """Grade the pairs, the first `limit` of them, and check the model on a sample of what is `judged`.

        Pairs that the `earlier` ratings of a model still answer cost nothing, and do not count to the limit.
        """
        judge = self._judge()
        known = {query.id: query for query in queries}
        pairs = pairs.select(PAIR).unique(maintain_order=True)
        if unknown := sorted(set(pairs["query_id"]) - known.keys()):
            raise InputError(f"a model cannot grade {some(unknown)} without the text: set `queries`")
        size = min(limit or SAMPLE_SIZE, SAMPLE_SIZE)
        sample = graded_by_people(judged, list(known), size) if judged else GRADES.to_frame()
        documents = self.find([*pairs["doc_id"], *sample["doc_id"]])
        check_fields(documents, self.settings.fields)
        possible, checking = (self._questions(judge, rows, known, documents) for rows in (pairs, sample))
        if pairs.height and not possible:
            raise InputError(
                f"there is no text to grade for documents such as {pairs['doc_id'][0]!r}: "
                "name a system whose index has them, and their `fields` under [judge]"
            )

        written = _answers_in(earlier)
        new = [pair for pair, question in possible.items() if question.fingerprint not in written]
        over_limit = set(new[limit:] if limit else ())
        chosen = {pair: question for pair, question in possible.items() if pair not in over_limit}
        fingerprints = {question.fingerprint for question in (*chosen.values(), *checking.values())}
        self._answers = stored_answers(self.history, fingerprints) | written
        self._paid = []
        log.info(
            "%s grades %s, and %s that people graded as a check; %s of these are new",
            judge.name,
            counted(len(chosen), "pair"),
            f"{len(checking):,}",
            f"{len(fingerprints - self._answers.keys()):,}",
        )

        check = check_model(judge.name, sample, self._ask(judge, checking, "Checking the model"))
        if check.trust == "poor":
            log.warning("%s failed the check against people, so do not rely on its grades", judge.name)
        ratings = with_documents(self._ask(judge, chosen, "Grading"), documents, self.settings)
        # A blank row names no rater, since a person may fill it in.
        when_graded = pl.when(pl.col("grade").is_not_null())
        ratings = ratings.with_columns(
            rater=when_graded.then(pl.lit(judge.name)),
            source=when_graded.then(pl.lit("model")),
            top_grade=pl.lit(self.top_grade),
        )
        rated = [known[query_id] for query_id in ratings["query_id"].unique(maintain_order=True)]
        return Grading(
            rater=judge.name,
            top_grade=self.top_grade,
            judgments=resolve(ratings, rated),
            check=check,
            missing=pairs.height - len(possible),
            over_limit=len(over_limit),
            asked=len(self._paid),
            input_tokens=sum(answer.input_tokens for answer in self._paid),
            output_tokens=sum(answer.output_tokens for answer in self._paid),
        )

    def _judge(self) -> Judge:
        if self.settings.url:
            return ChatJudge(self.settings, self.top_grade)
        return FunctionJudge(self.settings, self.top_grade, self.folder)

    def _questions(
        self, judge: Judge, pairs: pl.DataFrame, queries: dict[str, Query], documents: Documents
    ) -> Questions:
        return {
            (query_id, doc_id): judge.question(queries[query_id], documents[doc_id])
            for query_id, doc_id in pairs.select(PAIR).iter_rows()
            if as_text(documents.get(doc_id, {}), self.settings.max_characters)
        }

    def _ask(self, judge: Judge, questions: Questions, description: str) -> pl.DataFrame:
        """A row for each question. Each new answer is on disk before another is asked for."""
        distinct = {question.fingerprint: question for question in questions.values()}
        unanswered = [question for key, question in distinct.items() if key not in self._answers]
        try:
            with progress(description, len(unanswered)) as advance:
                for answers in judge.answers(unanswered):
                    store_answers(self.history, answers)
                    self._answers |= {answer.fingerprint: answer for answer in answers}
                    self._paid += answers
                    advance(len(answers))
                    self._stop_if_all_refused(min(len(unanswered), MOST_REFUSALS))
        except (SidecarError, KeyboardInterrupt):
            if kept := sum(not answer.refused for answer in self._paid):
                log.info("%s kept: run the command again to go on", counted(kept, "answer is", "answers are"))
            raise
        rows = []
        for pair, question in questions.items():
            answer = self._answers[question.fingerprint]
            fingerprint = None if answer.refused else answer.fingerprint
            rows.append((*pair, answer.grade, answer.reason, answer.time, fingerprint))
        return pl.DataFrame(rows, _ANSWERED, orient="row")

    def _stop_if_all_refused(self, enough: int) -> None:
        """A server that refuses every request objects to the settings, and not to the pairs."""
        if len(self._paid) >= enough and all(answer.refused for answer in self._answers.values()):
            raise ClusterError(f"{self._paid[0].reason}; check `url` and `model` under [judge]")


def _answers_in(earlier: Judgments | None) -> dict[str, Answer]:
    """The answers in a file that a model wrote. With it, a machine that lacks the history pays nothing."""
    if earlier is None:
        return {}
    columns = ("fingerprint", "grade", "reason", "time")
    rows = with_details(earlier.every_rating, *columns).drop_nulls("fingerprint")
    rows = rows.filter((SOURCE == "model") | pl.col("grade").is_null())
    return {row[0]: Answer(*row) for row in rows.select(columns).iter_rows()}
