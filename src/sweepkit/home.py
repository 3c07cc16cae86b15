"""Where state lives. Folders are named by ids and hashes, so no user's text becomes a path here."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sweepkit.files import digest

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, path: str | Path | None = None) -> Self:
        return cls(Path(path or os.environ.get("SWEEP_HOME") or "sweep-runs").expanduser().resolve())

    def create(self) -> Self:
        self.root.mkdir(parents=True, exist_ok=True)
        # A folder that holds the user's own files is not ours to hide from git.
        if not any(self.root.iterdir()):
            (self.root / ".gitignore").write_text("*\n")
        return self

    @property
    def ledger_url(self) -> str:
        return os.environ.get("SWEEP_DATABASE_URL") or f"sqlite:///{self.root / 'ledger.db'}"

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def tensorboard(self) -> Path:
        return self.root / "tensorboard"

    @property
    def data(self) -> Path:
        """The cache of prepared data: one folder per preparation, named by its key."""
        return self.root / "data"

    @property
    def code(self) -> Path:
        """Copies of users' source files: one folder per fingerprint."""
        return self.root / "code"

    def code_copy(self, fingerprint: str) -> Path:
        return self.code / fingerprint

    @property
    def uploads(self) -> Path:
        """What was submitted to a service: one folder for each set of files, named by its content."""
        return self.root / "uploads"

    @property
    def token(self) -> Path:
        """A service's own token, where it was not given one."""
        return self.root / "token"

    def sweep(self, uid: str) -> Path:
        return self.root / "sweeps" / uid

    def weights(self, uid: str, number: int) -> Path:
        """A kept trial's weights at its best epoch."""
        return self.sweep(uid) / "models" / f"{number}.npz"

    def checkpoint(self, uid: str, number: int) -> Path:
        return self.sweep(uid) / "checkpoints" / f"{number}.npz"

    def encoder(self, uid: str, data_key: str) -> Path:
        """The fitted encoder, kept beside the models so that they outlive the cache."""
        return self.sweep(uid) / "encoders" / f"{data_key}.json"

    def log(self, uid: str, number: int) -> Path:
        return self.sweep(uid) / "logs" / f"{number}.log"

    def lock(self, name: str) -> "BaseFileLock":
        """A lock that dies with its process."""
        from filelock import FileLock

        return FileLock(self.root / "locks" / f"{name}.lock", thread_local=False)

    def sweep_lock(self, owner: str, name: str) -> "BaseFileLock":
        """Held by whoever writes any revision of this sweep."""
        return self.lock(f"sweep-{digest([owner, name])}")
