"""Who is asking. Every request passes here before any of its body is read."""

import base64
import hashlib
import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sweepkit.errors import InputError
from sweepkit.files import write_atomically
from sweepkit.home import Home
from sweepkit.ledger.queue import QueueStore
from sweepkit.service.messages import ADMIN
from sweepkit.service.options import MEGABYTE

MAX_JSON_BYTES = 50 * MEGABYTE


def service_token(home: Home) -> tuple[str, Path | None]:
    """`SWEEP_TOKEN`, or one that is made once; then also the file, which only its owner can read."""
    if given := os.environ.get("SWEEP_TOKEN", "").strip():
        return given, None
    if not (home.token.exists() and home.token.read_text().strip()):
        write_atomically(home.token, secrets.token_urlsafe(32).encode())
    return home.token.read_text().strip(), home.token


class Tokens:
    """They are long and random, so a plain hash is as good as a slow one."""

    def __init__(self, store: QueueStore, admin: str) -> None:
        self._store = store
        self._admin = _hashed(admin)
        self.load()

    def load(self) -> None:
        self._owners = self._store.owners()

    @property
    def owners(self) -> list[str]:
        return sorted(self._owners.values())

    def owner_of(self, token: str) -> str | None:
        return "" if hmac.compare_digest(_hashed(token), self._admin) else self._owners.get(_hashed(token))

    def issue(self, owner: str) -> str:
        """Any earlier token of this owner stops working."""
        if owner.lower() == ADMIN or not re.fullmatch(r"\w[\w.-]{0,39}", owner):
            raise InputError(f"An owner's name has up to 40 letters, digits and `_.-`, and is not {ADMIN}.")
        token = secrets.token_urlsafe(32)
        self._store.set_token(owner, _hashed(token))
        self.load()
        return token

    def revoke(self, owner: str) -> None:
        if owner not in self.owners:
            raise InputError(f"{owner} has no token. `sweep token` lists who has.")
        self._store.set_token(owner, None)
        self.load()


class Gate:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        owner = self._tokens.owner_of(_token(headers.get("authorization", ""), scope["method"]))
        answer = self._app
        if owner is None:
            detail = "The token is missing or wrong. Set SWEEP_TOKEN; in a browser, give it as the password."
            answer = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="sweepkit"'})
        elif not scope["path"].startswith("/api/files/") and _may_be_long(headers):
            detail = f"A request must give its length, and be at most {MAX_JSON_BYTES // MEGABYTE} MB."
            answer = JSONResponse({"detail": detail}, 413)
        await answer({**scope, "owner": owner}, receive, send)


def _token(authorization: str, method: str) -> str:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    # A browser repeats a password for any site's requests, so a password may only look.
    if scheme.lower() == "basic" and method == "GET":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2].strip()
    return ""


def _may_be_long(headers: Headers) -> bool:
    return "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_JSON_BYTES


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
