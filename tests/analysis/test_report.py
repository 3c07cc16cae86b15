"""The report in a real browser."""

import pytest

from sweepkit.analysis.comparison import Entry
from sweepkit.analysis.report import render, render_comparison
from sweepkit.analysis.review import Review
from tests.analysis import sweeps
from tests.browser import open_page
from tests.records import make_sweep

HOSTILE = "<b>&lt;</b></script><img src=x onerror=window.ran=1><!--<script>%{x}{{7*7}}"


@pytest.fixture(scope="module")
def shared_page():
    with open_page() as page:
        yield page


@pytest.fixture
def visit(shared_page, tmp_path):
    def visit(html):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        shared_page.goto(path.as_uri())
        return shared_page

    shared_page.errors.clear()
    yield visit
    assert shared_page.errors == []
    assert shared_page.refused == []


def draw_everything(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    return page.eval_on_selector_all("section:not([hidden])", "sections => sections.map(one => one.id)")


def listed(page):
    return [text.strip() for text in page.locator("#leaderboard tbody td:first-child").all_text_contents()]


def panels(page):
    return [text.split()[1] for text in page.locator(".panel h3 span:first-child").all_text_contents()]


def traces(page, selector):
    return page.eval_on_selector(selector, "chart => chart.data")


def test_sorting_filtering_and_ticking_change_the_charts(visit):
    page = visit(render(*sweeps.grid()))
    assert listed(page) == panels(page) == ["5", "4", "2", "3", "0", "1"]
    for expected in (["5", "4", "2", "3", "0", "1"], ["1", "0", "3", "2", "4", "5"]):
        page.click("th button:text-is('gap')")
        assert listed(page) == panels(page) == expected
    page.click("#kinds .overfit")
    assert listed(page) == panels(page) == ["1", "0", "3", "2"]
    page.fill("#search", "dropout = 0")
    assert listed(page) == ["1", "0"]
    page.fill("#search", "dropout>0.1 learning_rate<=1e-3")
    assert listed(page) == ["2"]
    page.fill("#search", "nothing like it")
    assert listed(page) == panels(page) == []
    draw_everything(page)
    page.click("#clear")
    page.check("#leaderboard tbody tr:nth-child(2) input")
    assert (panels(page), page.inner_text("#count")) == (["0"], "1 of 6 trials")
    draw_everything(page)
    assert {trace["name"] for trace in traces(page, "#overlay .chart")} == {"0"}


def test_panels_draw_the_recorded_curves_on_shared_axes(visit):
    sweep, trials = sweeps.grid(rates=(1e-3,))
    page = visit(render(sweep, trials))
    page.wait_for_selector(".panel:last-child .scatterlayer .trace")
    train, validation, best = traces(page, ".panel:last-child .chart")
    history = [epoch.scores for epoch in trials[0].history]
    assert train["y"] == pytest.approx([scores["train_loss"] for scores in history], rel=1e-4)
    assert validation["y"] == pytest.approx([scores["val_loss"] for scores in history], rel=1e-4)
    assert best["x"] == [5]
    layouts = page.eval_on_selector_all(".panel .chart", "charts => charts.map(chart => chart.layout)")
    assert len({tuple(layout["yaxis"]["range"]) for layout in layouts}) == 1
    assert layouts[-1]["shapes"][0]["x0"] == 6
    page.select_option("#metric", label="accuracy")
    page.wait_for_selector(".panel:last-child .scatterlayer .trace")
    assert traces(page, ".panel:last-child .chart")[1]["y"][0] == pytest.approx(
        history[0]["val_accuracy"], rel=1e-4
    )


def test_a_large_sweep_draws_only_what_is_in_view(visit):
    page = visit(render(*sweeps.sampled(1000, epochs=5)))
    assert (len(panels(page)), len(listed(page))) == (12, 100)
    assert page.locator("#parallel svg").count() == 0
    page.click("th button:text-is('trial')")
    assert listed(page)[:11] == [str(number) for number in range(11)]


@pytest.mark.parametrize(
    ("results", "sections"),
    [
        (lambda: (make_sweep(), []), ""),
        (lambda: sweeps.grid([0.0], [1e-3]), "curves errors"),
        (sweeps.script, "leaderboard effects"),
        (sweeps.by_size, "curves overlay leaderboard effects learning errors"),
        (sweeps.troubled, "curves overlay leaderboard effects importance parallel"),
    ],
    ids=["empty", "one", "script", "regression", "troubled"],
)
def test_a_section_appears_only_with_something_to_show(visit, results, sections):
    assert draw_everything(visit(render(*results()))) == sections.split()


def test_users_text_stays_text(visit):
    page = visit(render(*sweeps.hostile(HOSTILE)))
    assert "pareto" in draw_everything(page)
    assert page.evaluate("window.ran") is None
    assert page.locator("body img, body b, svg text a").count() == 0
    assert page.inner_text(".about strong") == HOSTILE
    assert HOSTILE in page.text_content("#leaderboard tbody")
    for selector in ("#errors .xtick text", "#pareto .xtitle"):
        assert page.locator(selector).first.text_content().startswith("<b>&lt;</b></scr")


def test_a_comparison_overlays_trials_of_different_sweeps(visit):
    reviews = [Review(*sweeps.grid()), Review(*sweeps.sampled(5, name="other"))]
    page = visit(render_comparison([Entry(review, review.trials[0]) for review in reviews]))
    draw_everything(page)
    assert page.locator("#overlay .legendtext").all_text_contents() == ["demo:0", "other:0"]
