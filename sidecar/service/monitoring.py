"""The service's own health, and its Prometheus metrics."""

from collections.abc import Iterator, Mapping

import prometheus_client as prometheus
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Response
from prometheus_client.core import GaugeMetricFamily

from sidecar.errors import ClusterError
from sidecar.nightly.store.records import History
from sidecar.project.project import Project
from sidecar.service.openapi import spec
from sidecar.service.replies import failure, json

BUCKETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30)
PROBE_SECONDS = 2
PROBES_AT_ONCE = 4


class Monitor:
    """The Prometheus metrics: request latency and the latest scores."""

    def __init__(self, history: History) -> None:
        self.job_scores: dict[str, Mapping[str, float]] = {}
        self._history = history
        self.registry = prometheus.CollectorRegistry()
        self.registry.register(self)
        prometheus.ProcessCollector(registry=self.registry)
        self.latency = prometheus.Histogram(
            "sidecar_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            registry=self.registry,
            buckets=BUCKETS,
        )

    def collect(self) -> Iterator[prometheus.Metric]:
        labels = ["source", "system", "metric"]
        scores = GaugeMetricFamily("sidecar_score", "The latest mean score.", labels=labels)
        for system, means in list(self.job_scores.items()):
            for metric, mean in means.items():
                scores.add_metric(["job", system, metric], mean)
        if records := [record for record in self._history.records() if record.systems]:
            latest = records[-1]
            for system, recorded in latest.systems.items():
                for metric, estimate in recorded.scores.items():
                    scores.add_metric(["nightly", system, metric], estimate.mean)
            yield GaugeMetricFamily(
                "sidecar_nightly_timestamp_seconds", "The last successful night.", latest.time.timestamp()
            )
        yield scores


def monitoring_routes(monitor: Monitor, project: Project) -> APIRouter:
    settings = project.settings
    router = APIRouter(prefix="/_sidecar", tags=["Measure and watch"])
    threads = CapacityLimiter(PROBES_AT_ONCE)
    cluster = None
    if settings.cluster.url or settings.cluster.cloud_id or not settings.systems:
        cluster = project.overridden({"cluster.timeout": PROBE_SECONDS}).cluster()

    @router.get("/health", openapi_extra=spec(dict[str, str]))
    async def health() -> Response:
        """Whether the sidecar is alive. It needs no token, and does not ask the cluster."""
        return json({"status": "ok"})

    @router.get("/ready", openapi_extra=spec(dict[str, str]))
    async def ready() -> Response:
        """Whether the cluster answers: 503 if not. It needs no token."""
        try:
            if cluster:
                await to_thread.run_sync(cluster.send, "GET", "/", limiter=threads)
        except ClusterError as error:
            # A refusal is an answer too: the sidecar may have no credentials of its own.
            if error.status is None or error.status >= 500:
                return failure(503, "the cluster does not answer; `sidecar doctor` says why")
        return json({"status": "ready"})

    @router.get("/metrics", openapi_extra=spec(str, media_type="text/plain"))
    def metrics() -> Response:
        """Prometheus metrics: the latest scores, and the time that requests take."""
        return Response(
            prometheus.generate_latest(monitor.registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    return router
