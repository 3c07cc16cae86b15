from contextlib import closing

import pytest

from sweepkit.errors import InputError
from sweepkit.ledger.lease import Lease
from sweepkit.ledger.store import Ledger
from tests.pool.scripts import eventually
from tests.service.team import Team, assert_whole, running
from tests.simulated import SimulatedPool


class HeldPool(SimulatedPool):
    """Stands still after so many polls."""

    polls = 15

    def due(self):
        self.polls -= bool(self.jobs)
        return super().due() if self.polls > 0 else []


@pytest.mark.servers
def test_sweeps_go_on_after_the_database_was_away(postgres, home, tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_DATABASE_URL", postgres.new_database())
    with closing(Ledger(home)) as ledger, closing(Team(ledger, tmp_path, monkeypatch)) as team:
        team.restart(HeldPool(2))
        team.submit("ana", team.spec(epochs=20))
        http = team.http()
        with running(team):
            eventually(lambda: team.pool.polls <= 0)
            postgres.stop()
            team.pool.polls = 10**9
            eventually(lambda: http.get("/healthz").status_code == 503)
            answer = http.get("/api/sweeps")
            assert (answer.status_code, postgres.password in answer.text) == (503, False)
            postgres.start()
            eventually(lambda: not team.entry().active)
            assert http.get("/healthz").status_code == 200
            with pytest.raises(InputError, match="Another `sweep serve`"):
                Lease(ledger.database).acquire()
        assert_whole(team.trials(), 20)
