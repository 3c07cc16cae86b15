"""What only a cluster does."""

import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from sweepkit.jobs import EpochDone, Needs, Output
from sweepkit.pool.base import Done, Lost, lacking
from tests.pool.scripts import FOREVER, NEEDS, Listener, eventually, script_job

pytestmark = pytest.mark.servers

SHOW = "print(json.dumps(dict(os.environ)))\nreport(1)\n"


@pytest.fixture
def listener(cluster, tmp_path):
    from sweepkit.pool.ray.pool import RayPool

    with closing(RayPool(cluster.address, uploads=tmp_path / "uploads")) as pool:
        yield Listener(pool)


def printed(notices):
    lines = "".join(notice.text for notice in notices if isinstance(notice, Output)).splitlines()
    return json.loads(next(line for line in lines if line.startswith("{")))


def test_the_head_keeps_itself_from_calling_out_and_holds_no_secret_of_ours(cluster):
    children = psutil.Process(cluster.head.pid).children()
    [reporter] = [child.environ() for child in children if "dashboard.py" in " ".join(child.cmdline())]
    assert Path(reporter["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}"
    assert reporter["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    # Its own doing, and not what the tests set to be safe.
    assert all(reporter[name] != os.environ[name] for name in ("HOME", "RAY_USAGE_STATS_REPORT_URL"))
    assert "SWEEP_TOKEN" not in reporter


def test_two_trials_share_a_gpu_each_with_its_cap_and_others_see_no_gpu(listener, tmp_path):
    for number in (1, 2):
        listener.submit(
            replace(script_job(tmp_path, number, SHOW + "time.sleep(600)"), needs=Needs(None, 1, 0.5))
        )
    for number in (1, 2):
        seen = printed(listener.until(number, EpochDone))
        assert (seen["CUDA_VISIBLE_DEVICES"], seen["XLA_CLIENT_MEM_FRACTION"]) == ("0", "0.4500")
    assert not listener.pool.has_room(Needs(None, 1, 0.5))
    listener.submit(script_job(tmp_path, 3, SHOW))
    seen = printed(listener.until(3, Done))
    assert (seen["CUDA_VISIBLE_DEVICES"], "RAY_AUTH_TOKEN" in seen) == ("", False)


def test_a_scripts_upload_travels_and_is_sent_to_a_node_once(listener, tmp_path):
    (folder := tmp_path / "uploads" / "abc" / "code").mkdir(parents=True)
    source = "report(1, size=os.path.getsize('in.txt'), away=float('session' in os.getcwd()))"
    for number, content in enumerate(["first", "sent no more"], 1):
        (folder / "in.txt").write_text(content)
        listener.submit(replace(script_job(folder, number, source), needs=Needs(None, 1, number / 2)))
        [epoch] = [one for one in listener.until(number, Done) if isinstance(one, EpochDone)]
        assert (epoch.scores["size"], epoch.scores["away"]) == (5, 1)


def test_idle_workers_are_released(listener, tmp_path):
    import ray

    listener.submit(script_job(tmp_path, 1, "report(1)"))
    listener.until(1, Done)
    assert listener.pool.has_room(NEEDS)
    listener.pool._idle_seconds = 0
    eventually(lambda: listener.pool.poll(0.1) or ray.available_resources() == ray.cluster_resources())


def test_a_request_waits_for_a_node_that_can_run_it_and_its_job_is_lost_with_that_node(
    listener, cluster, tmp_path
):
    pool, wide = listener.pool, Needs(None, cpus=3)
    assert (pool.has_room(wide), lacking(wide, pool.hardware)) == (False, "no node has 3 cores")
    listener.submit(script_job(tmp_path, 1, "report(1)"))
    listener.until(1, Done)
    with cluster.node(cpus=3):
        listener.submit(replace(script_job(tmp_path, 2, FOREVER), needs=wide))
        listener.until(2, EpochDone)
    assert "node was lost" in listener.until(2, Lost)[-1].reason


def test_sweep_run_uses_a_cluster(cluster, home, tmp_path):
    (tmp_path / "train.py").write_text(
        "import os, sys\nassert 'RAY_RAYLET_PID' in os.environ\n"
        """print('{"epoch": 1, "val_loss": %s}' % sys.argv[1])"""
    )
    (tmp_path / "s.yaml").write_text("script: {command: 'python train.py {x}', params: {x: [3, 1, 2]}}")
    command = [sys.executable, "-m", "sweepkit", "run", "s.yaml", "--ray", cluster.address, "--json"]
    shown = json.loads(
        subprocess.run(command, cwd=tmp_path, env=os.environ, stdout=subprocess.PIPE, check=True).stdout
    )
    assert [trial["value"] for trial in shown["trials"]] == [3, 1, 2]
