"""The dashboard's routes. None of them changes a run."""

from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, RedirectResponse

from proctor.errors import Refused
from proctor.service.process import Service
from proctor_api.guard import KEY_COOKIE, SIGN_IN_PATH, TheCaller, TheService
from proctor_api.pages import comparing, questions, run_pages, series_pages, table
from proctor_api.pages.render import STATIC_FOLDER, page
from proctor_api.requests import limited
from proctor_api.responses import is_page

router = APIRouter(include_in_schema=False)
router.include_router(run_pages.router)
router.include_router(questions.router)
router.include_router(series_pages.router)
router.include_router(comparing.router)
router.include_router(table.router)


@router.get("/ui/style.css")
async def style() -> FileResponse:
    return FileResponse(STATIC_FOLDER / "style.css")


@router.get(SIGN_IN_PATH)
def sign_in_form(request: Request, service: TheService) -> Response:
    return _sign_in_page(request, service, is_wrong=False)


def _sign_in_page(request: Request, service: Service, *, is_wrong: bool) -> Response:
    key = request.cookies.get(KEY_COOKIE)
    holder = service.admin.holder_of(key) if key else None
    status = 401 if is_wrong else 200
    return page(request, "sign_in", status, is_wrong=is_wrong, team=holder and holder.team)


@router.post(SIGN_IN_PATH)
async def sign_in(
    request: Request, service: TheService, asked_for: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    """An empty key signs out."""
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise Refused("Sign in from the dashboard's own page.")
    form = await limited(request, 1000).body()
    key = parse_qs(form.decode("ascii", "replace")).get("key", [""])[0].strip()
    if key and not await run_in_threadpool(service.admin.holder_of, key):
        return await run_in_threadpool(_sign_in_page, request, service, is_wrong=True)
    # Anyone can write a link to this page, so it leads only to the dashboard's own.
    response = RedirectResponse(asked_for if is_page(asked_for.partition("?")[0]) else "/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(
        KEY_COOKIE, key, None if key else 0, httponly=True, samesite="lax", secure=secure
    )
    return response


@router.get("/ui/workers")
def workers_page(request: Request, caller: TheCaller, service: TheService) -> Response:
    backlog = list(service.admin.backlog().values())
    return page(
        request,
        "workers",
        workers=service.admin.live_workers(),
        differences=service.admin.differences(),
        busy=service.admin.busy_slots(),
        waiting=sum(team.samples for team in backlog),
        backlog=backlog if caller.admin else [],
        live=True,
    )
