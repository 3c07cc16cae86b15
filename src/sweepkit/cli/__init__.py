"""The `sweep` command. Each command imports what it needs when it runs, so that start-up stays quick."""

import sys

import typer

from sweepkit.cli import analysis, doctor, manage, queue, run, service, serving, tracking
from sweepkit.errors import SweepError

app = typer.Typer(
    help="Hyperparameter sweeps for Keras. Start with: sweep run cnn_dropout.yaml",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(run.check)
app.command()(manage.init)
app.command("list")(analysis.list_sweeps)
app.command()(analysis.show)
app.command()(manage.logs)
app.command()(analysis.report)
app.command()(analysis.compare)
app.command()(serving.predict)
app.command()(serving.export)
app.command("import")(serving.import_wandb)
app.command()(tracking.ui)
app.command()(tracking.sync)
app.command()(manage.delete)
app.command()(manage.schema)
app.command()(doctor.doctor)
app.command()(service.serve)
app.command()(service.node)
app.command()(service.submit)
app.command()(queue.queue)
app.command()(queue.schedules)
app.command()(queue.workers)
app.command()(queue.pause)
app.command()(queue.resume)
app.command()(queue.cancel)
app.command()(queue.token)


def main() -> None:
    from sweepkit.credentials import redact

    try:
        app(prog_name="sweep")
    except SweepError as error:
        print(redact(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        # A full disk or a folder that is not ours can stop any command, and is no bug to be traced.
        print(redact(f"{error.filename or 'sweep'}: {error.strerror or error}."), file=sys.stderr)
        sys.exit(SweepError.exit_code)
