"""`sweep predict`, `sweep export` and `sweep import`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sweepkit.cli.common import AsJson, Name, console, print_json, results, say, written
from sweepkit.errors import InputError

if TYPE_CHECKING:
    from sweepkit.ledger.records import Sweep, Trial
    from sweepkit.ledger.store import Ledger
    from sweepkit.serving.kept import Kept
    from sweepkit.serving.predictor import Predictor

Number = Annotated[int | None, typer.Option("--trial", metavar="N", help="Use this trial, not the winner.")]
Ensemble = Annotated[int, typer.Option(min=1, metavar="K", help="Average the answers of the best K models.")]
ROWS_SHOWN = 40


def predict(
    name: Annotated[str, typer.Argument(help="A sweep's name, or an export's folder.", show_default=False)],
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="A table, a text or .npz file, pictures or a folder of them."),
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="TEXT...", help="One or more texts, in place of a file.")
    ] = None,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows and answers as CSV.")
    ] = None,
    trial: Number = None,
    ensemble: Ensemble = 1,
) -> None:
    """Answer for new rows with a sweep's best model."""
    from sweepkit.serving import rows

    if not inputs and not text:
        raise InputError("There is nothing to predict for. Give a file, or --text followed by texts.")
    if as_json and output == Path("-"):
        raise InputError("--json and `-o -` both want standard output. Give -o a file name.")
    if text and len(text) > 1 and inputs:
        raise InputError("Put all the texts after one --text, or each after its own.")
    files = [] if text else [Path(file).expanduser() for file in inputs or []]
    for file in files:
        if not file.exists():
            raise InputError(f"{file} does not exist. To predict for a text, put --text before it.")
        if output and output.exists() and output.samefile(file):
            raise InputError(f"-o {output} would overwrite the input. Choose another file.")
    predictor = _predictor(name, trial, ensemble)
    encoder, notes = predictor.members[0].encoder, list[str]()
    raw = rows.texts(encoder, [*text, *(inputs or [])]) if text else rows.read(encoder, files, notes)
    for note in notes:
        say(note)
    answers = predictor.predict(raw)
    if output:
        from sweepkit.analysis.spreadsheet import write_csv

        with written(output) as table:
            write_csv(table, rows.answered(raw, answers, bool(predictor.classes)))
    if as_json:
        print_json(answers)
    elif not output:
        _print_answers(rows.names(encoder, raw, ROWS_SHOWN), answers)


def export(
    name: Name,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    trial: Number = None,
    ensemble: Ensemble = 1,
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also add it to MLflow's registry under this name.")
    ] = None,
) -> None:
    """Write the winner as a Keras file, with its encoder and spec."""
    import shlex

    from sweepkit.serving.export import write_export

    ledger, output = results(), output.expanduser()
    if register is not None and ledger.remote and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise InputError(
            "--register needs MLFLOW_TRACKING_URI: the service's MLflow, as this machine reaches it."
        )
    sweep = ledger.find(name)
    chosen, predictor = _from_sweep(ledger, sweep, trial, ensemble)
    files = write_export(output, sweep, chosen, predictor)
    entries = dict.fromkeys("".join(file.partition("/")[:2]) for file in files)
    print(f"Exported to {output}: {', '.join(entries)}")
    print(f"  sweep predict {shlex.quote(str(output))} FILE\n  sweepkit.load({str(output)!r}).predict(rows)")
    if register is not None:
        from sweepkit.tracking.mlflow import registry

        if ledger.remote:
            sweep.facts["tracking"]["mlflow"] = os.environ["MLFLOW_TRACKING_URI"]
        model, where = registry.register(ledger.home, sweep, output, files, register)
        print(f"Registered as {model} in {where}")


def import_wandb(
    file: Annotated[Path, typer.Argument(help="A Weights & Biases sweep file.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
) -> None:
    """Turn a Weights & Biases sweep file into a spec."""
    from sweepkit.wandb import convert

    spec, notes = convert(file)
    if output and output.exists():
        raise InputError(f"{output} already exists. Choose another file, or remove it.")
    if output:
        with written(output) as saved:
            saved.write(spec)
        for note in notes:
            say(f"Not carried over: {note}")
    else:
        print(spec, end="")
    say(
        "Keep the spec in the folder where you ran `wandb agent`, and have the script call "
        "sweepkit.report(**scores) where it calls wandb.log(scores)."
    )


def _predictor(name: str, number: int | None, count: int) -> "Predictor":
    from sweepkit.serving import export
    from sweepkit.training.startup import preload

    folder = Path(name).expanduser()
    is_path = "/" in name and folder.suffix not in (".yaml", ".yml")
    if is_path or ((folder / export.MANIFEST).exists() and not _is_sweep(name)):
        if number is not None or count > 1:
            raise InputError("An export's models are settled. Give --trial and --ensemble a sweep's name.")
        preload(export.backend_of(export.read_manifest(folder)))
        return export.load(folder)
    ledger = results()
    return _from_sweep(ledger, ledger.find(name), number, count)[1]


def _is_sweep(name: str) -> bool:
    try:
        return bool(results().find(name))
    except InputError:
        return False


def _from_sweep(
    ledger: "Ledger", sweep: "Sweep", number: int | None, count: int
) -> "tuple[list[Kept], Predictor]":
    from sweepkit.analysis import wording
    from sweepkit.serving.ensemble import combine
    from sweepkit.serving.kept import choose
    from sweepkit.training.startup import preload

    def retrain(trials: "Sequence[Trial]") -> None:
        from sweepkit.scheduler.retrain import ensure_weights

        if ledger.remote:
            raise InputError(
                f"The service did not keep the model of {wording.trial_numbers(trials)}. "
                "Choose among the best few, or submit the sweep with a larger `tracking.keep`."
            )
        say(f"Training {wording.trial_numbers(trials)} again, as only the best few models are kept.")
        ensure_weights(ledger, sweep, trials)

    if number is not None and count > 1:
        raise InputError("--trial names one model and --ensemble several. Give one of the two.")
    chosen = choose(ledger.home, sweep, ledger.trials(sweep.id), retrain, number, count)
    preload(chosen[0].settings.train.backend)
    predictor, comparison = combine(ledger.home, chosen)
    used = f"{sweep.title}, {wording.trial_numbers([kept.trial for kept in chosen])}"
    used += ", the best so far" if sweep.state != "complete" and number is None else ""
    used += f" (there are no {count} models)" if len(chosen) < count else ""
    if comparison:
        scores = f"{wording.number(comparison.ensemble)} together, {wording.number(comparison.winner)}"
        say(f"{used}: {comparison.name} {scores} for the winner alone")
    elif len(chosen) > 1:
        say(f"{used}: no validation score, as the data has changed or is gone")
    else:
        say(f"{used}: {sweep.objective} {wording.number(chosen[0].value)} at epoch {chosen[0].epoch}")
    return chosen, predictor


def _print_answers(names: list[str], answers: list[dict[str, Any]]) -> None:
    from sweepkit.analysis.wording import number, setting
    from sweepkit.cli.views import Column, build_table

    shown, chances = answers[:ROWS_SHOWN], [answer["probability"] for answer in answers[:ROWS_SHOWN]]
    classifies = any(chance is not None for chance in chances)
    spelled = setting if classifies else number
    columns = [
        Column("input", names, left=True),
        Column("prediction", [spelled(answer["prediction"]) for answer in shown], left=classifies),
        *([Column("probability", [number(chance) for chance in chances])] if classifies else []),
    ]
    console().print(build_table(columns))
    if len(answers) > len(shown):
        print(f"... and {len(answers) - len(shown):,} more. For all of them, add -o FILE.csv or --json.")
