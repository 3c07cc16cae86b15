"""How a service is set up."""

from dataclasses import dataclass
from pathlib import Path

from sweepkit.errors import InputError

MEGABYTE = 10**6


class TooLarge(InputError):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The service takes at most {limit / MEGABYTE:g} MB of files for a sweep. Put the data in its data "
            "folder and name it as server:PATH, or have it started with a larger --max-upload."
        )


@dataclass(frozen=True)
class Options:
    max_upload_bytes: int = 2000 * MEGABYTE
    """For all the files of one submission together."""
    data: Path | None = None
    """The only folder whose files a spec may name."""
    mlflow_url: str | None = None
    tensorboard_url: str | None = None
    """Where users' browsers find these two."""
