"""Training a finished sweep's trials again, for weights that were not kept."""

from collections.abc import Iterable
from contextlib import closing

from sweepkit.data.cache import preparation_key, prepare
from sweepkit.errors import InputError
from sweepkit.files import write_atomically
from sweepkit.jobs import Job, Needs, Task
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.pool.local import LocalPool
from sweepkit.scheduler.book import sound_weights
from sweepkit.scheduler.errands import Errand, run_errands
from sweepkit.spec.settings import Settings


def ensure_weights(ledger: Ledger, sweep: Sweep, trials: Iterable[Trial]) -> None:
    """Afterwards each of these trials that has ended has its file at `home.weights`."""
    home = ledger.home
    ended = [trial for trial in trials if trial.state in ("complete", "pruned")]
    missing = [trial for trial in ended if sound_weights(home.weights(sweep.uid, trial.number)) is None]
    if not missing:
        return
    with closing(LocalPool(home)) as pool:
        errands = [Errand(_job(ledger, sweep, trial, pool), trial.best_epoch) for trial in missing]
        run_errands(pool, errands)
    for trial, errand in zip(missing, errands, strict=True):
        write_atomically(home.weights(sweep.uid, trial.number), errand.weights())


def _job(ledger: Ledger, sweep: Sweep, trial: Trial, pool: LocalPool) -> Job:
    home, settings = ledger.home, Settings.model_validate(trial.settings)
    if preparation_key(settings) != trial.data_key:
        raise InputError(
            f"Trial {trial.number}'s weights were not kept, and it cannot be retrained: the data has changed. "
            "Run the sweep again, with a larger `tracking.keep` if you need more models."
        )
    backend = settings.train.backend
    needs = Needs(backend, sweep.facts["cpus"], gpus=int(backend in pool.hardware.cuda_backends))
    return Job(0, (Task(trial.number, settings),), needs, prepare(settings, home.data).path, sweep.code(home))
