"""The routes of all features, put together behind the guard."""

from fastapi import FastAPI, HTTPException, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sidecar.nightly.store.records import History
from sidecar.project.project import Project
from sidecar.service import openapi, replies
from sidecar.service.grades import Grades
from sidecar.service.guard import AccessPolicy, Guard
from sidecar.service.history import history_routes
from sidecar.service.jobs.processes import Jobs
from sidecar.service.jobs.routes import job_routes
from sidecar.service.judging.routes import judging_routes
from sidecar.service.marking.routes import marking_routes
from sidecar.service.monitoring import Monitor, monitoring_routes
from sidecar.service.page import page_routes
from sidecar.service.proxy.routes import proxy_routes
from sidecar.service.rank_eval.routes import rank_eval_routes
from sidecar.service.waiting import without_retries


def build_app(project: Project, policy: AccessPolicy) -> ASGIApp:
    """The service. Each feature has its own connections and threads, so none waits behind another."""
    settings = project.settings
    history = History(settings.history)
    monitor = Monitor(history)
    grades, interactive = Grades(project), without_retries(project)
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys(replies.EXPECTED, replies.explain),
    )
    app.router.default = _unknown_path

    @app.get("/_sidecar/openapi.json", include_in_schema=False)
    def described() -> Response:
        return replies.json(openapi.document(app))

    app.include_router(proxy_routes(settings))
    app.include_router(rank_eval_routes(project))
    app.include_router(marking_routes(interactive, grades))
    app.include_router(judging_routes(interactive, grades))
    app.include_router(job_routes(Jobs(project, monitor.job_scores.update), settings.service))
    app.include_router(history_routes(project, history))
    app.include_router(monitoring_routes(monitor, project))
    app.include_router(page_routes(settings.judge))
    return Guard(app, policy, monitor)


async def _unknown_path(scope: Scope, receive: Receive, send: Send) -> None:
    served = "/{index}/_search, /{index}/_rank_eval and /_sidecar/"
    raise HTTPException(404, f"the sidecar serves only {served}; send other requests to the cluster")
