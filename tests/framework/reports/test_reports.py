import html
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import textmargin as tm
from textmargin.reports import (
    write_comparison_report,
    write_evaluation_report,
)
from textmargin_plugins.paper.report import write_reproduction_report

MARKUP = '</td></script><img src=x onerror="document.title=1"> {{ 7 * 7 }} &amp;'
CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-sync disable-background-networking "
    "disable-component-update allow-file-access-from-files dump-dom"
)
# Opens the report in a frame, uses it, and leaves what it saw in its own body.
DRIVER = """<iframe src="report.html" width="1100" height="800" onload="look(this.contentDocument)">
</iframe><script>
function look(page) {
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const column = (n) => texts(`.categories tbody tr:not([hidden]) td:nth-child(${n})`);
  const click = (title) => all(".categories button").find((b) => b.textContent == title).click();
  const counts = texts(".categories th").indexOf("documents") + 1;
  const seen = { title: page.title, images: all("img").length, names: column(1),
    wider: page.documentElement.scrollWidth > page.defaultView.innerWidth,
    mistakes: texts("article p"), wrong: texts("article mark.wrong"),
    missed: texts("article mark.missed"), pairs: texts(".pairs td"), figures: texts(".figures b"),
    headings: texts(".scroll + .scroll .learners th"),
    cut: all("td, th, figcaption bdi").filter((x) => x.scrollWidth > x.clientWidth + 1 ||
      x.getBoundingClientRect().right > page.defaultView.innerWidth).map((x) => x.textContent),
    dot: ["cx", "cy"].map((name) => +page.querySelector(".breakeven").getAttribute(name)) };
  click("documents"); seen.descending = column(counts);
  click("documents"); seen.ascending = column(counts);
  click("category"); seen.alphabetical = column(1);
  const search = page.querySelector("input");
  search.value = "SHIP"; search.dispatchEvent(new Event("input")); seen.found = column(1);
  document.body.textContent = JSON.stringify(seen);
}
</script>"""


@pytest.fixture
def browse(tmp_path):
    """What headless Chromium sees in `report.html`."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")

    def run(width=1100):
        (tmp_path / "driver.html").write_text(DRIVER.replace("1100", str(width)))
        flags = [f"--{flag}" for flag in CHROMIUM_FLAGS.split()]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
        profile, page = f"--user-data-dir={tmp_path / 'profile'}", tmp_path / "driver.html"
        command = [chromium, *flags, profile, page.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=180).stdout.decode()
        return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    return run


def renamed(corpus):
    labels = [[MARKUP if name == "account" else name for name in row] for row in corpus.labels]
    return tm.Corpus(corpus.texts, labels)


def write_report(folder, model, corpus):
    evaluation = tm.evaluate(model, corpus)
    write_evaluation_report(folder / "report.html", model, corpus, evaluation)
    return evaluation, (folder / "report.html").read_text("utf-8")


def test_evaluation_page_in_a_browser(browse, tickets, tmp_path):
    model = tm.train(renamed(tickets), learner="linear-svm")
    wrong = [f"parcel {MARKUP} courier warehouse invoice", "parcel courier tracking invoice refund"]
    texts = ["password reset"] * 1200 + ["parcel"] * 9 + ["refund"] * 98 + wrong
    labels = [MARKUP] * 1200 + ["shipping"] * 9 + ["billing"] * 100
    evaluation, _ = write_report(tmp_path, model, tm.Corpus(texts, labels, [MARKUP] * len(texts)))
    seen = browse()
    assert seen["title"] == "Evaluation on 1,309 documents" and not seen["images"]
    assert seen["names"] == [MARKUP, "billing", "shipping"] and not seen["wider"]
    assert seen["figures"][0] == f"{evaluation['accuracy']:.1%}"
    assert seen["descending"] == ["1200", "100", "9"] == seen["ascending"][::-1]
    assert seen["found"] == ["shipping"]
    assert seen["pairs"] == ["billing", "shipping", "2", "2.0"]
    assert seen["mistakes"] == wrong
    assert {"parcel", "courier"} <= set(seen["wrong"]) and "invoice" in seen["missed"]


def test_735_categories_in_a_browser(browse, tmp_path):
    names = [f"topic {number}" for number in range(735)]
    model = tm.train(tm.Corpus(names, names), learner="bayes")
    answers = [name if number % 3 else names[number - 1] for number, name in enumerate(names)]
    evaluation, page = write_report(tmp_path, model, tm.Corpus(names, answers))
    seen, breakeven = browse(), evaluation["micro"]["breakeven"]
    assert seen["alphabetical"] == names and len(seen["mistakes"]) == 15 and len(page) < 600_000
    assert seen["dot"] == pytest.approx([340 * breakeven, 290 * (1 - breakeven)], abs=0.1)


def test_comparison_page_in_a_browser(browse, tagged_tickets, tmp_path):
    comparison = tm.compare(renamed(tagged_tickets), ["bayes", "rocchio"], folds=2)
    write_comparison_report(tmp_path / "report.html", comparison)
    seen, best = browse(), comparison["learners"][comparison["best"]]
    assert seen["alphabetical"] == [MARKUP, "billing", "shipping"] and not seen["images"]
    assert seen["figures"][1] == f"{best['micro']['f1']:.1%}"


def test_reproduction_page(tagged_tickets, tmp_path):
    evaluations = tm.compare(tagged_tickets, ["bayes", "knn"], folds=2).evaluations
    evaluations |= {"rbf-1": evaluations["knn"], "rbf-combined": evaluations["bayes"]}
    results = {
        method: {
            "micro": found["micro"]["breakeven"],
            "categories": {name: row["breakeven"] for name, row in found["categories"].items()},
        }
        for method, found in evaluations.items()
    }
    result = {"corpus": "tickets", "train": 60, "test": 60, "categories": 3, "results": results}
    result["published"] = {m: {"micro": 0.123, "categories": {"billing": 0.456}} for m in results}
    result["sweep"] = {"knn": [{"learner": "knn:k=3", "terms": None, "micro": 0.789}]}
    band = {"ranks": [1, 200], "breakeven": 0.7, "recall": [0.5, 1], "precision": [0.9, 0.4]}
    result["few_irrelevant"] = {"category": "billing", "chance": 0.3, "bands": [band]}
    write_reproduction_report(tmp_path / "r.html", result | {"notes": [MARKUP]}, evaluations)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f">{100 * (results['knn']['micro'] - 0.123):+.1f}<" in page and ">78.9<" in page
    assert page.count("<small>45.6</small>") == 4
    assert set(re.findall(r"<title>(\S+): breakeven", page)) == {"bayes", "knn", "rbf-combined"}
    assert 'points="0,33 260,33 364,99 520,198"' in page
    assert "<img" not in page and MARKUP in html.unescape(page)


def test_the_page_refers_to_nothing_outside(tickets, tmp_path):
    _, page = write_report(tmp_path, tm.train(tickets, learner="bayes"), tickets)
    assert "There is none" in page and not re.search(r"src=|href=|url\(|@import|https?:", page)


@pytest.mark.filterwarnings("ignore:labels never seen")
def test_long_empty_and_unseen(tickets, tmp_path):
    long = "lorem " * 3000 + "courier " + "ipsum " * 3000
    corpus = tm.Corpus([long, "", "refund \ud800"], ["billing", "account", "legal"])
    _, page = write_report(tmp_path, tm.train(tickets, learner="linear-svm"), corpus)
    assert ">courier</mark>" in page and page.count("lorem") < 100
    assert "count as missed: legal" in page and "no known term</dt><dd>1 of" in page


def test_vectors_have_no_words_to_mark(tmp_path):
    model = tm.train(tm.Corpus(np.eye(2), ["a", "b"]), learner="linear-svm")
    _, page = write_report(tmp_path, model, tm.Corpus(np.eye(2), ["b", "a"]))
    assert page.count("<article>") == 2


def test_mistakes_in_the_call(tickets, tmp_path, monkeypatch):
    model = tm.train(tickets, learner="bayes")
    evaluation = tm.evaluate(model, tickets)
    with pytest.raises(tm.DataError, match="was made on"):
        write_evaluation_report(tmp_path / "r.html", model, tickets.subset([0]), evaluation)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(tm.PluginError, match=r"\[reports\]"):
        write_evaluation_report(tmp_path / "r.html", model, tickets, evaluation)
    assert not list(tmp_path.iterdir())


def test_notebook_summaries(tickets, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    corpus = renamed(tickets)
    model = tm.train(corpus, learner="bayes")
    for shown, fact in ((model, "90 documents"), (tm.evaluate(model, corpus), ">100.0% (")):
        summary = shown._repr_html_()
        assert fact in summary and html.escape(MARKUP) in summary and "<img" not in summary
    summary = tm.compare(corpus, ["bayes", "rocchio"], folds=2)._repr_html_()
    assert ">rocchio<" in summary and "Best by micro-F1: " in summary


def verdict_of(page):
    """The headline, and then each finding."""
    section = re.search(r'<section class="verdict.*?</section>', page, re.DOTALL)[0]
    return [html.unescape(text) for text in re.findall(r"<(?:h2|li)[^>]*>(.*?)</", section)]


def test_the_top_says_whether_to_ship(cli, tickets, make_tickets, tmp_path):
    (folder := tmp_path / "a client").mkdir()
    tm.train(tickets, learner="linear-svm").save(folder / "good.tm")
    # Labels that were merely moved round would look like renamed categories.
    nonsense = tm.Corpus(["lorem", "ipsum", "dolor"] * 2, sorted(tickets.categories) * 2)
    tm.train(nonsense, learner="linear-svm").save(folder / "bad.tm")
    test = make_tickets(60, seed=5)
    rows = [{"text": x, "label": y} for x, y in zip(test.texts, test.labels, strict=True)]
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def top(new, old):
        flags = "--against", folder / old, "--report", tmp_path / "report.html"
        assert cli("evaluate", folder / new, folder / "test.jsonl", *flags).code == 0
        page = (tmp_path / "report.html").read_text("utf-8")
        assert f"Evaluation of {new} on 60 documents in test.jsonl<" in page
        assert "a client" not in page
        return verdict_of(page)

    headline, first, *_ = top("bad.tm", "good.tm")
    assert headline == "Do not ship this model yet."
    # Wilson's interval of 60 in 60 starts at 60 / (60 + 1.96²).
    assert re.match(r"It is worse than the older model \(good.tm\).* 100.0% \(94.0 to 100.0", first)
    assert top("good.tm", "bad.tm")[0].startswith("Nothing here speaks against")
    assert "not clearly better or worse" in top("good.tm", "good.tm")[1]


def test_a_missed_aim_and_abstentions_are_told(make_tickets, tmp_path):
    clear, vague = make_tickets(150, seed=0), make_tickets(60, seed=1)
    mixed = [" ".join(vague.texts[row : row + 3]) for row in range(0, 60, 3)]
    noisy = tm.Corpus(clear.texts + mixed * 3, clear.labels + sorted(vague.labels))
    careful = tm.train(noisy, learner="linear-svm", folds=3, precision=0.9)
    eager = tm.train(noisy, learner="linear-svm")

    def top(corpus, **keywords):
        evaluation = tm.evaluate(careful, corpus, **keywords)
        write_evaluation_report(tmp_path / "report.html", careful, corpus, evaluation)
        return verdict_of((tmp_path / "report.html").read_text("utf-8"))

    fresh = make_tickets(90, seed=7)
    half_wrong = [*fresh.labels[:45], *fresh.labels[46:], fresh.labels[45]]
    headline, first, *_ = top(tm.Corpus(fresh.texts, half_wrong))
    assert headline == "Do not ship this model yet."
    missed = r"The model misses its aim: precision is 5.\..% \(.* to .*\), against an aim of 90%."
    assert re.fullmatch(missed, first)
    texts = [*fresh.texts, *(f"{text} again" for text in mixed)]
    unsure = careful.classify(texts).abstained.sum()
    findings = top(tm.Corpus(texts, eager.predict(texts)), against=eager)
    assert unsure > 5 and f"counts as wrong, and {unsure} of those got no label" in findings[1]
    assert "only where it abstains" in findings[1]


def test_slices_name_their_column_and_those_below_the_baseline(tickets, make_tickets, tmp_path):
    model, test = tm.train(tickets, learner="linear-svm"), make_tickets(90, seed=5)
    labels = [*test.labels[:60], *test.labels[61:], test.labels[60]]
    corpus = tm.Corpus(test.texts, labels, columns={"channel": ["mail"] * 60 + ["chat"] * 30})
    evaluation = tm.evaluate(model, corpus, by="channel")
    write_evaluation_report(tmp_path / "report.html", model, corpus, evaluation)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ">By channel<" in page
    assert re.findall(r"<tr><td[^>]*>(\w+)<.*<mark[^>]*>below the baseline", page) == ["chat"]
    assert verdict_of(page)[1] == "It is below the baseline where channel is 'chat'."


def test_no_name_or_figure_is_cut_on_a_phone(browse, tickets, tmp_path):
    corpus = tm.Corpus(tickets.texts, [f"{x}_of_a_rather_long_name" for (x,) in tickets.labels])
    write_report(tmp_path, tm.train(corpus, learner="bayes"), corpus)
    assert browse(width=390)["cut"] == []
    write_comparison_report(tmp_path / "report.html", tm.compare(corpus, ["bayes", "knn"], folds=2))
    assert "may be chance" in verdict_of((tmp_path / "report.html").read_text("utf-8"))[0]
    seen = browse(width=390)
    assert seen["cut"] == [] and not seen["wider"]
    assert len(set(seen["headings"])) == len(seen["headings"]) == 6
