"""What the gate must ask of a live index, beside the rankings. Each system here is pinned by a Runner."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from sidecar.errors import ClusterError, SettingsError
from sidecar.evaluation.gate.assertions import Matches
from sidecar.evaluation.gate.rules import Assertion
from sidecar.model import Query, Run
from sidecar.systems.base import System


def with_index_facts(run: Run, system: System, queries: Sequence[Query]) -> Run:
    """The run with its index's number of documents, and the fields of its requests that the index lacks."""
    if system.catalogue is None:
        return run
    from sidecar.cluster.indices import count_documents
    from sidecar.cluster.request.fields import fields_used, missing_fields
    from sidecar.systems.index import IndexSystem

    target = system.catalogue.target
    named = fields_used(system.requests.render, queries) if isinstance(system, IndexSystem) else ()
    facts = {"documents": count_documents(target), "missing_fields": tuple(missing_fields(target, named))}
    return replace(run, provenance=structs.replace(run.provenance, **facts))


def find_matches(run: Run, system: System | None, assertions: Sequence[Assertion]) -> Matches:
    """For each `every` assertion, those of the run's top results that match its clause."""
    clauses = {assertion.clause: assertion.every for assertion in assertions if assertion.every}
    if not clauses:
        return {}
    if system is None or system.catalogue is None:
        raise SettingsError(
            f"an `every` assertion asks the index about each result, and {run.name} is not a system with "
            "an index: name such a system as the candidate"
        )
    from sidecar.cluster.request.fields import fields_in, missing_fields

    top = max(assertion.top for assertion in assertions if assertion.every)
    doc_ids = run.cut(top).hits()["doc_id"].unique(maintain_order=True).to_list()
    named = fields_in({"query": list(clauses.values())})
    if missing := missing_fields(system.catalogue.target, named):
        raise SettingsError(
            f"an `every` assertion names fields that the index of {run.name} lacks "
            f"({', '.join(map(repr, missing))}): correct the clause or the mapping"
        )
    matches = {}
    for text, clause in clauses.items():
        try:
            matches[text] = system.catalogue.find(doc_ids, where=[clause]).keys()
        except ClusterError as error:
            raise error.after(f"the assertion every = {text} cannot be checked: ") from None
    return matches
