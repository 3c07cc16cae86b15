"""Preparing each distinct form of the data once, in the background, while other trials train."""

import queue
import threading
from concurrent.futures import Future

from sweepkit.data.cache import preparation_key, prepare
from sweepkit.data.prepared import Prepared
from sweepkit.errors import InputError, SweepError
from sweepkit.files import digest
from sweepkit.home import Home
from sweepkit.scheduler.plan import Plan, sources_of
from sweepkit.spec.settings import Layers, Settings


class Feed:
    def __init__(self, plan: Plan, home: Home) -> None:
        self.progress: tuple[str, float] | None = None
        """The stage of the preparation under way, and the share of it that is done."""
        self._plan = plan
        self._home = home
        self._keys: dict[str, str] = {}
        self._prepared: dict[str, Future[Prepared]] = {}
        self._requests: queue.SimpleQueue[tuple[Settings, Future[Prepared]] | None] = queue.SimpleQueue()
        # A daemon, unlike an executor's thread, does not hold up Ctrl-C.
        threading.Thread(target=self._work, daemon=True).start()

    def key(self, settings: Settings) -> str | None:
        """Remembered, so that a sweep whose data is all prepared no longer needs its files."""
        if settings.data is None:
            return None
        model = settings.model.model_dump(include={"type", "embeddings"}) if settings.model else None
        # The kinds of layer say whether an array's rows are pictures, series or token ids.
        layers = settings.model.flattened() if isinstance(settings.model, Layers) else []
        kinds = sorted({str(layer.type) for layer in layers})
        asked = digest([settings.data.model_dump(mode="json"), settings.text_as, model, kinds])
        if asked not in self._keys:
            self._check_unchanged()
            self._keys[asked] = preparation_key(settings)
        return self._keys[asked]

    def request(self, key: str, settings: Settings) -> "Future[Prepared]":
        if key not in self._prepared:
            self._prepared[key] = Future()
            self._requests.put((settings, self._prepared[key]))
        return self._prepared[key]

    def close(self) -> None:
        for future in self._prepared.values():
            future.cancel()
        self._requests.put(None)

    def _work(self) -> None:
        while request := self._requests.get():
            settings, future = request
            if not future.set_running_or_notify_cancel():
                continue
            try:
                try:
                    prepared = prepare(settings, self._home.data, self._report)
                finally:
                    # A source that has gone is no fault of the trial that happened to need it.
                    self._check_unchanged()
                future.set_result(prepared)
            except Exception as error:
                future.set_exception(error)
            self.progress = None

    def _report(self, stage: str, share: float) -> None:
        self.progress = stage, share

    def _check_unchanged(self) -> None:
        try:
            sources = sources_of(self._plan.spec)
        except InputError as error:
            raise SweepError(f"{error} The same command goes on once it is back.") from error
        if sources != self._plan.sources:
            raise SweepError(
                "The data changed while the sweep ran, and new trials could not be compared with the old. "
                "Run it again to start a revision on the new data, or put the old data back to go on."
            )
