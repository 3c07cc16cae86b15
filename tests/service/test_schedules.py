from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from sweepkit.errors import InputError
from sweepkit.scheduler.cron import next_firing, read_moment
from tests.scheduler.driver import write_data
from tests.service.team import ScriptPool

BERLIN = "Europe/Berlin"
HOUR, DAY = 3600, 86400


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def in_berlin(when):
    return datetime.fromtimestamp(when, ZoneInfo(BERLIN)).isoformat(" ", "minutes")


def fired(team):
    return team.service.queue.schedules["ana", "s"].fired


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2030-03-30", ["2030-03-30 02:30+01:00", "2030-03-31 03:00+02:00", "2030-04-01 02:30+02:00"]),
        ("2030-10-26", ["2030-10-26 02:30+02:00", "2030-10-27 02:30+02:00", "2030-10-28 02:30+01:00"]),
    ],
)
def test_a_nightly_schedule_fires_once_a_night_when_the_clocks_change(team, start, expected):
    team.now = moment(f"{start} 00:00+02:00")
    team.submit("ana", team.spec(), cron="30 2 * * *", zone=BERLIN)
    firings = set()
    for _ in range(3 * 24 * 6):
        team.now += 600
        team.turn()
        team.finish()
        firings.add(fired(team))
    assert sorted(map(in_berlin, firings - {None})) == expected


def test_the_repeated_hour_does_not_fire_again():
    second_time = moment("2030-10-27 02:10+01:00")
    assert in_berlin(next_firing("30 2 * * *", BERLIN, second_time)) == "2030-10-28 02:30+01:00"


def test_downtime_makes_one_firing_and_a_script_always_reruns(team):
    (team.folder / "train.py").write_text("")
    team.submit("ana", team.spec(script="python train.py"), cron="0 2 * * *")
    for revisions in (1, 2):
        team.now += 5 * DAY
        team.restart(ScriptPool())
        for _ in range(3):
            team.turn()
            team.finish()
        assert (len(team.ledger.sweeps()), team.pool.trained) == (revisions, [0])


def test_a_restart_within_a_scripts_run_starts_no_other_revision(team):
    (team.folder / "train.py").write_text("")
    team.restart(ScriptPool())
    team.submit("ana", team.spec(script="python train.py"), cron="0 2 * * *")
    team.now += DAY
    team.until(lambda: team.holders["s"])
    team.restart(ScriptPool())
    team.finish()
    assert [sweep.state for sweep in team.ledger.sweeps()] == ["complete"]


def test_a_firing_trains_anew_only_if_the_servers_data_has_changed(team):
    team.submit("ana", team.spec(data="server:data.npz"), cron="0 2 * * *")
    trained = []
    for seed in (0, 0, 1):
        write_data(team.data, seed)
        team.now += DAY
        team.turn()
        team.finish()
        trained.append(len(team.pool.trained))
    assert trained == [2, 2, 4]
    assert team.ledger.find("s", "ana").facts["changes"] == ["the data has changed"]


def test_a_schedule_never_overlaps_itself(team):
    team.submit("ana", team.spec(epochs=40), cron="* * * * *")
    team.now += 60
    team.until(lambda: team.holders["s"])
    first = fired(team)
    for _ in range(10):
        team.now += 60
        team.turn()
    assert (fired(team), team.pool.trained) == (first, [0, 1])
    assert "when the current run ends" in team.sweep("schedules").stdout
    team.until(lambda: fired(team) != first)
    assert team.ledger.find("s", "ana").state == "complete"


def test_a_schedule_can_be_paused_resumed_and_removed(team):
    printed = team.sweep("submit", team.spec(), "--cron", "0 2 * * *", "--timezone", BERLIN).stdout
    assert "It first runs Tue 2030-01-01 02:00 (Europe/Berlin)" in printed
    team.sweep("pause", "s")
    team.now += 3 * DAY
    team.turn()
    assert team.sweep("resume", "s").stdout == "Its schedule's next run: Fri 2030-01-04 02:00.\n"
    assert fired(team) is None
    team.now += 2 * HOUR
    team.turn()
    assert "Sat 2030-01-05" in team.sweep("cancel", "s", "--keep-schedule").stdout
    assert team.sweep("cancel", "s").stdout == "The schedule of s is removed.\n"
    team.restart()
    assert team.sweep("schedules", "--json").stdout == "[]\n"


def test_at_waits_for_its_time_across_a_restart(team):
    team.submit("ana", team.spec(), at=team.now + HOUR)
    team.restart()
    team.turn(5)
    assert (team.entry().why, team.ledger.sweeps()) == ("starts at Tue 2030-01-01 01:00 UTC", [])
    team.now += HOUR
    team.finish()
    assert team.entry().state == "complete"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("22:30", "2030-03-30 22:30+01:00"),
        ("9:00", "2030-03-31 09:00+02:00"),
        ("2030-07-01 08:00", "2030-07-01 08:00+02:00"),
        ("2030-07-01T08:00Z", "2030-07-01 10:00+02:00"),
    ],
)
def test_at_is_read_in_the_users_zone(text, expected):
    assert in_berlin(read_moment(text, BERLIN, moment("2030-03-30 12:00+01:00"))) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--cron", "0 2 * *"], "five fields"),
        (["--cron", "0 25 * * *"], "Bad hour"),
        (["--cron", "0 2 * * *", "--timezone", "../../etc/passwd"], "not a time zone"),
        (["--cron", "0 2 * * *", "--wait"], "no end to wait for"),
        (["--at", "soon"], "not a time"),
        (["--at", "2001-01-01"], "has passed"),
    ],
)
def test_a_bad_time_is_refused(team, words, message):
    with pytest.raises(InputError, match=message):
        team.sweep("submit", team.spec(), *words)
