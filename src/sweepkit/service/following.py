"""Watching a service's sweep as if it ran here."""

import time
from dataclasses import replace

from sweepkit.errors import SweepError
from sweepkit.ledger.records import UNFINISHED, Sweep, Trial
from sweepkit.running import Watcher
from sweepkit.service.client import Client, Unreachable
from sweepkit.service.messages import QueueEntry
from sweepkit.service.remote import RemoteLedger

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 300
"""How long the service may be away, as for a restart."""


def follow(client: Client, entry: QueueEntry, watcher: Watcher) -> tuple[Sweep, list[Trial]]:
    copy, heard, said = _Copy(RemoteLedger(client), watcher), time.monotonic(), None
    while entry.active or copy.unfinished:
        try:
            entry = client.status(entry.owner, entry.name).run or entry
            copy.update(entry)
            heard, news = time.monotonic(), _hold_up(entry)
        except Unreachable as error:
            if time.monotonic() - heard > PATIENCE_SECONDS:
                raise
            news = f"{error} Trying again."
        if news and news != said:
            watcher.say(said := news)
        time.sleep(POLL_SECONDS if entry.active else POLL_SECONDS / 10)
    if copy.sweep is None:
        raise SweepError(entry.why or f"{entry.name} was {entry.state} before it started.")
    return copy.sweep, copy.trials


def _hold_up(entry: QueueEntry) -> str | None:
    if entry.state == "paused":
        return f"{entry.name} is paused. `sweep resume` lets it go on."
    return f"Waiting: {entry.why}." if entry.state == "waiting" and entry.why else None


class _Copy:
    """The watcher keeps the sweep and the list that it began with, so both are changed in place."""

    def __init__(self, ledger: RemoteLedger, watcher: Watcher) -> None:
        self.sweep: Sweep | None = None
        self.trials: list[Trial] = []
        self.unfinished = False
        self._ledger = ledger
        self._watcher = watcher

    def update(self, entry: QueueEntry) -> None:
        revisions = self._ledger.sweeps(entry.owner, entry.name)
        latest = next((one for one in revisions if one.id == entry.sweep_id), None)
        if latest is None:
            self.unfinished = False
            return
        if self.sweep is None or self.sweep.id != latest.id:
            self.sweep, self.trials = replace(latest, version=0), []
            self._watcher.began(self.sweep, self.trials)
        before = {trial.number: trial for trial in self.trials}
        changed = self._ledger.trials(latest.id, self.sweep.version)
        self.trials[:] = (before | {trial.number: trial for trial in changed}).values()
        vars(self.sweep).update(vars(latest))
        self._watcher.turned(
            [one for one in changed if one.state not in UNFINISHED and one != before.get(one.number)]
        )
        self.unfinished = latest.state not in ("complete", "failed", "cancelled")
