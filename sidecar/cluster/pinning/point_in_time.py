"""A point in time: the cluster keeps an index as it was, for as long as it is searched."""

import threading
from contextlib import suppress
from typing import Self

import msgspec

from sidecar.cluster.search import ANY_HIT, PREFERENCE, Target
from sidecar.cluster.transport.client import path_of
from sidecar.errors import ClusterError
from sidecar.model import Json

# It keeps old segments on disk, so one that is left behind by a killed job must end soon.
KEEP_ALIVE = "2m"
RENEW_SECONDS = 30
ELASTICSEARCH, OPENSEARCH = ("_pit",), ("_search", "point_in_time")
NO_SUCH_ENDPOINT = (400, 404, 405)


class PointInTime:
    """`clause` is the `pit` of a search. It is renewed in the background until `close`."""

    def __init__(self, target: Target, endpoint: tuple[str, ...]) -> None:
        self._cluster = target.cluster
        self._endpoint = endpoint
        self._closed = threading.Event()
        path = path_of(target.index, *endpoint)

        def send(with_preference: bool) -> _Opened:
            params = {"keep_alive": KEEP_ALIVE} | ({"preference": PREFERENCE} if with_preference else {})
            opened: _Opened = self._cluster.request("POST", path, params=params, shape=_Opened)
            return opened

        opened = self._cluster.with_option("preference", send)
        self.clause: Json = {"id": opened.id or opened.pit_id, "keep_alive": KEEP_ALIVE}
        threading.Thread(target=self._keep_alive, daemon=True).start()

    @classmethod
    def open(cls, target: Target) -> Self | None:
        """None where the cluster or the credentials do not allow one."""
        for endpoint in (ELASTICSEARCH, OPENSEARCH):
            try:
                return cls(target, endpoint)
            except ClusterError as error:
                if error.status not in NO_SUCH_ENDPOINT:
                    break
        return None

    def close(self) -> None:
        self._closed.set()
        pit_id = self.clause["id"]
        body = {"id": pit_id} if self._endpoint == ELASTICSEARCH else {"pit_id": [pit_id]}
        with suppress(ClusterError):
            self._cluster.send("DELETE", path_of(*self._endpoint), msgspec.json.encode(body))

    def _keep_alive(self) -> None:
        """Other systems may take minutes between two searches of this index."""
        while not self._closed.wait(RENEW_SECONDS):
            with suppress(ClusterError):
                renewed = self._cluster.request(
                    "POST", "/_search", ANY_HIT | {"pit": self.clause}, shape=_Opened
                )
                self.clause["id"] = renewed.pit_id or self.clause["id"]


class _Opened(msgspec.Struct):
    id: str = ""
    pit_id: str = ""
