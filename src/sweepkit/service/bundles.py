"""Reading a submitted spec so that it reaches its own uploads, the service's data folder and nothing else."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from sweepkit.credentials import redact
from sweepkit.data.keys import embeddings_file
from sweepkit.data.sources import files_under, supplied
from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.scheduler.plan import code_of
from sweepkit.service.messages import ON_SERVER
from sweepkit.service.uploads import inside
from sweepkit.spec.fields import Mistake
from sweepkit.spec.load import load_spec
from sweepkit.spec.settings import NAMED_SETS
from sweepkit.spec.spec import Spec


class Bundle(BaseModel):
    """As `messages.Submit` describes them, with the name of a folder under `uploads` in place of the files."""

    document: dict[str, Any]
    upload: str
    base: str
    paths: dict[str, str]
    commit: str | None


def read_bundle(bundle: Bundle, home: Home, data: Path | None) -> Spec:
    """Asked again for every run, since what the data folder holds may have changed."""
    upload = home.uploads / bundle.upload
    allowed = set[str](NAMED_SETS)

    def locate(written: str) -> str:
        if written.startswith(ON_SERVER):
            path = _on_server(written, data)
        elif written not in bundle.paths or not (path := upload / inside(bundle.paths[written])).exists():
            raise Mistake(f"{written!r} was not uploaded. For the service's own data, write {ON_SERVER}PATH.")
        allowed.add(str(path))
        return str(path)

    spec = load_spec(bundle.document, folder=upload / inside(bundle.base), locate=locate)
    if spec.tracking.mlflow:
        raise InputError("tracking.mlflow: the service records to its own MLflow. Remove this key.")
    if strays := set(_data_paths(spec)) - allowed:
        raise InputError(f"The path {min(strays)} must be written plainly, not under `value` or `same_as`.")
    code = code_of(spec, home.code)
    if code and len(Path(code.base).parts) > len(inside(bundle.base).parts):
        raise InputError(
            "The spec's code names source files by absolute path. Make them relative to the spec."
        )
    return spec


def as_written(error: BaseException, home: Home, data: Path | None) -> str:
    """Its message, with files named as their owner knows them and not by their place on this machine."""
    message = re.sub(rf"{re.escape(str(home.uploads))}/\w+/(data/\w+/|code/)?", "", redact(str(error)))
    return message.replace(f"{data}/", ON_SERVER) if data else message


def _on_server(written: str, data: Path | None) -> Path:
    if data is None:
        raise Mistake("the service has no data folder. Upload the data, or have it started with --data DIR.")
    # One answer for what is missing and what is out of bounds, so that it tells nothing of other files.
    refusal = Mistake(f"{written!r} is not in the service's data folder, or links to something outside it.")
    try:
        root = data.resolve()
        path = (root / written.removeprefix(ON_SERVER)).resolve(strict=True)
        confined = path.is_relative_to(root) and all(
            file.resolve().is_relative_to(root) for file in (files_under(path) if path.is_dir() else [])
        )
    except (OSError, ValueError, RuntimeError):
        raise refusal from None
    if not confined:
        raise refusal
    return path


def _data_paths(spec: Spec) -> Iterator[str]:
    for point in spec.examples:
        if script := point.settings.script:
            yield from script.inputs
        if data := point.settings.data:
            yield from (source.source for source in (data, *supplied(data).values()))
            yield from filter(None, [embeddings_file(point.settings)])
