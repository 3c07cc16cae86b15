"""Turning the search's points into trials: named by content, repeated on seeds, and reused where they exist."""

import math
from typing import TYPE_CHECKING, Any

from sweepkit.analysis.ranking import best_trials, rank
from sweepkit.credentials import redact_all
from sweepkit.files import digest
from sweepkit.home import Home
from sweepkit.ledger.records import Trial
from sweepkit.scheduler.book import Book, sound_weights
from sweepkit.scheduler.feed import Feed
from sweepkit.scheduler.plan import Plan
from sweepkit.scheduler.revisions import Inheritance
from sweepkit.search.proposals import Proposals
from sweepkit.spec.constraints import broken
from sweepkit.spec.settings import Data, Settings
from sweepkit.spec.space import Point

if TYPE_CHECKING:
    from sweepkit.search.pruning import Pruning

CONFIRM_SEEDS = 3

# The data is named by its own key. The limits decide only whether a trial completes, not its curve.
_NOT_CONTENT: dict[str, Any] = {
    "seed": True,
    "data": set(Data.model_fields) - {"augment"},
    "model": {"embeddings"},
    "train": {"timeout", "stop_stuck"},
    "script": {"timeout", "inputs"},
}


def stored(settings: Settings) -> dict[str, Any]:
    return dict(redact_all(settings.model_dump(mode="json")))


class Intake:
    def __init__(self, plan: Plan, book: Book, feed: Feed, inheritance: Inheritance, home: Home) -> None:
        self._spec = plan.spec
        self._code = plan.code and plan.code.root.name
        self._sources = plan.sources
        self._book = book
        self._feed = feed
        self._inheritance = inheritance
        self._home = home
        applies = [one for one in inheritance.located() if self._point_key(one[0].settings) == one[1].point]
        allowed = {trial.point: (point, same) for point, trial, same in applies if self._spec.allows(point)}
        first = [point for point, same_search in allowed.values() if same_search]
        # An edit must not lose the best result so far, as long as it lies in the space.
        leaders = best_trials(book.sweep, [trial for _, trial, _ in applies if trial.point in allowed])
        if not first or len(first) + len(self._spec.points) > (self._spec.budget or math.inf):
            first = [allowed[trial.point][0] for trial in leaders[:1]] + first
        evidence = [(point, trial) for point, trial, _ in applies]
        self.proposals = Proposals(self._spec, book.trials, [*first, *inheritance.head_start()], evidence)
        self.pruning = self._pruning() if self._spec.pruner != "none" else None

    def more(self) -> list[Trial]:
        """The trials of the next point; none when the search is over. Reused ones have ended already."""
        point = self.proposals.next()
        return [self._add(point, repeat) for repeat in range(self._spec.search.repeats)] if point else []

    def finalists(self) -> list[Trial]:
        """Fresh seeds for the best settings, once."""
        search, trials = self._spec.search, self._book.trials
        if not search.confirm or any(trial.confirms for trial in trials):
            return []
        bests = [standing.trials[0] for standing in rank(self._book.sweep, trials)]
        points = [
            self._spec.point_of(best.params) for best in bests[: search.confirm] if best.state == "complete"
        ]
        repeats = range(search.repeats, search.repeats + max(search.repeats, CONFIRM_SEEDS))
        added = [self._add(point, repeat, confirms=True) for point in points for repeat in repeats]
        self._book.sweep.planned = len(trials)
        return added

    def finish(self, trial: Trial) -> None:
        self.proposals.finish(trial)
        if self.pruning:
            self.pruning.finish(trial)

    def _add(self, point: Point, repeat: int, confirms: bool = False) -> Trial:
        settings = point.settings
        seed = (settings.seed + repeat) % 2**31
        point_key = self._point_key(settings)
        trial = Trial(
            sweep_id=self._book.sweep.id,
            number=len(self._book.trials),
            key=digest([point_key, seed]),
            point=point_key,
            params=point.params,
            settings={**stored(settings), "seed": seed},
            label=point.label,
            repeat=repeat,
            confirms=confirms,
            data_key=self._feed.key(settings),
        )
        if constraints := self._spec.constraints_on(point, of_size=True):
            trial.facts["constraints"] = constraints
        self._book.add(trial)
        reused = self._reuse(trial, settings)
        if self.pruning and not confirms:
            self.pruning.add(trial)
        if reused:
            self.finish(trial)
        return trial

    def _point_key(self, settings: Settings) -> str:
        return digest(
            [
                settings.model_dump(mode="json", exclude=_NOT_CONTENT),
                self._feed.key(settings) or self._sources,
                self._code,
            ]
        )

    def _reuse(self, trial: Trial, settings: Settings) -> bool:
        if not (found := self._inheritance.identical(trial.key)):
            return False
        source, old = found
        if broken(trial.facts.get("constraints", ()), settings, old.facts.get("parameters", 0)):
            return False
        trial.history, trial.value, trial.best_epoch = list(old.history), old.value, old.best_epoch
        trial.attempts, trial.stack, trial.started = old.attempts, old.stack, old.started
        trial.facts = {"reused_from": source.title, **old.facts, **trial.facts}
        self._book.end(
            trial, old.state, old.reason, sound_weights(self._home.weights(source.uid, old.number))
        )
        trial.finished = old.finished
        if old.data_key:
            self._book.add_encoder(old.data_key, self._home.encoder(source.uid, old.data_key))
        if (log := self._home.log(source.uid, old.number)).exists():
            self._book.log(trial, log.read_text(encoding="utf-8"))
        return True

    def _pruning(self) -> "Pruning":
        from sweepkit.search.pruning import Pruning

        pruning = Pruning(self._spec)
        for trial in self._book.trials:
            if not trial.confirms:
                pruning.add(trial)
        return pruning
