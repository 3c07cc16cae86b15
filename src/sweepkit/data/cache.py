"""Each preparation runs once, and its folder is either whole or absent."""

import json
import shutil
from pathlib import Path

from sweepkit.data.keys import preparation_key, remembered_digest, source_fingerprint
from sweepkit.data.prepared import Prepared
from sweepkit.data.rows import Progress
from sweepkit.errors import InputError, SweepError
from sweepkit.files import file_digest
from sweepkit.spec.settings import Settings

__all__ = ["preparation_key", "prepare", "source_fingerprint"]

CHECKSUMS = "checksums.json"


def prepare(settings: Settings, cache: Path, progress: Progress | None = None) -> Prepared:
    """The arrays for these settings, built unless the cache holds them undamaged.

    `progress` is called with the name of a stage and the share of that stage that is done.
    """
    folder = cache / preparation_key(settings)
    if not _is_whole(folder):
        from filelock import FileLock

        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not _is_whole(folder):
                    _build(settings, folder, progress or (lambda stage, share: None))
        except OSError as error:
            raise SweepError(
                f"Cannot write prepared data to {error.filename or cache}: {error.strerror or error}. "
                "Make room there, or point SWEEP_HOME at another disk, and run again."
            ) from error
        except MemoryError as error:
            raise SweepError("Ran out of memory while preparing the data. Use a smaller source.") from error
    return Prepared(folder)


def _is_whole(folder: Path) -> bool:
    try:
        expected = json.loads((folder / CHECKSUMS).read_bytes())
        found = {file.name: remembered_digest(file) for file in folder.iterdir() if file.name in expected}
    except (OSError, ValueError, TypeError):
        return False
    return bool(found) and found == expected


def _build(settings: Settings, folder: Path, progress: Progress) -> None:
    from sweepkit.data.build import build

    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        build(settings, partial, progress)
        if preparation_key(settings) != folder.name:
            raise InputError("The data changed while it was being read. Run again once it is written.")
        # The checksums catch what a power cut leaves, so nothing has to wait for the disk here.
        checksums = {file.name: file_digest(file) for file in partial.iterdir()}
        (partial / CHECKSUMS).write_text(json.dumps(checksums))
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
