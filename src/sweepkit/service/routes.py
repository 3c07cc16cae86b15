"""The API for submitting and steering sweeps."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Request

from sweepkit.ledger.queue import Key
from sweepkit.service.core import Service
from sweepkit.service.messages import (
    HASH,
    Hash,
    Identity,
    QueueEntry,
    ScheduleEntry,
    Status,
    Submit,
    Token,
    Workers,
    shown_owner,
    stored_owner,
)

router = APIRouter(prefix="/api")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> str:
    return str(request.scope["owner"])


Served = Annotated[Service, Depends(_service)]
Caller = Annotated[str, Depends(_caller)]


def require_owner(caller: str, owner: str) -> None:
    if caller not in ("", owner):
        raise HTTPException(403, f"Only {shown_owner(owner)} may do that, and this token is {caller}'s.")


async def _own_key(caller: Caller, owner: str, name: str) -> Key:
    require_owner(caller, stored_owner(owner))
    return stored_owner(owner), name


async def _admin(caller: Caller) -> None:
    require_owner(caller, "")


OwnKey = Annotated[Key, Depends(_own_key)]
ADMIN_ONLY = [Depends(_admin)]


@router.get("/me")
async def identity(service: Served, caller: Caller) -> Identity:
    return Identity(owner=shown_owner(caller), max_upload_bytes=service.options.max_upload_bytes)


@router.post("/missing-files")
def missing_files(service: Served, caller: Caller, hashes: list[Hash]) -> list[str]:
    """Which of these have yet to be uploaded. A hash is the first 32 hex digits of a file's SHA-256."""
    return service.uploads(caller).missing(hashes)


@router.put("/files/{name}")
async def upload(
    service: Served, caller: Caller, name: Annotated[str, Path(pattern=HASH)], request: Request
) -> None:
    """The body is the file, and `name` its hash."""
    await service.uploads(caller).receive(name, request.stream())


@router.post("/queue")
def submit(service: Served, caller: Caller, sent: Submit) -> Status:
    """Queue a sweep or, with `cron`, schedule it."""
    return service.submit(caller, sent)


@router.get("/queue")
async def queue(service: Served) -> list[QueueEntry]:
    """Everyone's sweeps by priority, then those that ended last."""
    return service.board.queue()


@router.get("/queue/{owner}/{name}")
async def status(service: Served, owner: str, name: str) -> Status:
    return service.board.status((stored_owner(owner), name))


@router.post("/queue/{owner}/{name}/pause")
def pause(service: Served, key: OwnKey) -> Status:
    service.queue.pause(key)
    return service.board.status(key)


@router.post("/queue/{owner}/{name}/resume")
def resume(service: Served, key: OwnKey) -> Status:
    service.queue.resume(key)
    return service.board.status(key)


@router.post("/queue/{owner}/{name}/cancel")
def cancel(service: Served, key: OwnKey, keep_schedule: bool = False) -> Status:
    service.queue.cancel(key, keep_schedule)
    return service.board.status(key)


@router.get("/schedules")
async def schedules(service: Served) -> list[ScheduleEntry]:
    return service.board.schedules()


@router.get("/workers")
async def workers(service: Served) -> Workers:
    return service.board.workers


@router.get("/tokens", dependencies=ADMIN_ONLY)
async def token_owners(service: Served) -> list[str]:
    return service.tokens.owners


@router.post("/tokens/{owner}", dependencies=ADMIN_ONLY)
def issue_token(service: Served, owner: str) -> Token:
    """Shown only this once. It replaces the owner's earlier token."""
    return Token(owner=owner, token=service.tokens.issue(owner))


@router.delete("/tokens/{owner}", dependencies=ADMIN_ONLY)
def revoke_token(service: Served, owner: str) -> None:
    service.tokens.revoke(owner)
