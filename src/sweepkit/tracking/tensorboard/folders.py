"""Where a sweep's event files lie: `tensorboard/<sweep>/<trial>/{train,validation}`."""

import re
from pathlib import Path

from sweepkit.home import Home
from sweepkit.ledger.records import Sweep
from sweepkit.tracking.names import clip, distinct

MIRROR = "tensorboard"


def sweep_folder(home: Home, sweep: Sweep) -> Path:
    name = f"{sweep.title} by {sweep.owner}" if sweep.owner else sweep.title
    return home.tensorboard / distinct(clip(re.sub(r"^\.|[^\w .@-]", "_", name)), name)
