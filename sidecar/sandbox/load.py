"""Index a collection, for trials and tests."""

from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from sidecar.cluster import loading
from sidecar.cluster.transport.client import Cluster
from sidecar.errors import ClusterError, InputError, SettingsError
from sidecar.formats.documents import read_documents
from sidecar.formats.tables.options import FileOptions
from sidecar.model import Json
from sidecar.progress import progress


def load(
    cluster: Cluster,
    source: Path,
    index: str,
    *,
    replace: bool = False,
    shards: int = 1,
    definition: Json | None = None,
    options: FileOptions | None = None,
) -> int:
    """Return the number of documents. A load that fails leaves no half-filled index."""
    options = options or FileOptions()
    exists = loading.index_exists(cluster, index)
    if exists and not replace:
        raise SettingsError(f"index {index!r} exists on {cluster.url}: choose another name, or add --replace")
    count = _count(source, options)
    if definition is None:
        definition = loading.index_definition("collection")
        definition["settings"]["number_of_shards"] = shards

    def fill(name: str) -> None:
        loading.create_index(cluster, name, definition)
        documents = ((doc_id, {"id": doc_id} | fields) for doc_id, fields in read_documents(source, options))
        try:
            with progress(f"Loading {name}", count) as advance:
                for _ in loading.write_documents(cluster, name, documents):
                    advance(1)
            loading.refresh_index(cluster, name)
        except BaseException:
            with suppress(ClusterError):
                loading.delete_index(cluster, name)
            raise

    if exists:
        # Only the engine can tell whether it takes every document, and the old index must outlive a refusal.
        trial = f"{index}-trial-{token_hex(4)}"
        fill(trial)
        loading.delete_index(cluster, trial)
        loading.delete_index(cluster, index)
    fill(index)
    return count


def _count(source: Path, options: FileOptions) -> int:
    """Reading the file through first finds its faults before any index is touched."""
    seen: set[str] = set()
    for doc_id, _ in read_documents(source, options):
        if doc_id in seen:
            raise InputError(
                f"{source} has two documents with the id {doc_id!r}: one would replace the other"
            )
        seen.add(doc_id)
    if not seen:
        raise InputError(f"{source} has no document")
    return len(seen)
