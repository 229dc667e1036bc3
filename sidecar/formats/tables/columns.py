"""The usual names of columns, and the role that each name has."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from sidecar.wording import suggest

# By role, the likeliest name first. Beside `docno`, PyTerrier's `docid` is only a row number.
USUAL_NAMES = {
    "query_id": "query_id qid topic_id query_number query_no question_id",
    "query": "query query_text query_string user_query search_query search_term search_terms search_phrase",
    "doc_id": "docno doc_id document_id corpus_id product_id item_id object_id passage_id pid sku asin "
    "doc document",
    "grade": "final_rating final_grade grade rating relevance judgment judgement rel relevance_grade "
    "relevance_rating relevance_label relevance_score esci_label gain label relevant",
    "rater": "rater judge assessor annotator user_email rater_id judge_id assessor_id annotator_id rated_by",
    "source": "source",
    "rank": "rank position doc_position",
    "score": "score",
    "doc_ids": "doc_ids ranking",
    "params": "params parameters options",
    "tags": "tags tag query_class",
    "weight": "weight frequency query_frequency",
}
# In a table with document ids these may describe the document, so they count only where that is safe.
_LOOSE_IDS = "id topic number num"
_LOOSE_TEXTS = "text queries keywords keyword question q search term"

DETAIL_NAMES = ("settled", "merge_rule", "top_grade", "draw")
"""The further columns of ratings that change a result."""
NAMED_TOP = "__named_top__"
"""Where the grades of a file are usual names, this column of its ratings has the top of their scale."""


def simplify(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


KNOWN_NAMES = frozenset(map(simplify, " ".join([*USUAL_NAMES.values(), _LOOSE_IDS, _LOOSE_TEXTS]).split()))


def find_columns(header: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns that have one of these names after `simplify`, in the order of the names."""
    places = {name: place for place, name in enumerate(dict.fromkeys(map(simplify, names)))}
    found = (column for column in header if simplify(column) in places)
    return sorted(found, key=lambda column: places[simplify(column)])


def check_roles(chosen: Iterable[str], known: Mapping[str, str]) -> None:
    for role in chosen:
        if role not in known:
            raise ValueError(f"no column is read as {role!r}: {suggest(role, known)}")


def find_candidates(header: Iterable[str], chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that could play each role, the likeliest first: the user's choice, or else usual names."""
    free = list(header)
    roles: dict[str, list[str]] = {}

    def assign(role: str, names: list[str]) -> None:
        if role not in roles and (found := find_columns(free, names)):
            roles[role] = found
            free.remove(found[0])

    for role, name in chosen.items():
        assign(role, [name])
    for role, names in USUAL_NAMES.items():
        assign(role, names.split())
    if roles.keys() & {"query", "query_id"} and roles.keys() & {"grade", "rank"}:
        assign("doc_id", ["id", "url"])
    if "doc_id" not in roles:
        assign("query_id", _LOOSE_IDS.split())
        assign("query", [*_LOOSE_TEXTS.split(), "title"])
    elif not roles.keys() & {"query", "query_id"}:
        assign("query_id", ["topic"])
        assign("query", [name for name in _LOOSE_TEXTS.split() if name != "text"])
    return roles


def find_roles(header: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    return {role: columns[0] for role, columns in find_candidates(header, chosen).items()}
