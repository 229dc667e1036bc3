import pytest

from sidecar.diagnosis.explain import condense
from tests.diagnosis import shop


def node(value, description, *details):
    return {"value": value, "description": description, "details": list(details)}


def term(value, name):
    return node(value, f"weight({name} in 7) [PerFieldSimilarity], result of:", node(2.2, "boost"))


def test_only_the_branch_that_counts_is_told_largest_first():
    best = node(5, "sum of:", term(2, "title:star"), term(3, "title:war"))
    matching = node(5, "max of:", node(4, "sum of:", term(4, "text:star")), best)
    function = node(
        1.5, "min of:", node(1.5, "field value function: log1p(doc['votes'])"), node(3e38, "maxBoost")
    )
    filtering = node(0, "match on required clause, product of:", node(0, "# clause"), node(1, "year:2000"))
    whole = node(7.5, "sum of:", node(7.5, "function score, product of:", matching, function), filtering)
    assert condense(whole) == (
        "scores 7.5 from title:war 3, title:star 2, field value function: log1p(doc['votes']) 1.5"
    )


def test_a_long_sum_is_cut_short():
    whole = node(45, "sum of:", *(term(value, f"text:w{value}") for value in range(1, 10)))
    assert condense(whole).endswith("text:w4 4, 3 more")


def test_a_long_clause_is_cut_between_words():
    brands = " ".join(f"manufacturer{number}" for number in range(100, 130))
    said = condense(node(1, f"ConstantScore(brand:({brands}))"))
    assert said.endswith("manufacturer105 … 1")


@pytest.fixture(scope="module")
def index(make_index):
    lamp = {
        "title": "lamp",
        "text": "lamp",
        "brand": "acme",
        "family": "lights",
        "offers": {"seller": "lamp"},
    }
    return make_index({"lamp": lamp}, shop.DEFINITION)


def lamp(field):
    return {"match": {field: "lamp"}}


def weighted(score_mode, *functions):
    listed = [{"filter": {"term": clause}, "weight": weight} for clause, weight in functions]
    return {
        "query": {"function_score": {"query": lamp("title"), "functions": listed, "score_mode": score_mode}}
    }


BOTH = [({"brand": "acme"}, 3), ({"family": "lights"}, 7)]
RESCORE = {"query": {"rescore_query": lamp("text"), "query_weight": 0.5, "rescore_query_weight": 2}}
BEST = {"match": {"title": {"query": "lamp", "boost": 2}}}


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        (weighted("first", *BOTH), {"weight for brand:acme": 3, "title:lamp": 1}),
        (weighted("max", *BOTH), {"weight for family:lights": 7, "title:lamp": 1}),
        (weighted("sum", ({"brand": "other"}, 3)), {"title:lamp": 1}),
        (
            {"query": {"dis_max": {"queries": [lamp("text"), BEST], "tie_breaker": 0.3}}},
            {"title:lamp": 2, "text:lamp": 0.3},
        ),
        ({"query": lamp("title"), "rescore": RESCORE}, {"text:lamp": 2, "title:lamp": 0.5}),
        (
            {"query": {"nested": {"path": "offers", "query": lamp("offers.seller")}}},
            {"offers.seller:lamp": 1},
        ),
    ],
    ids=["first", "max", "no function", "tie_breaker", "rescore", "nested"],
)
def test_each_part_is_told_as_much_as_it_counts(cluster, index, body, parts):
    """A term's part is given in units of its plain score, which is the same in every field."""

    def first_hit(request):
        return cluster.request("POST", f"/{index}/_search", request | {"explain": True})["hits"]["hits"][0]

    unit = first_hit({"query": lamp("title")})["_score"]
    expected = [f"{name} {value * unit if 'lamp' in name else value:.3g}" for name, value in parts.items()]
    assert condense(first_hit(body)["_explanation"]).partition(" from ")[2] == ", ".join(expected)
