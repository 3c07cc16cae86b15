"""Copies of the user's source files, so that an edit or a branch switch changes no later trial."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sweepkit.code.sources import Sources, normal
from sweepkit.files import digest, write_atomically
from sweepkit.jobs import Code
from sweepkit.spec.command import words


def capture(
    folder: Path, builders: Sequence[str], command: str | list[str] | None, store: Path
) -> Code | None:
    """Copy what the builders and the command run to `store/<fingerprint>`. Nothing is imported."""
    if not builders and command is None:
        return None
    sources = Sources(folder.resolve())
    for builder in builders:
        sources.add_builder(builder)
    if command is not None:
        sources.add_command(words(command))
    top = Path(os.path.commonpath([*sources.folders, *(path.parent for path in sources.files)]))
    files = {path.relative_to(top).as_posix(): content for path, content in sources.files.items()}
    root = store / digest({name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
    if not root.exists():
        _store(files, root)
    code = Code(root, sources.folder.relative_to(top).as_posix(), sources.folder)
    code.folder.mkdir(parents=True, exist_ok=True)
    return code


def copy_of(code: Code, name: str) -> Path:
    """Where the copy of a file lies, given its name in the spec."""
    return normal(code.folder / os.path.relpath(code.origin / name, code.origin))


def git_commit(folder: Path) -> str | None:
    if not shutil.which("git"):
        return None
    asked = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True)
    return asked.stdout.strip() if asked.returncode == 0 else None


def _store(files: dict[str, bytes], root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
        partial = Path(scratch, "code")
        partial.mkdir()
        for name, content in files.items():
            write_atomically(partial / name, content)
            (partial / name).chmod(0o755 if content.startswith(b"#!") else 0o644)
        try:
            partial.rename(root)
        except OSError:
            if not root.exists():  # Otherwise another sweep has just stored the same files.
                raise
