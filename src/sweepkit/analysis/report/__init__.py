"""The report: one HTML file that needs no network.

Python writes the conclusion and the numbers; the scripts beside this file draw the charts as they scroll into
view. Nothing here imports Plotly, whose figure objects would cost more than all the rest.
"""

import json
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

from sweepkit.analysis import comparison, wording
from sweepkit.analysis.comparison import Entry
from sweepkit.analysis.conclusion import conclude
from sweepkit.analysis.report import content
from sweepkit.analysis.review import Review
from sweepkit.errors import SweepError
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.phrases import counted

HERE = Path(__file__).parent
SCRIPTS = ("page.js", "leaderboard.js", "curves.js", "parameters.js", "winner.js")


def render(sweep: Sweep, trials: Iterable[Trial]) -> str:
    review = Review(sweep, trials)
    conclusion = conclude(review)
    states = wording.tally(Counter(trial.state for trial in review.trials)) or "no trials"
    return _page(
        content.of_sweep(review, conclusion.effects),
        title=sweep.title,
        about=f"{sweep.state} · {states}",
        headline=conclusion.headline,
        error=sweep.error,
        figures=content.figures(review),
        conclusion=conclusion,
    )


def render_comparison(entries: list[Entry]) -> str:
    return _page(
        content.of_comparison(entries),
        title="Comparison",
        about=counted(len(entries), "trial"),
        headline=comparison.outcome(entries),
        names=[entry.name for entry in entries],
        table=comparison.table(entries),
    )


def _page(data: dict[str, Any], **text: Any) -> str:
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.from_string(_read(HERE / "page.html")).render(
        **text,
        style=_read(HERE / "page.css"),
        # With no "<" in it, no user's text can end the script element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        plotly=_read(_plotly()),
        scripts="\n".join(_read(HERE / name) for name in SCRIPTS),
    )


def _plotly() -> Path:
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise SweepError("The report needs Plotly. Install it with `pip install plotly`.")
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
