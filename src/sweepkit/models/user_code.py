"""Imports the user's files so that they clash neither with the process's modules nor with another sweep's."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from sweepkit.code.copies import copy_of
from sweepkit.errors import InvalidTrial
from sweepkit.jobs import Code
from sweepkit.spec.settings import Builder, Settings

PACKAGE = "user_code"
"""The builder's folder goes by this name, so that a `random.py` or a relative import works too."""


@contextmanager
def importable(settings: Settings, code: Code | None) -> Iterator[None]:
    """Inside, the builder and its siblings can be imported. Afterwards no trace of them is left."""
    if not isinstance(settings.model, Builder) or code is None:
        yield
        return
    home = _file(settings.model, code).parent
    folders = [str(home), str(code.folder.resolve())]
    names = {PACKAGE} | {path.stem for folder in folders for path in Path(folder).glob("*")}
    ours = _modules(home, code.root)
    displaced = _take_modules(names)
    sys.modules.update(ours)
    sys.path[:0] = folders
    try:
        yield
    finally:
        ours.update(_take_modules(names))
        sys.modules.update(displaced)
        for folder in folders:
            sys.path.remove(folder)


def builder_function(model: Builder, code: Code | None) -> Callable[..., Any]:
    """Call this inside `importable`."""
    file, _, name = model.builder.rpartition(":")
    if code is None or not _file(model, code).is_file():
        raise InvalidTrial(f"the builder's file {file} is not among the sweep's code")
    function: Callable[..., Any] | None = getattr(
        importlib.import_module(f"{PACKAGE}.{Path(file).stem}"), name, None
    )
    if not callable(function):
        raise InvalidTrial(f"{file} has no function {name!r}")
    return function


def _file(model: Builder, code: Code) -> Path:
    return copy_of(code, model.builder.rpartition(":")[0]).resolve()


@lru_cache(maxsize=8)
def _modules(home: Path, root: Path) -> dict[str, ModuleType]:
    """Kept between trials, so that each file runs once."""
    package = ModuleType(PACKAGE)
    package.__path__ = [str(home)]
    return {PACKAGE: package}


def _take_modules(names: set[str]) -> dict[str, ModuleType]:
    """Remove the modules with these top-level names, except Python's own and installed ones."""
    tops = {name for name in names & sys.modules.keys() if not _is_installed(name)}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}


def _is_installed(name: str) -> bool:
    place = Path(getattr(sys.modules[name], "__file__", None) or "")
    packaged = not {"site-packages", "dist-packages"}.isdisjoint(place.parts)
    return packaged or name in sys.stdlib_module_names or name in ("sweepkit", "__main__")
