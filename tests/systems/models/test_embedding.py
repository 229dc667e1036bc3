"""`embed`, on any engine: a text's vector is its length and 0.1, and a `terms` query searches for that."""

import sys
import time
from pathlib import Path

import pytest

import sidecar
from tests.proxy import Reply, serving

TEXTS = ["x" * length for length in range(1, 71)]
TEMPLATE = '{"query": {"terms": {"length": {{#toJson}}vector{{/toJson}}}}}'
FUNCTION = "def embed(texts):\n    print('embedding')\n    return [[len(text) + %d, 0.1] for text in texts]\n"


def honest(body):
    items = [{"index": at, "embedding": [len(text), 0.1]} for at, text in enumerate(body["input"])]
    return {"data": items[::-1]}


def each(change):
    return lambda body: {"data": [item | change(item) for item in honest(body)["data"]]}


def slow(body):
    time.sleep(0.5)
    return honest(body)


@pytest.fixture(scope="module")
def index(make_index):
    documents = {str(len(text)): {"length": len(text), "title": text} for text in TEXTS}
    return make_index(documents, {"mappings": {"properties": {"length": {"type": "double"}}}})


@pytest.fixture
def project(configure, write, index, endpoint):
    endpoint.answer = honest

    def set_up(options="", model=f'url = "{endpoint.url}"', template=TEMPLATE, name="vector"):
        write("request.json", template)
        configure(f'template = "request.json"\nembed.{name} = {{ {model}{options} }}', index=index)
        write("judgments.csv", "query,docid,rating\n" + "".join(f"{text},{len(text)},1\n" for text in TEXTS))

    return set_up


def mrr(cli, *options):
    return cli("evaluate", "-m", "MRR", "--format", "json", *options).json["systems"]["s"]["mean"]["MRR"]


def test_texts_go_in_batches_and_a_second_run_embeds_nothing(project, cli, endpoint, monkeypatch):
    monkeypatch.setenv("KEY", "sk:secret")
    monkeypatch.setenv("SIDECAR_BEARER_TOKEN", "of-the-cluster")
    project(', model = "m", api_key_variable = "KEY"')
    assert mrr(cli, "--save-runs", "runs") == mrr(cli) == 1
    assert sorted(len(body["input"]) for body in endpoint.bodies) == [6, 32, 32]
    assert {body["model"] for body in endpoint.bodies} == {"m"}
    sent = {(request.target, request.headers["authorization"]) for request in endpoint.requests}
    assert sent == {("/v1/embeddings", "Bearer sk:secret")}
    saved = Path("runs/s.jsonl").read_text()
    assert f"{endpoint.url}, model m" in saved
    assert "secret" not in saved


def test_another_model_or_prefix_does_not_get_the_cached_vectors(project, cli, endpoint):
    for options in (', model = "a"', ', model = "b"', ', model = "b", prefix = "q: "', ', model = "a"'):
        project(options)
        cli("search", "xx")
    asked = [(body["model"], body["input"]) for body in endpoint.bodies]
    assert asked == [("a", ["xx"]), ("b", ["xx"]), ("b", ["q: xx"])]


def test_an_edited_function_does_not_get_the_cached_vectors(project, write, cli):
    def search():
        sys.modules.pop("shop", None)  # as in a new process
        outcome = cli("search", "xx", "--format", "json")
        return outcome.json["hits"][0]["id"], "embedding" in outcome.err

    project(model='function = "shop:embed"')
    write("shop.py", FUNCTION % 0)
    assert (search(), search()) == (("2", True), ("2", False))
    write("shop.py", FUNCTION % 10)
    assert search() == ("12", True)


def test_functions_of_a_program_do_not_share_vectors(index, engine_url):
    def first_hit(offset):
        embed = {"vector": {"function": lambda texts: [[len(text) + offset] for text in texts]}}
        systems = {"s": {"index": index, "template_source": TEMPLATE, "embed": embed}}
        return sidecar.Sidecar(cluster={"url": engine_url}, systems=systems).search("xx").ids

    assert (first_hit(0), first_hit(1)) == (["2"], ["3"])


def test_the_model_wins_over_a_vector_of_the_query(project, cli):
    project()
    assert cli("search", "xx", "--param", "vector=[9]", "--format", "json").json["hits"][0]["id"] == "2"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda body: Reply(500, {"error": {"message": "out of\nmemory"}}), "HTTP 500: out of memory"),
        (lambda body: Reply(403), "api_key_variable"),
        (lambda body: Reply(200, b"<html>"), "not JSON"),
        (lambda body: Reply(200, honest(body), cut=20), "no answer"),
        (slow, "`timeout`"),
        (lambda body: [], "no list `data`"),
        (lambda body: {"data": honest(body)["data"][1:]}, "31 vectors for 32 texts"),
        (each(lambda item: {"index": 0}), "`index` twice"),
        (each(lambda item: {"embedding": []}), "empty vectors"),
        (each(lambda item: {"embedding": [None, 1]}), "finite numbers"),
        (each(lambda item: {"embedding": ["1", "2"]}), "finite numbers"),
        (each(lambda item: {"embedding": [1] * (1 + item["index"])}), "of one dimension"),
        (
            lambda body: each(lambda item: {"embedding": [1] * len(body["input"])})(body),
            "6 dimensions, after",
        ),
    ],
)
def test_a_failing_slow_or_lying_endpoint_gives_no_score_and_spoils_no_later_run(
    project, cli, endpoint, answer, words
):
    project(", retries = 1, timeout = 0.2" if answer is slow else ", retries = 1")
    endpoint.answer = answer
    cli("evaluate").assert_refused("s: embed.vector", words)
    project()
    endpoint.answer = honest
    assert mrr(cli) == 1


def test_a_busy_endpoint_is_asked_again(project, cli, endpoint):
    project()
    busy = [Reply(429), Reply(503)]
    endpoint.answer = lambda body: busy.pop() if busy else honest(body)
    assert cli("search", "xx", "--format", "json").json["hits"][0]["id"] == "2"
    assert len(endpoint.bodies) == 3


def test_an_endpoint_on_this_machine_is_not_reached_through_a_proxy(project, cli, monkeypatch):
    project()
    with serving(lambda request: Reply(407)) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert cli("search", "xx").code == 0


def test_a_damaged_cache_costs_no_run(project, cli, write):
    project()
    write(".sidecar/embeddings.sqlite", "not a database " * 100)
    outcome = cli("evaluate", "-m", "MRR", "--format", "json")
    assert outcome.json["systems"]["s"]["mean"]["MRR"] == 1
    assert outcome.err.count("not cached") == 1


def test_latency_asks_the_model_for_each_query(project, cli, endpoint, write):
    project()
    write("judgments.csv", "query,docid,rating\nxx,2,1\n")
    endpoint.answer = lambda body: time.sleep(0.1) or honest(body)
    run = sidecar.Sidecar("sidecar.toml").evaluate(latency=True).runs["s"]
    assert run.rankings["took_ms"].item() >= 100


def test_the_name_of_a_vector_may_have_a_hyphen(project, cli):
    project(template=TEMPLATE.replace("vector", "query-vector"), name="query-vector")
    assert mrr(cli) == 1


def test_a_vector_that_the_template_does_not_use_is_not_made(project, cli, endpoint):
    project(template='{"query": {"match": {"title": "{{query}}"}}}')
    assert "never uses embed.vector" in cli("search", "xx").err
    project(name="vectr")
    cli("search", "xx").assert_refused("did you mean embed.vector?")
    assert not endpoint.bodies


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ('model = "m"', "exactly one of url, function"),
        ('function = "shop.embed"', "module:name"),
        ("function = 3", "module:name"),
        ('url = "localhost"', "URL is not valid"),
        ('function = "shop:embed", modle = "m"', "did you mean 'model'"),
    ],
)
def test_wrong_settings_are_named(project, cli, model, words):
    project(model=model)
    cli("evaluate").assert_refused(words)
