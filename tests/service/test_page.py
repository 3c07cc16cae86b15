from dataclasses import replace

from sweepkit.jobs import Ended
from tests.browser import page  # noqa: F401
from tests.simulated import bowl

MARKUP = "<img src=x onerror='document.title=1'></td><script>alert(1)</script>"


def test_the_page_shows_the_queue_and_workers_stays_live_and_links_to_results(team, page):  # noqa: F811
    def curve(settings, epoch):
        return (lambda n: Ended(n, "failed", MARKUP)) if settings.train.epochs == 7 else bowl(settings, epoch)

    team.pool.curve = curve
    team.submit("bo", team.spec("broken", trials=3, epochs=7))
    team.finish()
    team.submit("bo", team.spec("nightly"), cron="0 2 * * *", zone="Europe/Berlin")
    team.submit("ana", team.spec("wide", trials=6, epochs=30))
    team.turn(12)

    page.goto(team.url.replace("//", f"//ana:{team.tokens['ana']}@"))
    assert page.locator("#queue tr", has_text="wide").inner_text().split()[:5] == [
        "wide",
        "ana",
        "0",
        "running",
        "4",
    ]
    assert page.locator("#workers tr", has_text="wide").count() == 4
    assert "Tue 2030-01-01 02:00" in page.inner_text("#schedules")
    assert MARKUP in page.inner_text("#queue")

    team.finish()
    row = page.locator("#queue tr", has_text="wide")
    row.get_by_text("6 of 6").wait_for()
    assert (page.title(), page.locator("main img").count()) == ("sweepkit", 0)
    for link, place in (("MLflow", "http://localhost:5000/#/"), ("TensorBoard", "http://localhost:6006/?")):
        answer = team.http().get(row.get_by_text(link).get_attribute("href"))
        assert answer.headers["location"].startswith(place)
    row.get_by_text("Report").click()
    page.locator(".js-plotly-plot").first.scroll_into_view_if_needed()
    assert "wide" in page.title()

    page.go_back()
    team.close()
    page.get_by_text("The service does not answer").wait_for()
    assert (page.errors, page.refused) == ([], [])


def test_a_link_to_a_server_that_is_not_set_up_says_what_to_do(team):
    team.service.options = replace(team.options, mlflow_url=None)
    team.submit("ana", team.spec())
    team.finish()
    assert "--mlflow-url" in team.http().get(f"/sweeps/{team.entry().sweep_id}/mlflow").json()["detail"]
