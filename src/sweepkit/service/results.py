"""The API for reading results. Scores are the whole team's; logs, models and code are their owner's."""

import io
import zipfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi import Path as PathParameter

from sweepkit.ledger.records import Sweep, Trial
from sweepkit.service.messages import HASH, SWEEPS, TRIALS, Totals, stored_owner
from sweepkit.service.routes import Caller, Served, require_owner

router = APIRouter(prefix="/api")

Number = Annotated[int, PathParameter(ge=0, lt=2**31)]


def _found(service: Served, sweep_id: Number) -> Sweep:
    if sweep := service.ledger.sweep(sweep_id):
        return sweep
    raise HTTPException(404, "There is no such sweep. It may have been deleted.")


Found = Annotated[Sweep, Depends(_found)]


async def _owned(caller: Caller, sweep: Found) -> Sweep:
    require_owner(caller, sweep.owner)
    return sweep


Owned = Annotated[Sweep, Depends(_owned)]


@router.get("/sweeps", response_model=list[Sweep])
def sweeps(service: Served, caller: Caller, owner: str | None = None, name: str | None = None) -> Response:
    """Oldest first; by default the caller's own."""
    found = service.ledger.sweeps(caller if owner is None else stored_owner(owner), name)
    return Response(SWEEPS.dump_json(found), media_type="application/json")


@router.delete("/sweeps/{sweep_id}")
def delete(service: Served, sweep: Owned) -> None:
    """With its models, logs and mirrors."""
    service.delete(sweep)


@router.get("/totals")
def totals(service: Served) -> Totals:
    return Totals(trials=service.ledger.tally(), best=service.ledger.winning_values())


@router.get("/sweeps/{sweep_id}/trials", response_model=list[Trial])
def trials(service: Served, sweep: Found, since: int = 0) -> Response:
    """Those whose `version` is above `since`. Scores that are not finite are written NaN or Infinity."""
    found = service.ledger.trials(sweep.id, max(0, min(since, sweep.version)))
    return Response(TRIALS.dump_json(found), media_type="application/json")


@router.get("/sweeps/{sweep_id}/trials/{number}/{kind}")
def trial_file(
    service: Served, sweep: Owned, number: Number, kind: Literal["log", "weights", "checkpoint"]
) -> Response:
    return _file(getattr(service.ledger.home, kind)(sweep.uid, number))


@router.get("/sweeps/{sweep_id}/encoders/{key}")
def encoder(service: Served, sweep: Owned, key: Annotated[str, PathParameter(pattern=HASH)]) -> Response:
    return _file(service.ledger.home.encoder(sweep.uid, key))


@router.get("/sweeps/{sweep_id}/code")
def code(service: Served, sweep: Owned) -> Response:
    """A zip of the source files that it ran."""
    if "code" not in sweep.facts:
        raise HTTPException(404, "This sweep ran no code of its owner's.")
    root = service.ledger.home.code_copy(sweep.facts["code"]["fingerprint"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in root.rglob("*"):
            if "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(root))
    return Response(content.getvalue(), media_type="application/zip")


def _file(path: Path) -> Response:
    """Read at once, since a running sweep replaces and removes its files."""
    try:
        return Response(path.read_bytes(), media_type="application/octet-stream")
    except FileNotFoundError:
        raise HTTPException(404, "There is no such file.") from None
