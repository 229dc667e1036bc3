"""The page for browsers: a few static files, whose HTML shares one layout."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from jinja2 import Environment, FileSystemLoader

from sidecar.judgments.settings import JudgeSettings
from sidecar.service.replies import json

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FOLDER = Path(__file__).parent
CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; connect-src 'self'"
POLICY = f"{CLOSED}; script-src 'self'; style-src 'self'; require-trusted-types-for 'script'; img-src 'self'"
# The documents say which hosts have their pictures.
PICTURE_POLICY = f"{POLICY} https: http:"
# The framed report inherits this policy, and narrows it with its own.
FRAMING_POLICY = (
    f"{CLOSED}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-src blob:"
)


def page_routes(judge: JudgeSettings) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {path.name: _content(path) for path in FOLDER.glob("**/static/*") if path.suffix in MEDIA_TYPES}
    policies = {"report.html": FRAMING_POLICY, "judge.html": PICTURE_POLICY if judge.image_field else POLICY}

    @router.api_route("/", methods=["GET", "HEAD"])
    def root(request: Request) -> Response:
        accepted = request.headers.get("accept", "")
        if "json" in accepted and "html" not in accepted:
            return json({"name": "relevance-sidecar", "version": {"number": version("relevance-sidecar")}})
        return page_file("index.html")

    @router.get("/_sidecar/page/{name}")
    def page_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404, f"the page has no file {name!r}")
        headers = {"content-security-policy": policies.get(name, POLICY)}
        return Response(files[name], headers=headers, media_type=MEDIA_TYPES[Path(name).suffix])

    return router


def _content(path: Path) -> str:
    if path.suffix != ".html":
        return path.read_text("utf-8")
    templates = Environment(loader=FileSystemLoader([path.parent, FOLDER]), autoescape=True)
    return templates.get_template(path.name).render(view=path.name)
