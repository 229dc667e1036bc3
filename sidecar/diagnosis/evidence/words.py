"""Finding a word of a query in a document's text, in another form or with a typo."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

# From Devanagari to Burmese, vowels are marks, which `\w` leaves out. They are no accents.
VOWEL_SIGNS = "".join(sign for sign in map(chr, range(0x900, 0x10A0)) if unicodedata.category(sign)[0] == "M")
WORD = re.compile(rf"[^\W_]+(?:[{VOWEL_SIGNS}][^\W_]*)*")
MOST_JOINED = 3
SHORTEST_TYPO = 4
TWO_TYPOS_FROM = 8
SHARED_BEGINNING = 5
LONGEST_ENDING = 2
# Letters that Unicode does not take apart into a plain letter and an accent.
PLAIN_LETTERS = str.maketrans({"æ": "ae", "ð": "d", "đ": "d", "ı": "i", "ł": "l", "ø": "o", "œ": "oe"})
PLURALS = (
    *[("", "s"), ("y", "ies"), ("f", "ves"), ("fe", "ves")],
    *[(last, f"{last}es") for last in ("s", "x", "z", "o", "ch", "sh")],
    *[("man", "men"), ("child", "children"), ("foot", "feet"), ("tooth", "teeth"), ("mouse", "mice")],
)
DOUBLED = [(last, last * 2 + ending) for last in "bdglmnprt" for ending in ("ed", "ing")]
TENSES = (("", "ed"), ("", "ing"), ("e", "ed"), ("e", "ing"), ("y", "ied"))
# By pair of endings, the shortest word that takes them: "thing" is no form of "the".
ENDINGS = dict.fromkeys([*PLURALS, *DOUBLED], 3) | dict.fromkeys(TENSES, 4)


@lru_cache(maxsize=100_000)
def folded(text: str) -> str:
    """The letters and digits of a text, without case and accents."""
    return "".join(WORD.findall(unicodedata.normalize("NFKD", text.casefold()).translate(PLAIN_LETTERS)))


@lru_cache(maxsize=10_000)
def inflections(word: str) -> tuple[str, ...]:
    """The word, and what it would be with or without the English endings for plural and tense."""
    forms = [word]
    for pair, shortest in ENDINGS.items():
        for old, new in (pair, pair[::-1]):
            form = word.removesuffix(old) + new
            if word.endswith(old) and min(len(form), len(word)) >= shortest:
                forms.append(form)
    return tuple(forms)


def spellings(words: Sequence[str], lacking: Sequence[str]) -> Iterator[str]:
    """What to look for: each lacking word alone, then with its neighbours."""
    yield from lacking
    for size in range(2, MOST_JOINED + 1):
        for start in range(len(words) - size + 1):
            run = words[start : start + size]
            if any(word in lacking for word in run):
                yield " ".join(run)


class Text:
    """The words of one document, by field. Each is found by its folded form, and given as it is written."""

    def __init__(self, values: Mapping[str, Sequence[str]]) -> None:
        self._values = {
            field: [unicodedata.normalize("NFC", text) for text in texts] for field, texts in values.items()
        }

    @cached_property
    def words(self) -> dict[str, tuple[str, str]]:
        """By folded word, how the document first writes it, and in which field."""
        found: dict[str, tuple[str, str]] = {}
        for field, texts in self._values.items():
            for word in WORD.findall(" ".join(texts)):
                found.setdefault(folded(word), (word, field))
        return found

    def other_form(self, typed: str) -> tuple[str, str] | None:
        """The same word with another case, accent or ending, or split or joined otherwise."""
        before_last = folded(typed.rpartition(" ")[0])
        for form in inflections(folded(typed)):
            if form == before_last:
                continue
            # Words that stand apart on both sides are not in another form: each is looked for alone.
            found = self.words.get(form) or self._split(form)
            if found and not (" " in typed and _cuts(found[0]) == _cuts(typed)):
                return found
        return None

    def other_ending(self, typed: str) -> tuple[str, str] | None:
        """A word that differs only in its last letters, as inflected words do in many languages."""
        word = folded(typed)
        if len(word) < SHARED_BEGINNING or not word.isalpha():
            return None
        for other, found in self.words.items():
            if other.startswith(word[:SHARED_BEGINNING]) and Prefix.distance(word, other) <= LONGEST_ENDING:
                return found
        return None

    def typos(self, typed: str) -> list[tuple[str, str, int]]:
        """Near words, and how many letters are added, left out, changed or swapped. The nearest is first."""
        word = folded(typed)
        if len(word) < SHORTEST_TYPO - 1 or word.isdigit():
            return []
        edits = 2 if len(word) >= TWO_TYPOS_FROM else 1
        near = process.extract(word, list(self.words), scorer=OSA.distance, score_cutoff=edits)
        return [
            (*self.words[other], int(distance))
            for other, distance, _ in near
            if distance and max(len(word), len(other)) >= SHORTEST_TYPO and _digits(word) == _digits(other)
        ]

    def _split(self, form: str) -> tuple[str, str] | None:
        if not any(form[:cut] in self.words for cut in range(1, len(form))):
            return None
        return self._joined.get(form)

    @cached_property
    def _joined(self) -> dict[str, tuple[str, str]]:
        """Runs of words, by what they fold to without the spaces and hyphens between them."""
        found: dict[str, tuple[str, str]] = {}
        for field, texts in self._values.items():
            for text in texts:
                parts = list(WORD.finditer(text))
                for start, first in enumerate(parts):
                    key = folded(first[0])
                    for last in parts[start + 1 : start + MOST_JOINED]:
                        key += folded(last[0])
                        found.setdefault(key, (text[first.start() : last.end()], field))
        return found


def _cuts(text: str) -> list[int]:
    """The lengths of all words but the last, which show where a text is split."""
    return [len(folded(word)) for word in WORD.findall(text)[:-1]]


def _digits(word: str) -> str:
    """Models and sizes that differ in a digit are different things."""
    return re.sub(r"\D", "", word)
