"""`sweep sync`, and `sweep ui` as a browser sees it."""

import re
import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import closing

import psutil
import pytest

from sweepkit.cli.tracking import sync
from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.mlflow.address import address
from sweepkit.tracking.servers import free_port
from tests.browser import page  # noqa: F401
from tests.records import make_sweep
from tests.tracking.readback import assert_mirrored, mlflow_client, mlflow_runs
from tests.tracking.sweeps import finished, mirror, trial, until

WAIT = 120_000


def test_sync_rebuilds_every_sweep(ledger, home, capsys):
    sweeps = [finished(ledger, [trial(0)], name) for name in ("one", "two")]
    sync()
    home.mlflow_database.unlink()
    shutil.rmtree(home.tensorboard)
    sync()
    assert capsys.readouterr().out == "MLflow and TensorBoard are up to date with all 2 sweeps.\n" * 2
    for sweep in sweeps:
        assert_mirrored(ledger, sweep)


def test_sync_copies_to_another_server(ledger, server, name):
    sweep = finished(ledger, [trial(0)], name)
    sync(name, to=server.uri)
    assert_mirrored(ledger, sweep, server.uri)
    with pytest.raises(InputError, match="is not a URI"):
        sync(name, to="localhost:5000")


def test_credentials_come_from_the_environment_only_for_their_own_server(home, monkeypatch):
    sweep = make_sweep(facts={"tracking": {"mlflow": "http://***@team:5000"}})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@team:5000")
    assert address(home, sweep) == "http://me:secret@team:5000"
    assert address(home, make_sweep()) is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@other:5000")
    assert address(home, sweep) == "http://team:5000"


def test_a_taken_port_is_passed_over():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert free_port(port) != port
    assert free_port(port) == port


class Ui:
    """`sweep ui` on two sweeps, whose trials have different sets of parameters."""

    def __init__(self, home):
        self.home = home
        with closing(Ledger(home)) as ledger:
            other = trial(0, params={"model.lstm_size": 32, "train.optimizer": "sgd"})
            mirror(home, finished(ledger, [other], "other"))
            trials = [trial(number) for number in range(12)]
            trials[3].params |= {"model.filters": [16, 32], "model.batch_norm": True}
            self.sweep = finished(ledger, trials)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SWEEP_HOME", str(home.root))
            command = [sys.executable, "-m", "sweepkit", "ui"]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def read_links(self):
        printed = ""
        while "Ctrl-C" not in printed and (line := self.process.stdout.readline()):
            printed += line
        self.mlflow, self.tensorboard = re.findall(r"http://\S+", printed)


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    ui = Ui(Home(tmp_path_factory.mktemp("ui")))
    with ui.process:
        try:
            ui.read_links()
            yield ui
        finally:
            ui.process.terminate()


def test_the_mlflow_link_opens_on_train_and_validation_of_the_top_trials(ui, page):  # noqa: F811
    page.goto(ui.mlflow)
    chart = page.locator(".js-plotly-plot").first
    chart.locator(".scatterlayer .trace").nth(19).wait_for(state="attached", timeout=WAIT)
    lines = chart.evaluate(
        "plot => plot.data.map(line => [line.line.color ?? line.marker.color, line.line.dash, line.y])"
    )
    expected = {
        tuple(epoch.scores[score] for epoch in trial(number).history)
        for number in range(2, 12)
        for score in ("loss", "val_loss")
    }
    assert {tuple(values) for _, _, values in lines} == expected
    assert len({colour[:7] for colour, _, _ in lines}) == 10
    assert len({(colour[:7], dash) for colour, dash, _ in lines}) == 20
    assert chart.bounding_box()["y"] < 500
    assert not page.get_by_text("Welcome to MLflow Assistant").count()
    assert page.refused == []


def test_tensorboard_shows_curves_hparams_and_the_graph(ui, page):  # noqa: F811
    page.goto(ui.tensorboard)
    card = page.locator("scalar-card", has_text="loss")
    rows = card.locator("tb-data-table-content-row")
    rows.nth(11).wait_for(timeout=WAIT)
    shown = [re.search(r"demo/(\d+) .*/(\w+)", row).groups() for row in rows.all_inner_texts()]
    assert shown == [(f"{n:04d}", part) for n in range(6, 12) for part in ("train", "validation")]

    page.get_by_role("tab", name="hparams").click()
    table = page.locator("tf-hparams-table-view")
    table.get_by_text("other/0000").wait_for(timeout=WAIT)
    for number in range(12):
        assert table.get_by_text(f"demo/{number:04d}").count() == 1
    offered = page.locator("tf-hparams-query-pane .hparam > paper-checkbox").all_inner_texts()
    assert sorted(name.strip() for name in offered if "." in name) == [
        "model.batch_norm",
        "model.dropout",
        "model.filters",
        "model.lstm_size",
        "train.optimizer",
    ]
    assert table.get_by_text("Objective/val_loss").count() == 1

    page.get_by_role("tab", name="graphs").click()
    for layer in ("pixels", "hidden", "digit"):
        page.locator(f"tf-graph-scene g.node[data-name='{layer}']").wait_for(timeout=WAIT)
    assert page.refused == []


def test_mlflow_serves_the_report_and_no_assistant(ui):
    base = ui.mlflow.partition("/#")[0]
    parent = mlflow_runs(mlflow_client(ui.home), ui.sweep)[0]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    assert b"<html" in fetch(f"{base}/get-artifact?path=report.html&run_uuid={parent.info.run_id}").read()
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"{base}/ajax-api/3.0/mlflow/assistant/config")


def test_both_listen_on_loopback_alone_and_end_with_the_command(ui):
    servers = psutil.Process(ui.process.pid).children(recursive=True)
    listening = [c.laddr.ip for p in servers for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert len(listening) >= 2
    assert set(listening) <= {"127.0.0.1", "::1"}
    ui.process.terminate()
    assert ui.process.wait() == 0
    until(lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in servers))
