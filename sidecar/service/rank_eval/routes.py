"""The route of `/{index}/_rank_eval`."""

from functools import cache

import msgspec
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response

from sidecar.cluster.search import Target
from sidecar.cluster.transport.relay import CallersCluster
from sidecar.errors import ClusterError
from sidecar.model import Json
from sidecar.project.project import Project
from sidecar.service.bodies import check_batch, decode
from sidecar.service.callers import CallerRequest, read_caller_request
from sidecar.service.openapi import spec
from sidecar.service.rank_eval.request import RankEval
from sidecar.service.rank_eval.scoring import score_requests
from sidecar.service.replies import failure, json


def rank_eval_routes(project: Project) -> APIRouter:
    settings = project.settings
    router = APIRouter(tags=["Elasticsearch"])
    threads = CapacityLimiter(settings.service.max_jobs)
    # Made on first use, since a project of endpoints alone has no cluster.
    shared_cluster = cache(lambda: CallersCluster(settings.cluster, retries=3))

    @router.get("/{index:path}/_rank_eval", include_in_schema=False)
    @router.post("/{index:path}/_rank_eval", openapi_extra=spec(Json, takes=RankEval))
    async def rank_eval(index: str, request: Request) -> Response:
        """Score rated requests, with one metric or several."""
        caller = await read_caller_request(index, request, settings.service)
        return await to_thread.run_sync(answer, caller, limiter=threads)

    def answer(caller: CallerRequest) -> Response:
        request: RankEval = decode(caller.body, RankEval, strict=False)
        check_batch(len(request.requests), "requests", settings.service)
        cluster = shared_cluster().acting_for(caller.headers, caller.params, request.max_concurrent_searches)
        try:
            reply = json(
                score_requests(Target(cluster, caller.index), request, settings.preset, project.depth)
            )
        except ClusterError as error:
            if not error.status or error.status < 400:
                raise
            return json(error.reply, error.status) if error.reply else failure(error.status, str(error))
        is_pretty = caller.params.get("pretty", "false") != "false"
        return Response(msgspec.json.format(reply.body), media_type=reply.media_type) if is_pretty else reply

    return router
