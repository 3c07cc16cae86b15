"""Tokens, owners, and what an upload or a path can reach."""

import hashlib
import re
import stat

import pytest

from sweepkit.errors import InputError
from sweepkit.service.access import service_token
from sweepkit.service.client import Client
from sweepkit.service.packing import pack

MODEL = {"type": "mlp"}


def upload(http, content):
    name = hashlib.sha256(content).hexdigest()[:32]
    assert http.put(f"/api/files/{name}", content=content).status_code == 200
    return name


def refusal(team, document, **message):
    answer = team.http().post("/api/queue", json={"document": document, **message})
    assert answer.status_code in (400, 422), answer.text
    assert team.service.board.queue() == []
    return answer.json()["detail"]


def test_every_route_refuses_a_missing_or_wrong_token(team):
    described = team.http().get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path in described for method in described[path]]
    assert {("get", "/healthz"), ("get", "/metrics"), ("put", "/api/files/1")} < set(routes)
    pages = [
        "/",
        "/openapi.json",
        "/sweeps/1/report",
        "/sweeps/1/mlflow",
        "/sweeps/1/tensorboard",
        "/nothing",
    ]
    anyone = team.http(None)
    wrong = ["Bearer wrong", "Bearer", "Basic !", "Basic YTpi", team.tokens["ana"], b"Bearer \xff"]
    for method, path in [*routes, *(("get", page) for page in pages)]:
        for headers in [{}, *({"Authorization": value} for value in wrong)]:
            assert anyone.request(method, path, headers=headers).status_code == 401, (method, path, headers)
    assert anyone.get("/", params={"token": team.tokens["ana"]}).status_code == 401


def test_a_browsers_password_can_look_but_not_act(team):
    team.submit("ana", team.spec())
    browser, password = team.http(None), ("anyone", team.tokens["ana"])
    assert browser.get("/api/me", auth=password).json()["owner"] == "ana"
    assert browser.post("/api/queue/ana/s/cancel", auth=password).status_code == 401


def test_tokens_are_stored_hashed_and_can_be_replaced_and_revoked(team):
    old, team.tokens["ana"] = team.tokens["ana"], team.sweep("token", "ana", owner="admin").stdout.strip()
    team.restart()
    stored = b"".join(path.read_bytes() for path in team.ledger.home.root.glob("ledger.db*"))
    assert not any(token.encode() in stored for token in team.tokens.values())
    assert team.http().get("/api/me").json()["owner"] == "ana"
    assert team.http().get("/api/me", headers={"Authorization": f"Bearer {old}"}).status_code == 401
    for words in (["token"], ["token", "eve"], ["token", "bo", "--revoke"]):
        with pytest.raises(InputError, match="Only admin may"):
            team.sweep(*words)
    with pytest.raises(InputError, match="is not admin"):
        team.sweep("token", "Admin", owner="admin")
    team.sweep("token", "ana", "--revoke", owner="admin")
    assert team.http().get("/api/me").status_code == 401
    assert team.sweep("token", owner="admin").stdout == "bo\n"


def test_the_first_start_makes_a_private_token_that_goes_to_no_other_machine(home, monkeypatch):
    token, file = service_token(home)
    assert (len(token), stat.S_IMODE(file.stat().st_mode)) == (43, 0o600)
    assert service_token(home) == (token, file)
    assert Client.from_environment().url == "http://127.0.0.1:8765"
    monkeypatch.setenv("SWEEP_SERVER", "http://elsewhere.invalid")
    with pytest.raises(InputError, match="SWEEP_TOKEN"):
        Client.from_environment()


def test_an_owner_sees_anothers_scores_but_cannot_steer_them_or_take_their_files(team):
    team.submit("ana", team.spec())
    for verb in ("pause", "resume", "cancel"):
        with pytest.raises(InputError, match="Only ana may"):
            team.sweep(verb, "ana/s", owner="bo")
        with pytest.raises(InputError, match="neither queued nor scheduled"):
            team.sweep(verb, "s", owner="bo")
    team.finish()
    assert "complete" in team.sweep("show", "ana/s", owner="bo").stdout
    for words in (["logs", "ana/s"], ["export", "ana/s", "-o", team.folder], ["delete", "ana/s", "-y"]):
        with pytest.raises(InputError, match="Only ana may"):
            team.sweep(*words, owner="bo")
    team.submit("bo", team.spec())
    assert team.sweep("cancel", "bo/s", owner="admin").stdout == "s is cancelled.\n"


def test_a_hash_gives_no_access_to_anothers_upload(team):
    name = upload(team.http("bo"), (team.folder / "data.npz").read_bytes())
    detail = refusal(team, {"data": "d.npz", "model": MODEL}, files={"d.npz": name}, paths={"d.npz": "d.npz"})
    assert "has not been uploaded" in detail


def test_uploads_are_limited_and_checked(team):
    http = team.http()
    assert http.put(f"/api/files/{'0' * 32}", content=iter([b"x" * 60_000] * 2)).status_code == 413
    assert "did not match" in http.put(f"/api/files/{'0' * 32}", content=b"x").json()["detail"]
    assert http.put("/api/files/..%2Fx", content=b"x").status_code in (404, 422)
    assert [path for path in team.ledger.home.uploads.rglob("*") if path.is_file()] == []
    halves = {name: upload(http, name.encode() * 60_000) for name in "ab"}
    assert http.post("/api/queue", json={"document": {}, "files": halves}).status_code == 413
    assert http.post("/api/queue", content=iter([b"{}"])).status_code == 413
    (team.folder / "big.npz").write_bytes(bytes(100_001))
    with pytest.raises(InputError, match=r"at most 0\.1 MB.*server:PATH"):
        team.submit("ana", team.spec(data="big.npz"))


@pytest.mark.parametrize(
    "path", ["../../../out", "a/../../../../out", "{tmp}/out", ".git/config", "a\0", "."]
)
def test_an_upload_cannot_leave_its_folder(team, tmp_path, path):
    name, path = upload(team.http(), b"x"), path.format(tmp=tmp_path)
    refusal(team, {"data": "server:data.npz", "model": MODEL}, files={path: name})
    if path != ".":
        refusal(team, {"data": "server:data.npz", "model": MODEL}, base=path)
    assert not list(tmp_path.rglob("out"))


def test_no_path_in_a_spec_reaches_outside_the_data_folder(team):
    secret = team.folder / "data.npz"
    (team.data / "link.npz").symlink_to(secret)
    (team.data / "pictures").mkdir()
    (team.data / "pictures" / "a.png").symlink_to(secret)
    ways = [str(secret), "~/x", "../x", f"server:{secret}", "server:../laptop/data.npz", "server:link.npz"]
    for way in [*ways, "server:pictures", "server:absent"]:
        good = {"source": "server:data.npz"}
        for data, model in [
            ({"source": way}, MODEL),
            (good | {"validation": way}, MODEL),
            (good | {"test": {"source": way}}, MODEL),
            (good | {"test": {"value": {"source": way}}}, MODEL),
            (good, {"type": "lstm", "embeddings": ["server:data.npz", way]}),
            (good | {"target": way}, {"type": "lstm", "embeddings": {"same_as": "data.target"}}),
            (good | {"target": way, "test": {"same_as": "data.target"}}, MODEL),
        ]:
            refusal(team, {"data": data, "model": model})
        refusal(team, {"script": {"command": "python -V", "inputs": [way]}})
        refusal(team, {"data": good, "model": MODEL, "search": {"points": [{"data.source": way}]}})
    assert "relative" in refusal(team, {"data": "d", "model": MODEL}, paths={"d": str(secret)})


def test_a_link_made_after_the_submission_is_refused_when_it_runs(team):
    team.submit("ana", team.spec(data="server:data.npz"))
    (team.data / "data.npz").unlink()
    (team.data / "data.npz").symlink_to(team.folder / "data.npz")
    team.finish()
    assert "not in the service's data folder" in team.entry().why


def test_code_cannot_name_the_servers_source_files(team):
    (secret := team.folder / "secret.py").write_text("def build(): ...")
    builder = {"type": "python", "builder": f"{secret}:build"}
    assert "absolute path" in refusal(team, {"data": "server:data.npz", "model": builder})
    name = upload(team.http(), f"open({str(secret)!r})".encode())
    assert "absolute path" in refusal(team, {"script": "python a.py"}, files={"a.py": name})


def test_a_spec_cannot_point_the_service_at_another_mlflow(team):
    tracking = {"mlflow": "sqlite:////tmp/elsewhere.db", "keep": 1}
    assert "its own MLflow" in refusal(
        team, {"data": "server:data.npz", "model": MODEL, "tracking": tracking}
    )
    parcel = pack(team.spec(tracking=tracking))
    assert (parcel.message.document["tracking"], len(parcel.notes)) == ({"keep": 1}, 1)
