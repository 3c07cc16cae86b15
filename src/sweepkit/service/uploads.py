"""Uploaded files, kept by their content, and the folders that are laid out from them."""

import hashlib
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path, PurePosixPath

from starlette.concurrency import run_in_threadpool

from sweepkit.errors import InputError
from sweepkit.files import digest
from sweepkit.home import Home
from sweepkit.service.options import TooLarge


def inside(name: str) -> PurePosixPath:
    """A relative path that cannot lead out of its folder."""
    path = PurePosixPath(name)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or "\0" in name:
        raise InputError(f"{name!r} cannot be an upload's path: it must be relative, without `..` or `.git`.")
    return path


class Uploads:
    """One owner's. Knowing a hash gives no access to another owner's file."""

    def __init__(self, home: Home, owner: str, limit: int) -> None:
        self._folders = home.uploads
        self._files = home.uploads / "files" / digest(owner)
        self._owner = owner
        self._limit = limit

    def missing(self, hashes: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(hashes) if not (self._files / name).exists()]

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> None:
        self._files.mkdir(parents=True, exist_ok=True)
        content = hashlib.sha256()
        with tempfile.TemporaryDirectory(dir=self._files, prefix=".") as scratch:
            with (partial := Path(scratch, name)).open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > self._limit:
                        raise TooLarge(self._limit)
                    content.update(chunk)
                    await run_in_threadpool(file.write, chunk)
                file.flush()
                await run_in_threadpool(os.fsync, file.fileno())
            if not content.hexdigest().startswith(name):
                raise InputError("A file did not match its hash: it changed while it was sent. Submit again.")
            # Read-only, because every folder that holds this content shares the one file.
            partial.chmod(0o444)
            partial.replace(self._files / name)

    def lay_out(self, files: Mapping[str, str], base: str) -> Path:
        """The folder with these files at their paths, and with the folder `base`."""
        places = {inside(path): self._files / name for path, name in files.items()}
        if missing := self.missing(list(files.values())):
            raise InputError(f"The file with the hash {missing[0]} has not been uploaded.")
        if sum(file.stat().st_size for file in set(places.values())) > self._limit:
            raise TooLarge(self._limit)
        folder = self._folders / digest([self._owner, dict(files), base])
        self._folders.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folders, prefix=".") as scratch:
            partial = Path(scratch, "upload")
            try:
                (partial / inside(base)).mkdir(parents=True)
                for place, file in {} if folder.exists() else places.items():
                    (partial / place).parent.mkdir(parents=True, exist_ok=True)
                    (partial / place).hardlink_to(file)
                if not folder.exists():
                    partial.rename(folder)
            except OSError as error:
                if not folder.exists():  # Otherwise another request has just laid out the same.
                    raise InputError(f"The uploaded files cannot be laid out: {error.strerror}.") from error
        return folder
