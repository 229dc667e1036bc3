import csv
import json
import tomllib

from sidecar.sandbox.shop import SAMPLE, leave_shop


def ids(name, key):
    return [json.loads(line)[key] for line in (SAMPLE / name).read_text("utf-8").splitlines()]


def test_every_query_has_a_relevant_product_that_exists():
    products, queries = ids("corpus.jsonl", "_id"), ids("queries.jsonl", "id")
    rows = list(csv.DictReader((SAMPLE / "judgments.csv").read_text("utf-8").splitlines()))
    assert len(set(products)) == len(products) == 310
    assert len(set(queries)) == len(queries) == 64
    assert {row["docid"] for row in rows} <= set(products)
    assert {row["query"] for row in rows if row["rating"] == "3"} == set(queries)


def test_a_second_demo_moves_the_settings_to_its_engine_and_keeps_what_the_user_changed(tmp_path):
    leave_shop(tmp_path, "http://first.invalid:1", "one")
    settings = tmp_path / "sidecar.toml"
    settings.write_text(settings.read_text().replace("margin = 0.01", "margin = 0.5"))
    (tmp_path / "judgments.csv").write_text("mine")
    (tmp_path / "queries.jsonl").unlink()

    leave_shop(tmp_path, "http://elastic:s3cret@second.invalid:2", "two")

    now = tomllib.loads(settings.read_text())
    assert now["cluster"]["url"] == "http://second.invalid:2"
    assert now["systems"]["production"]["index"] == "two"
    assert now["gate"]["margin"] == 0.5
    assert (tmp_path / "judgments.csv").read_text() == "mine"
    assert (tmp_path / "queries.jsonl").read_bytes() == (SAMPLE / "queries.jsonl").read_bytes()
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_url_that_the_user_changed_stays(tmp_path):
    leave_shop(tmp_path, "http://first.invalid", "shop")
    settings = tmp_path / "sidecar.toml"
    settings.write_text(mine := settings.read_text().replace("first.invalid", "mine.invalid"))
    leave_shop(tmp_path, "http://second.invalid", "shop")
    assert settings.read_text() == mine
