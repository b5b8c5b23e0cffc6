"""What the reports lead a reader to decide, in a browser. The texts are model-written."""

import random

import pandas as pd
import pytest
from playwright.sync_api import expect

import textmargin as tm
from textmargin import reports

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")]
QUICK = {"learner": "linear-svm", "folds": 3}
OUTAGE = ["server", "crashed", "offline", "downtime", "timeout", "unreachable"]
PHONE = {"width": 360, "height": 640}


@pytest.fixture
def show(page, tmp_path):
    def show(write, *arguments):
        write(tmp_path / "report.html", *arguments)
        page.goto((tmp_path / "report.html").as_uri())

    return show


@pytest.fixture
def year(make_tickets):
    """Each month has some texts that mix two categories. December has a new topic too."""
    rng = random.Random(0)
    months = []
    for month in range(1, 13):
        texts = make_tickets(110, month).texts
        texts += [f"invoice parcel {rng.choice(['today', 'again'])} {'!' * n}" for n in range(8)]
        texts += [" ".join(rng.sample(OUTAGE, 4)) for _ in range(80 * (month == 12))]
        months.append(pd.DataFrame({"text": texts, "day": f"2025-{month:02}-15"}))
    return pd.concat(months, ignore_index=True)


def test_a_year_whose_december_changed(page, show, year, make_tickets, tmp_path):
    model = tm.train(make_tickets(900, 0), **QUICK)
    found = tm.monitor(model, year, time_column="day", output=tmp_path / "new.csv")
    show(reports.write_monitoring_report, found)
    december = found.periods[-1]["estimated_accuracy"]
    assert december + 0.3 < found.estimated_accuracy
    verdict = page.locator(".verdict")
    expect(verdict).to_contain_text(f"In 2025-12 its accuracy is about {december:.1%}")
    expect(verdict).to_contain_text(f"New topics: “{found.new_topics[0]['name']}”")
    expect(verdict).to_contain_text("Next, write their rows")
    expect(page.locator(".figures b").first).to_have_text(f"{december:.1%}")
    cards = page.locator("article[id^=new_topics] .id").all_inner_texts()
    assert cards and all(text.endswith("documents, 2025-12") for text in cards)
    expect(page.locator("article[id^=hard_cases]").first).to_contain_text("invoice parcel")
    written = pd.read_csv(tmp_path / "new.csv")["text"]
    assert len(written) > 70 and all(text.split()[0] in OUTAGE for text in written)


def test_with_no_alarm_nothing_is_claimed_of_topics(page, show, make_tickets):
    found = tm.monitor(tm.train(make_tickets(900, 0), **QUICK), make_tickets(400, 1).texts)
    show(reports.write_monitoring_report, found)
    expect(page.locator(".verdict h2")).to_have_text("There is no sign of change.")
    assert "topic" not in page.inner_text("main") + found._repr_html_()


def test_each_target_shows_its_own_requirements(page, show, make_tickets):
    def rows(seed):
        corpus = make_tickets(300, seed)
        pairs = zip(corpus.texts, corpus.labels, strict=True)
        return [{"text": text, "team": x, "area": x[0]} for text, (x,) in pairs]

    model = tm.train(rows(0), targets=["team", "area"], **QUICK)
    require = ["targets.team.accuracy>=0.9", "targets.area.accuracy<0.5"]
    evaluation = tm.evaluate(model, rows(1), require=require)
    show(lambda path: reports.write_evaluation_report(path, model, rows(1), evaluation))
    expect(page.locator(".verdict h3")).to_have_class(["good", "bad"])
    first, second = page.locator(".verdict ul").all()
    expect(first.locator("li.good").last).to_contain_text("meets the requirement targets.team")
    expect(second.locator("li.bad")).to_contain_text("fails the requirement targets.area")


def test_categories_that_got_worse_are_shown(page, show, make_tickets):
    corpus = make_tickets(300, 0)
    spoilt = [["account"] if x == ["billing"] and n > 3 else x for n, x in enumerate(corpus.labels)]
    model = tm.train(tm.Corpus(corpus.texts, spoilt), learner="linear-svm")
    test = make_tickets(90, 1)
    evaluation = tm.evaluate(model, test, against=tm.train(corpus, **QUICK))
    show(reports.write_evaluation_report, model, test, evaluation)
    falls = evaluation["against"]["worse_categories"]
    assert list(falls) == ["billing", "account"] and falls["billing"]["before"] == 1
    assert falls["billing"]["after"] == pytest.approx(evaluation.categories["billing"]["f1"])
    expect(page.locator(".verdict")).to_contain_text("These categories got worse: 'billing'")
    expect(page.locator("table.worse tbody td:first-child")).to_have_text(list(falls))


def test_a_right_parent_is_an_answer(page, show, make_tickets):
    def tree(seed):
        corpus = make_tickets(300, seed)
        paths = [f"{x}/{n % 2}" if x == "billing" else x for n, (x,) in enumerate(corpus.labels)]
        return tm.Corpus(corpus.texts, paths)

    model = tm.train(tree(0), path_separator="/", precision=0.95, **QUICK)
    older = tm.train(tree(0), path_separator="/", **QUICK)
    test = tree(1)
    evaluation = tm.evaluate(model, test, against=older)
    given = dict(zip(test.ids, model.predict(test), strict=True))
    changed = evaluation["against"]["changed"]
    assert all(row["after"] == given[row["id"]] for row in changed)
    worse = [row["after"] for row in changed if row["change"] == "worse"]
    assert worse.count(["billing"]) > 20
    show(reports.write_evaluation_report, model, test, evaluation)
    verdict = page.inner_text(".verdict")
    assert f"{worse.count(['billing'])} of them got a right parent" in verdict
    assert (f"{worse.count([])} of those got no label" in verdict) == ([] in worse)


def test_a_phone_shows_the_maps_names_and_each_figures_heading(page, show, make_tickets):
    page.set_viewport_size(PHONE)
    show(reports.write_discovery_report, tm.discover(make_tickets(600, 0), 40))
    heights = sorted(x.bounding_box()["height"] for x in page.locator(".map text").all())
    assert heights[len(heights) // 2] >= 11
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    size = page.locator(".categories tbody td.number").first
    assert size.evaluate("cell => getComputedStyle(cell, '::before').content") == '"documents"'
