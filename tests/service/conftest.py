from contextlib import closing

import pytest

from tests.service.team import Team


@pytest.fixture
def team(ledger, tmp_path, monkeypatch):
    with closing(Team(ledger, tmp_path, monkeypatch)) as team:
        yield team
