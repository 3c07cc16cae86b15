"""Users' text in the forms that both mirrors accept."""

import json
import re
from collections import Counter
from typing import Any

from sweepkit.credentials import redact
from sweepkit.files import digest
from sweepkit.ledger.records import Trial

_NAME_BYTES = 120


def text(value: Any, limit: int) -> str:
    """Without credentials, or the characters that no database stores."""
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    written = redact(written).replace("\0", "").encode(errors="replace").decode()
    return written if len(written) <= limit else written[: limit - 1] + "…"


def clip(name: str) -> str:
    """Short enough for a file name, whose limit is in bytes."""
    return name.encode()[:_NAME_BYTES].decode(errors="ignore")


def distinct(safe: str, original: str) -> str:
    """Keep apart two names that were made safe in the same way."""
    return safe if safe == original else f"{safe}-{digest(original)[:6]}"


def trial_number(trial: Trial) -> str:
    return f"{trial.number:04d}"


def trial_name(trial: Trial) -> str:
    """Such as `0003 dropout=0.5 learning_rate=0.001`: it sorts by number and is a valid folder name."""
    leaves = Counter(path.rpartition(".")[2] for path in trial.params)
    words = [trial_number(trial)]
    if trial.label:
        words.append(redact(trial.label))
    else:
        for path, value in trial.params.items():
            leaf = path.rpartition(".")[2]
            shown = f"{value:.3g}" if isinstance(value, float) else text(value, 30).replace(" ", "")
            words.append(f"{leaf if leaves[leaf] == 1 else path}={shown}")
    if trial.repeat:
        words.append(f"repeat={trial.repeat}")
    return clip(re.sub(r"[^\w .,=+\[\]-]", "_", " ".join(words))).rstrip()


def has_begun(trial: Trial) -> bool:
    """A trial that has only ever waited has nothing to show."""
    return trial.state != "queued" or bool(trial.attempts or trial.covered)


def best_scores(trial: Trial) -> dict[str, float]:
    """What a finished trial is compared by. A broken one has none, so that it never ranks."""
    if trial.state not in ("complete", "pruned") or trial.best_epoch is None:
        return {}
    scores = {
        name: value
        for name, value in trial.best.items()
        if name not in ("seconds", "examples_per_second", "val_loss_sem")
    }
    scores["epoch"] = trial.best_epoch
    for name in ("seconds", "parameters"):
        if value := trial.measure(name):
            scores[name] = value
    return scores
