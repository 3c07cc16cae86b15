"""Gathering a spec's code and data on the user's machine, and sending what the service does not have."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from sweepkit.code.copies import git_commit
from sweepkit.data.sources import files_under
from sweepkit.errors import InputError
from sweepkit.files import digest, file_digest
from sweepkit.scheduler.plan import code_of
from sweepkit.service.client import Client
from sweepkit.service.messages import ON_SERVER, Status, Submit
from sweepkit.service.options import MEGABYTE, TooLarge
from sweepkit.spec.load import Overrides, load_spec
from sweepkit.spec.spec import Spec

_AT_ONCE = 8


@dataclass(frozen=True)
class Parcel:
    name: str
    message: Submit
    files: dict[str, Path]
    """By their hashes."""
    notes: list[str]


def pack(source: Path, overrides: Overrides = (), include: Sequence[Path] = ()) -> Parcel:
    """`include` names more files and folders for the user's code. They keep their place relative to the spec."""
    written: list[str] = []

    def locate(path: str) -> str | None:
        if path.startswith(ON_SERVER):
            return path
        written.append(path)
        return None

    spec = load_spec(source, overrides, locate=locate)
    try:
        if spec.examples[0].settings.script:
            files, base = _code(spec, [*include, *(_input(spec, path) for path in written)])
            paths = {path: os.path.normpath(f"{base}/{path}") for path in written}
        else:
            files, base = _code(spec, include)
            paths = {path: _add_data(files, path, spec.folder / Path(path).expanduser()) for path in written}
        hashes = {name: file_digest(path) for name, path in files.items()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    document: dict[str, Any] = {**spec.document, "name": spec.name}
    notes = []
    if spec.tracking.mlflow:
        document["tracking"] = {key: value for key, value in document["tracking"].items() if key != "mlflow"}
        notes.append("tracking.mlflow is left out: the service records to its own MLflow.")
    message = Submit(document=document, files=hashes, base=base, paths=paths, commit=git_commit(spec.folder))
    return Parcel(spec.name, message, {hashes[name]: path for name, path in files.items()}, notes)


def send(client: Client, parcel: Parcel, say: Callable[[str], None], **terms: Any) -> Status:
    """`terms` are the fields of `Submit` that say when and how urgently to run it."""
    sizes = {name: path.stat().st_size for name, path in parcel.files.items()}
    if sum(sizes.values()) > (limit := client.identity().max_upload_bytes):
        raise TooLarge(limit)
    missing = client.request("POST", "missing-files", json=list(sizes)).json()
    if missing:
        megabytes = sum(sizes[name] for name in missing) / MEGABYTE
        say(f"Uploading {len(missing):,} of {len(sizes):,} files, {megabytes:,.1f} MB.")

    def upload(name: str) -> None:
        with parcel.files[name].open("rb") as file:
            client.request("PUT", f"files/{name}", content=file)

    # A folder of pictures is many small files. Unlike an executor's, these threads do not hold up Ctrl-C.
    with ThreadPool(_AT_ONCE) as threads:
        list(threads.imap_unordered(upload, missing))
    return Status(**client.request("POST", "queue", json={**parcel.message.model_dump(), **terms}).json())


def _code(spec: Spec, include: Sequence[Path]) -> tuple[dict[str, Path], str]:
    """The files by their paths in the upload, and the spec's folder there."""
    sources, top = [], spec.folder
    with tempfile.TemporaryDirectory() as store:
        if code := code_of(spec, Path(store)):
            top = code.top
            sources = [top / path.relative_to(code.root) for path in code.root.rglob("*") if path.is_file()]
    if include and not code:
        raise InputError("--include is for files that your code reads. A spec's own data is sent anyway.")
    for given in include:
        path = Path(os.path.normpath(given.absolute()))
        sources += files_under(path) if path.is_dir() else [path]
    top = Path(os.path.commonpath([top, *(path.parent for path in sources)]))
    files = {f"code/{path.relative_to(top).as_posix()}": path for path in sources}
    return files, ("code" / spec.folder.relative_to(top)).as_posix()


def _input(spec: Spec, written: str) -> Path:
    if Path(written).expanduser().is_absolute():
        raise InputError(
            f"script.inputs: the script would not find an upload at {written}. Make the path relative to the "
            f"spec, or write {ON_SERVER}PATH for a file in the service's data folder."
        )
    return spec.folder / written


def _add_data(files: dict[str, Path], written: str, path: Path) -> str:
    path = path.resolve()
    place = f"data/{digest(written)[:8]}/{path.name}"
    if path.is_dir():
        files.update({f"{place}/{file.relative_to(path).as_posix()}": file for file in files_under(path)})
    else:
        files[place] = path
    return place
