"""A judge that is a function of the user's."""

import sys
from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any
from uuid import uuid4

from sidecar.formats.io.text import read_bytes
from sidecar.functions import FunctionError, function_name, load_function
from sidecar.judgments.judge.base import Answer, Judge, Question, fingerprint
from sidecar.judgments.settings import JudgeSettings
from sidecar.model import Json, Query
from sidecar.wording import counted, shorten


class FunctionJudge(Judge):
    """Calls `grade(query, documents)` once for each query, one call at a time."""

    def __init__(self, settings: JudgeSettings, top_grade: int, folder: Path) -> None:
        self.top_grade = top_grade
        self.name = settings.model or function_name(settings.function)
        self._function = load_function(settings.function, folder)
        rubric = read_bytes(settings.rubric) if settings.rubric else None
        self._identity = fingerprint(function_name(settings.function), _version(settings), rubric, top_grade)

    def question(self, query: Query, document: Json) -> Question:
        return Question(
            query, document, fingerprint(self._identity, query.id, query.text, query.params, document)
        )

    def answers(self, questions: Sequence[Question]) -> Iterator[list[Answer]]:
        by_query: dict[str, list[Question]] = {}
        for question in questions:
            by_query.setdefault(question.query.id, []).append(question)
        for asked in by_query.values():
            returned = self._function(asked[0].query, [dict(question.document) for question in asked])
            # Arrays and tensors give plain numbers this way.
            grades = returned.tolist() if hasattr(returned, "tolist") else returned
            if not isinstance(grades, list | tuple) or len(grades) != len(asked):
                raise FunctionError(
                    f"{self.name} returned {shorten(repr(grades))} for {counted(len(asked), 'document')}: "
                    "return a list with a grade, or None, for each"
                )
            yield [self._answer(question, grade) for question, grade in zip(asked, grades, strict=True)]

    def _answer(self, question: Question, grade: Any) -> Answer:
        number = grade.item() if getattr(grade, "ndim", None) == 0 else grade
        if isinstance(number, Real) and 0 <= float(number) <= self.top_grade:
            return Answer(question.fingerprint, float(number))
        reason = f"the function returned {shorten(repr(number))}, and no grade from 0 to {self.top_grade}"
        return Answer(question.fingerprint, None, reason)


def _version(settings: JudgeSettings) -> object:
    """What changes when the function does: `model` if that is given, and otherwise the text of its module.

    Nothing tells whether a function that a program passed in is the same as last time.
    """
    if settings.model:
        return settings.model
    if isinstance(settings.function, str):
        module = sys.modules[settings.function.partition(":")[0]]
        if module.__file__:
            return read_bytes(Path(module.__file__))
    return uuid4()
