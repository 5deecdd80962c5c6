"""Sends a client's requests: with its key, again after a passing fault, and checking each reply."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx
import tenacity

from proctor import errors
from proctor.client.connections import Connections
from proctor.model.run import REQUEST_HEADER

# Taking in the largest run that is allowed takes minutes.
_TIMEOUT = httpx.Timeout(900, connect=10)
_SERVER_IS_DOWN, _QUOTA_IS_FULL = (502, 503, 504), 429
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=3)
_ERRORS: dict[int, type[errors.InputError]] = {
    401: errors.Refused,
    403: errors.Refused,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
}


class _PassingFault(errors.Unavailable):
    """The same request may succeed later."""

    def __init__(self, trouble: str, retry_after: str = "", *, is_quota: bool = False) -> None:
        super().__init__(trouble)
        self.pause = int(retry_after) if retry_after.isdecimal() else 0
        self.is_quota = is_quota


class Patience:
    """A client's, shared by its requests."""

    def __init__(self, seconds: float, notify: Callable[[str], None]) -> None:
        self._seconds, self._notify = seconds, notify
        self.has_answered = False

    def policy(self) -> dict[str, Any]:
        """tenacity's arguments, for one request."""
        down_since: float | None = None

        def stop(state: tenacity.RetryCallState) -> bool:
            nonlocal down_since
            now = state.outcome_timestamp or 0
            down_since = None if _fault_in(state).is_quota else down_since or now
            # A server that has never answered is more likely a wrong address than a restart.
            seconds = self._seconds if self.has_answered else min(self._seconds, 10)
            return down_since is not None and now - down_since >= seconds

        return {
            "retry": tenacity.retry_if_exception_type(_PassingFault),
            "stop": stop,
            "wait": lambda state: _fault_in(state).pause + _BACKOFF(state),
            "before_sleep": self._tell_once,
            "reraise": True,
        }

    def _tell_once(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 1:
            self._notify(f"{_fault_in(state)} Trying again.")


def _fault_in(state: tenacity.RetryCallState) -> _PassingFault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, _PassingFault)
    return fault


def _error_in(response: httpx.Response) -> errors.ProctorError:
    status, trouble = response.status_code, _problems(response)
    if status == _QUOTA_IS_FULL or status in _SERVER_IS_DOWN:
        retry_after = response.headers.get("Retry-After", "")
        return _PassingFault(trouble[0], retry_after, is_quota=status == _QUOTA_IS_FULL)
    if response.is_client_error:
        return _ERRORS.get(status, errors.InputError)(*trouble)
    return errors.Unavailable(*trouble)


def _problems(response: httpx.Response) -> list[str]:
    try:
        problem = response.json()
        return [str(one) for one in problem.get("errors") or [problem["detail"]]]
    except (ValueError, KeyError, AttributeError):
        return [f"The server answered {response.status_code} {response.reason_phrase}."]


class Transport:
    def __init__(self, address: str, key: str, patience: Patience) -> None:
        if not (key.isascii() and key.isprintable()):
            raise errors.InputError("The API key holds characters that no key has.")
        self._address = (address if "://" in address else f"http://{address}").rstrip("/")
        try:
            httpx.URL(self._address)
        except httpx.InvalidURL as error:
            raise errors.InputError(f"The server's address is not a URL: {error}.") from None
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._patience = patience
        self._connections = Connections()

    def close(self) -> None:
        self._connections.close()

    def send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        """`parts` are those of an httpx request."""
        response, still_open = self._retrying(self._try, method, path, parts, stream=False)
        with still_open:
            return response

    def ask(self, method: str, path: str, **parts: Any) -> Any:
        """`send`, for a reply that is JSON."""
        return json_of(self.send(method, path, **parts))

    @contextmanager
    def stream(self, path: str, **parts: Any) -> Iterator[httpx.Response]:
        response, still_open = self._retrying(self._try, "GET", path, parts, stream=True)
        with still_open:
            yield response

    async def send_async(self, method: str, path: str, **parts: Any) -> httpx.Response:
        retrying = tenacity.AsyncRetrying(**self._patience.policy())
        return await retrying(self._try_async, method, path, parts)

    @property
    def _retrying(self) -> tenacity.Retrying:
        return tenacity.Retrying(**self._patience.policy())

    def _try(
        self, method: str, path: str, parts: dict[str, Any], *, stream: bool
    ) -> tuple[httpx.Response, ExitStack]:
        """The response, and what closes it and gives its connection back."""
        with self._naming_server(), ExitStack() as borrowed:
            http = borrowed.enter_context(self._connections.borrow())
            response = http.send(self._request(http, method, path, parts), stream=stream)
            borrowed.callback(response.close)
            self._check_sender(response)
            if response.is_success:
                return response, borrowed.pop_all()
            response.read()
        raise _error_in(response)

    async def _try_async(self, method: str, path: str, parts: dict[str, Any]) -> httpx.Response:
        with self._naming_server():
            async with self._connections.borrow_async() as http:
                response = await http.send(self._request(http, method, path, parts))
                self._check_sender(response)
        if not response.is_success:
            raise _error_in(response)
        return response

    @contextmanager
    def _naming_server(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            server = httpx.URL(self._address).copy_with(userinfo=b"")
            trouble = f"No server answers at {server} ({error}). Check PROCTOR_URL."
            raise _PassingFault(trouble) from None

    def _request(
        self, http: httpx.Client | httpx.AsyncClient, method: str, path: str, parts: dict[str, Any]
    ) -> httpx.Request:
        # Not from `random`, whose state a fork copies and a trainer seeds.
        headers = self._headers | {REQUEST_HEADER: secrets.token_hex(8)} | parts.get("headers", {})
        parts = parts | {"headers": headers, "timeout": _TIMEOUT}
        return http.build_request(method, self._address + path, **parts)

    def _check_sender(self, response: httpx.Response) -> None:
        """The server repeats each request's id. A proxy's own error does not."""
        sent = response.request.headers[REQUEST_HEADER]
        if response.headers.get(REQUEST_HEADER, sent) != sent:
            raise httpx.RemoteProtocolError("the reply was to another request")
        self._patience.has_answered = True


def json_of(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise errors.Unavailable(f"{response.url.host} does not answer as proctor does.") from None
