"""Talking to the service that `SWEEP_SERVER` names."""

import os
from typing import Any, Self
from urllib.parse import quote

import httpx

from sweepkit.credentials import redact
from sweepkit.errors import InputError, SweepError
from sweepkit.home import Home
from sweepkit.service import PORT
from sweepkit.service.messages import Identity, Status

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Unreachable(SweepError):
    pass


class NotFound(InputError):
    pass


class Client:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.url = redact(str(http.base_url)).rstrip("/")

    @classmethod
    def from_environment(cls) -> Self:
        """With no `SWEEP_TOKEN`, the token in this home serves for a service on this machine."""
        server = os.environ.get("SWEEP_SERVER") or f"127.0.0.1:{PORT}"
        try:
            url = httpx.URL(server if "://" in server else f"http://{server}")
        except httpx.InvalidURL as error:
            raise InputError(f"SWEEP_SERVER {redact(server)}: {error}. Write http://HOST:PORT.") from error
        local, kept = url.host in _LOOPBACK, Home.find().token
        token = os.environ.get("SWEEP_TOKEN") or (kept.read_text() if local and kept.exists() else "")
        if not (token := token.strip()) or not token.isascii() or not token.isprintable():
            raise InputError(
                "Set SWEEP_SERVER to the service's address and SWEEP_TOKEN to your token, "
                "or start a service here with `sweep serve`."
            )
        headers = {"Authorization": f"Bearer {token}"}
        timeout = httpx.Timeout(300, connect=10)
        return cls(httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=not local))

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            answer = self._http.request(method, f"/api/{path}", **arguments)
        except httpx.TransportError as error:
            raise Unreachable(
                f"No answer from {self.url}: {error}. Is `sweep serve` running there?"
            ) from error
        if answer.is_success and "html" not in answer.headers.get("content-type", ""):
            return answer
        try:
            detail = str(answer.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered with status {answer.status_code}, and not as a sweepkit service."
        kinds = {404: NotFound, 502: Unreachable, 503: Unreachable}
        raise kinds.get(answer.status_code, InputError if answer.is_client_error else SweepError)(detail)

    def get(self, path: str, **query: object) -> Any:
        return self.request("GET", path, params=query).json()

    def identity(self) -> Identity:
        return Identity(**self.get("me"))

    def status(self, owner: str, name: str) -> Status:
        return Status(**self.get(_place(owner, name)))

    def steer(self, owner: str, name: str, verb: str, **query: object) -> Status:
        return Status(**self.request("POST", f"{_place(owner, name)}/{verb}", params=query).json())


def _place(owner: str, name: str) -> str:
    return f"queue/{quote(owner, safe='')}/{quote(name, safe='')}"
