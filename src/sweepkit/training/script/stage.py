"""The place that a script's code runs from: the captured files, among links to everything else.

So a script finds the data beside its own file. The guard moves what it writes there to the real folder.
"""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sweepkit.code.copies import copy_of
from sweepkit.code.sources import SOURCE_NAME
from sweepkit.jobs import Code

LEVELS_ABOVE = 2
"""How far above the code a path such as `Path(__file__).parent.parent / "data"` may reach."""


@dataclass(frozen=True)
class Stage:
    code: Code
    place: Path
    real: Path
    """The folder that `place` stands for."""
    own: list[str]
    """The copies and their folders. Anything else that is not a link, the script has made."""

    @property
    def folder(self) -> Path:
        return self.place / self.code.origin.relative_to(self.real)

    def path(self, name: str) -> str:
        """The staged file of that name, or the name as it is if no such file was captured."""
        copy = copy_of(self.code, name) if name else self.code.root
        if not (copy.is_relative_to(self.code.root) and os.path.isfile(copy)):  # noqa: PTH113
            return name
        return os.path.normpath(self.folder / os.path.relpath(copy, self.code.folder))

    def redirect(self, text: str, shell: bool) -> str:
        """Point the names of captured files at the stage."""

        def staged(name: re.Match[str]) -> str:
            return shlex.quote(self.path(name[0])) if shell else self.path(name[0])

        return SOURCE_NAME.sub(staged, text)


@contextlib.contextmanager
def staged(code: Code) -> Iterator[Stage]:
    top = code.top
    with tempfile.TemporaryDirectory(prefix="sweepkit-script-") as scratch:
        place, real = Path(scratch).resolve(), (top, *top.parents[:LEVELS_ABOVE])[-1]
        shutil.copytree(code.root, place / top.relative_to(real), dirs_exist_ok=True)
        stage = Stage(code, place, real, [".", *(str(path.relative_to(place)) for path in place.rglob("*"))])
        for name in stage.own:
            if (path := place / name).is_dir():
                _link_entries(real / name, path)
            elif path.suffix in (".sh", ".bash", ""):
                text = stage.redirect(path.read_text(errors="surrogateescape"), shell=True)
                path.write_text(text, errors="surrogateescape")
        yield stage


def _link_entries(real: Path, folder: Path) -> None:
    # The real folder may be gone after a branch switch, or unknown to this machine.
    with contextlib.suppress(OSError):
        for name in {path.name for path in real.iterdir()} - {path.name for path in folder.iterdir()}:
            if name != "__pycache__":
                (folder / name).symlink_to(real / name)
