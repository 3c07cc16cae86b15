import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("SWEEP_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
def ledger(database, ledger):
    """Every test of the ledger runs on both kinds of database."""
    assert ledger.database.engine.name == database
    return ledger
