"""Records as documents, for Kibana or Grafana. Ids follow from the content, so repeating is harmless."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

import msgspec

from sidecar.cluster import loading
from sidecar.cluster.transport.client import Cluster
from sidecar.errors import ClusterError, SettingsError
from sidecar.model import Json
from sidecar.nightly.store.night import Night, Record
from sidecar.nightly.store.records import History
from sidecar.progress import progress
from sidecar.project.project import Project

IDENTITY = ("@timestamp", "system", "metric", "query_id")


def publish(project: Project, records: Sequence[Record]) -> None:
    if not (publishing := project.settings.nightly.publish):
        raise SettingsError("there is nowhere to publish to: add [nightly.publish] to the settings")
    cluster, history = project.cluster(publishing.cluster), History(project.settings.history)
    nights, queries = (_ensure_index(cluster, publishing.prefix, kind) for kind in ("nights", "queries"))
    with progress("Publishing", len(records)) as advance:
        for record in records:
            _write(cluster, nights, _summaries(record))
            if record.systems:
                _write(cluster, queries, _scores(history.night(record)))
            advance(1)


def _ensure_index(cluster: Cluster, prefix: str, kind: str) -> str:
    index = f"{prefix}-{kind}"
    try:
        if not loading.index_exists(cluster, index):
            loading.create_index(cluster, index, loading.index_definition(kind))
    except ClusterError:
        # Another run may have made it meanwhile.
        if not loading.index_exists(cluster, index):
            raise
    return index


def _write(cluster: Cluster, index: str, documents: Iterable[Json]) -> None:
    identified = (
        (sha256(msgspec.json.encode([document.get(key) for key in IDENTITY])).hexdigest(), document)
        for document in documents
    )
    list(loading.write_documents(cluster, index, identified))


def _summaries(record: Record) -> Iterator[Json]:
    night = {"@timestamp": record.time, "commit": record.commit}
    if not record.systems:
        yield night | {"outcome": "failed", "error": record.error}
    for name, system in record.systems.items():
        figures = msgspec.to_builtins(system.efficiency) | {
            "system": name,
            "outcome": system.outcome,
            "queries": record.queries,
            "judged": system.judged,
            "drift": system.drift,
            "indices": system.provenance.indices,
            "documents": system.documents,
            "engine": system.engine,
        }
        for metric, score in system.scores.items():
            change = system.last.parts if system.last and metric == record.metrics[0] else None
            yield night | figures | {"metric": metric, "change": change} | msgspec.to_builtins(score)


def _scores(night: Night) -> Iterator[Json]:
    queries = {query.id: query for query in night.queries}
    for name, scores in night.scores.items():
        for query_id, metric, score in scores.unpivot(index="query_id").iter_rows():
            yield {
                "@timestamp": night.record.time,
                "system": name,
                "metric": metric,
                "query_id": query_id,
                "query": queries[query_id].text,
                "tags": queries[query_id].tags,
                "score": score,
            }
