"""A service's ledger and files, in the shape of local ones, so that the reading commands serve for both."""

import io
import tempfile
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweepkit.files import write_atomically
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.service.client import Client, NotFound
from sweepkit.service.messages import SWEEPS, TRIALS, Totals, shown_owner


@dataclass(frozen=True)
class RemoteHome(Home):
    """Fetches each file when its path is first asked for."""

    client: Client
    known: dict[str, Sweep]

    def weights(self, uid: str, number: int) -> Path:
        return self._fetched(super().weights(uid, number), uid, f"trials/{number}/weights")

    def checkpoint(self, uid: str, number: int) -> Path:
        return self._fetched(super().checkpoint(uid, number), uid, f"trials/{number}/checkpoint")

    def log(self, uid: str, number: int) -> Path:
        return self._fetched(super().log(uid, number), uid, f"trials/{number}/log")

    def encoder(self, uid: str, data_key: str) -> Path:
        return self._fetched(super().encoder(uid, data_key), uid, f"encoders/{data_key}")

    def code_copy(self, fingerprint: str) -> Path:
        if not (folder := super().code_copy(fingerprint)).exists():
            users = (
                one
                for one in self.known.values()
                if one.facts.get("code", {}).get("fingerprint") == fingerprint
            )
            content = self.client.request("GET", f"sweeps/{next(users).id}/code").content
            zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
        return folder

    def _fetched(self, path: Path, uid: str, place: str) -> Path:
        if not path.exists():
            with suppress(NotFound):
                write_atomically(
                    path, self.client.request("GET", f"sweeps/{self.known[uid].id}/{place}").content
                )
        return path


class RemoteLedger(Ledger):
    """It saves nothing. The empty owner means the caller."""

    remote = True

    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[str, Sweep] = {}
        self.home = RemoteHome(Path(_SCRATCH.name).resolve(), client, self._known)

    def sweeps(self, owner: str | None = None, name: str | None = None) -> list[Sweep]:
        query = {key: value for key, value in {"owner": owner, "name": name}.items() if value}
        found = SWEEPS.validate_json(self._client.request("GET", "sweeps", params=query).content)
        for sweep in found:
            sweep.owner, self._known[sweep.uid] = shown_owner(sweep.owner), sweep
        return found

    def find(self, title: str, owner: str = "") -> Sweep:
        owner, name = split_owner(title)
        return super().find(name, owner)

    def trials(self, sweep_id: int, since: int = 0) -> list[Trial]:
        answer = self._client.request("GET", f"sweeps/{sweep_id}/trials", params={"since": since})
        return TRIALS.validate_json(answer.content)

    def tally(self) -> Mapping[int, Counter[str]]:
        return {
            sweep: Counter(states) for sweep, states in Totals(**self._client.get("totals")).trials.items()
        }

    def winning_values(self) -> dict[int, float | None]:
        return Totals(**self._client.get("totals")).best

    def delete(self, sweep: Sweep) -> None:
        self._client.request("DELETE", f"sweeps/{sweep.id}")


def split_owner(title: str) -> tuple[str, str]:
    """`ana/cnn` is ana's sweep; `cnn` and `sweeps/cnn.yaml` are the caller's, whose owner is left empty."""
    owner, _, name = title.rpartition("/")
    if name.endswith((".yaml", ".yml")):
        return "", name.rpartition(".")[0]
    return owner, name


# Models are read from it long after the ledger that fetched them is gone, so it lasts as long as the command.
_SCRATCH = tempfile.TemporaryDirectory(prefix="sweepkit-")
