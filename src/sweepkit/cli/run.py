"""`sweep run` and `sweep check`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweepkit.cli.common import AsJson, console, print_json, say
from sweepkit.phrases import counted

if TYPE_CHECKING:
    from sweepkit.ledger.records import Sweep, Trial
    from sweepkit.spec.spec import Spec

INTERRUPTED = 130

SpecPath = Annotated[
    str,
    typer.Argument(metavar="SPEC", help="A YAML file, or the name of one in ./sweeps or among the examples."),
]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a value of the spec, as in train.epochs=3."),
]
Workers = Annotated[int | None, typer.Option(min=1, help="Trials at once. Default: one a core.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on the Ray cluster at HOST:PORT.")]


def run(
    spec: SpecPath,
    sets: Sets = None,
    workers: Workers = None,
    ray: Ray = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a revision that reuses nothing.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Give the trials that failed another try.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a sweep, or go on with one that was stopped."""
    from sweepkit.cli.watch import watcher
    from sweepkit.home import Home
    from sweepkit.running import open_pool, run_sweep

    checked, home = read_spec(spec, sets), Home.find()
    try:
        with closing(watcher(console(stderr=True))) as watching:
            sweep, trials = run_sweep(checked, home, open_pool(home, workers, ray), watching, fresh, retry)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    conclude(sweep, trials, as_json)


def conclude(sweep: "Sweep", trials: "list[Trial]", as_json: bool) -> None:
    """Print how a sweep ended, and exit accordingly."""
    from sweepkit.analysis import summary
    from sweepkit.cli import views

    if as_json:
        print_json(summary.as_json(sweep, trials))
    if sweep.state == "interrupted":
        done = sum(trial.finished is not None for trial in trials)
        print(
            f"Stopped, with {counted(done, 'trial')} done and the rest saved. The same command goes on.",
            file=sys.stderr,
        )
        raise typer.Exit(INTERRUPTED)
    if not as_json:
        console().print()
        views.print_summary(console(), sweep, trials)
    if sweep.state != "complete":
        if as_json or not sys.stdout.isatty():
            say(sweep.error or f"{sweep.title} is {sweep.state}.")
        raise typer.Exit(1)


def check(spec: SpecPath, sets: Sets = None, as_json: AsJson = False) -> None:
    """Check a spec and its data, and show what it would try. Trains nothing."""
    from sweepkit.cli.preview import preview, print_preview
    from sweepkit.cli.watch import watcher
    from sweepkit.home import Home
    from sweepkit.scheduler.plan import make_plan

    checked = read_spec(spec, sets)
    with closing(watcher(console(stderr=True))) as watching:
        shown = preview(make_plan(checked, Home.find().create(), watching.preparing))
    if as_json:
        print_json(shown)
    else:
        print_preview(console(), shown)


def read_spec(name: str, sets: list[str] | None) -> "Spec":
    from sweepkit.spec.load import load_spec

    return load_spec(spec_path(name), sets or ())


def spec_path(name: str) -> Path:
    from sweepkit.spec.find import find_spec

    path = find_spec(name)
    if path != Path(name).expanduser():
        print(f"Using {path}", file=sys.stderr)
    return path
