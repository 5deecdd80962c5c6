"""Decides who is asking before any route runs, and so before a body is read."""

import base64
import ipaddress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from proctor.errors import ProctorError, Refused
from proctor.model import DEFAULT_TEAM
from proctor.service.admin import Admin
from proctor.service.process import Service
from proctor.service.workspace import Workspace
from proctor_api.responses import FUSION_PATHS, is_page, problem, problem_for

STATIC_PATH, SIGN_IN_PATH = "/static", "/ui/sign-in"
KEY_COOKIE = "proctor_key"
# Every other path needs a key, so a new route cannot be left open by mistake.
PUBLIC_PATHS = frozenset(
    {"/healthz", "/readyz", "/docs", "/openapi.json", SIGN_IN_PATH, "/ui/style.css"}
)


@dataclass(frozen=True)
class Caller:
    team: int
    admin: bool
    team_name: str


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, admin: Admin) -> None:
        self._app, self._admin = app, admin
        self._has_keys = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if scope["type"] == "http" and not (
            path in PUBLIC_PATHS or path.startswith(f"{STATIC_PATH}/")
        ):
            found: Caller | Response | None = self._seen_lately(scope)
            try:
                found = found or await run_in_threadpool(self._identify, scope)
            except ProctorError as error:
                found = problem_for(error, path)
            if isinstance(found, Response):
                return await found(scope, receive, send)
            scope.setdefault("state", {})["caller"] = found
        return await self._app(scope, receive, send)

    def _seen_lately(self, scope: Scope) -> Caller | None:
        """A trainer sends one key hundreds of times a second."""
        scheme, key = _credentials(scope, Headers(scope=scope))
        holder = self._admin.recent_holder_of(key) if scheme == "bearer" else None
        return Caller(holder.team_id, holder.admin, holder.team) if holder else None

    def _identify(self, scope: Scope) -> Caller | Response:
        headers = Headers(scope=scope)
        self._has_keys = self._has_keys or self._admin.any_key_was_made()
        if not self._has_keys:
            _refuse_all_but_local_programs(headers, (scope.get("server") or ("",))[0])
            return Caller(DEFAULT_TEAM, admin=True, team_name="default")
        scheme, key = _credentials(scope, headers)
        holder = self._admin.holder_of(key) if scheme == "bearer" else None
        if holder:
            return Caller(holder.team_id, holder.admin, holder.team)
        if is_page(scope["path"]):
            return RedirectResponse(_sign_in_link(scope), 303)
        fault = (
            "That key is wrong or revoked."
            if key
            else "A key is needed: set PROCTOR_API_KEY, or send `Authorization: Bearer KEY`."
        )
        return problem(401, [fault], {"WWW-Authenticate": "Bearer"})


def _credentials(scope: Scope, headers: Headers) -> tuple[str, str]:
    """The scheme, in lower case, and the key."""
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if is_page(scope["path"]) and not key:
        # A cookie opens only pages, which change nothing, so another site cannot ride on it.
        scheme, key = "bearer", Request(scope).cookies.get(KEY_COOKIE, "")
    if scheme.lower() == "basic" and scope["path"] in FUSION_PATHS:
        # Nowhere else, since a browser that has once sent it sends it again by itself.
        scheme, key = "bearer", _basic_key(key)
    return scheme.lower(), key


def _sign_in_link(scope: Scope) -> str:
    """It holds the page that was asked for, so that signing in can lead there."""
    asked = quote(scope["path"]).encode()
    if scope["query_string"]:
        asked += b"?" + scope["query_string"]
    return SIGN_IN_PATH if asked == b"/" else f"{SIGN_IN_PATH}?{urlencode({'next': asked})}"


def _basic_key(credentials: str) -> str:
    try:
        user, _, password = base64.b64decode(credentials).decode().partition(":")
    except ValueError:
        return credentials
    return password or user


def _refuse_all_but_local_programs(headers: Headers, bound_to: str) -> None:
    """A web page can reach loopback too: directly, or by a name of its own that resolves here."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    own_origin = headers.get("origin") in (None, f"http://{host}")
    if not (is_loopback(bound_to) and is_loopback(name) and own_origin):
        raise Refused(
            "With no keys, this server answers only programs on its own machine, at localhost. "
            "`proctor keys add default` makes a key."
        )


async def _caller(
    request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _admin(caller: Annotated[Caller, Depends(_caller)]) -> Caller:
    if not caller.admin:
        raise Refused("This needs an admin's key: `proctor keys add TEAM --admin`.")
    return caller


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheCaller = Annotated[Caller, Depends(_caller)]
AnAdmin = Annotated[Caller, Depends(_admin)]
TheService = Annotated[Service, Depends(_service)]


async def _workspace(caller: TheCaller, service: TheService) -> Workspace:
    return service.workspace(caller.team)


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
