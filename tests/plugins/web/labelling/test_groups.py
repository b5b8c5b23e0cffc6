"""From a draft to categories, and arranging those in a tree, in the browser."""

import csv

import pytest
from playwright.sync_api import expect

import textmargin as tm

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")]
expect.set_options(timeout=30_000)

TREE = "name,parent\nbanking,\ncard,banking\nloan,banking\ngoods,\nparcel,goods\n"


@pytest.fixture
def draft(job, tmp_path):
    """Opens the page on the sheet of `discover`."""

    def start(texts, n, **more):
        tm.discover(texts, n, output=tmp_path / "groups.csv")
        with open(tmp_path / "groups.csv", encoding="utf-8-sig") as file:
            return job("", list(csv.DictReader(file)), **more)

    return start


def names(page):
    return page.locator("#group-rows .name")


def ready(page):
    expect(page.locator("#editor:not([aria-busy=true])")).to_be_visible()
    return int(page.get_attribute("#editor", "data-row"))


def answer(page, *keys):
    row = ready(page)
    for key in keys:
        (page.keyboard.press if key == "Enter" else page.keyboard.type)(key)
    expect(page.locator(f'#editor[data-row="{row}"]')).to_have_count(0)
    return row


def trained(started, **settings):
    started.session.background.writing.wait()
    return tm.train(started.output, learner="linear-svm", **settings)


def test_59_groups_become_8_categories_in_under_100_actions(page, draft, invent):
    words = invent.words(59 * 3, 0)
    texts = [f"{words[3 * n]} {words[3 * n + 1 + k % 2]} {k}x" for n in range(59) for k in range(4)]
    started = draft(texts, 59)
    expect(names(page)).to_have_count(59)
    expect(page.locator("#group-rows .chip").first).to_be_visible()
    groups = names(page).all_inner_texts()
    actions = 0
    for number, category in enumerate("abcdefgh"):
        for group in groups[number::8]:
            page.get_by_label(group, exact=True).check()
        page.keyboard.type(category)
        page.keyboard.press("Enter")
        actions += len(groups[number::8]) + 2
        expect(page.locator("#message")).to_contain_text(f"into \u2068{category}")
        expect(page.get_by_label(groups[number], exact=True)).to_have_count(0)
        if number == 0:  # far down a long list
            expect(page.locator("#message")).to_be_in_viewport()
            expect(page.locator("#undo-said")).to_be_in_viewport()
    assert actions < 100 and sorted(names(page).all_inner_texts()) == list("abcdefgh")

    page.click("#group-next")
    ready(page)
    second = page.locator("#options li", has=page.locator("kbd", has_text="2")).locator(".name")
    wanted = second.inner_text()
    row = answer(page, "2", "Enter")
    annotations = started.session.annotations
    assert annotations.labels[row] == (wanted,) and len(annotations.categories) == 8
    assert trained(started).categories == list("abcdefgh")


def test_each_change_to_a_group_is_undone_whole(page, draft, tickets):
    annotations = draft(tickets.texts, 2).session.annotations
    before = dict(annotations.labels)
    expect(page.locator("#group-rows .example").first).to_be_visible()
    for press, sizes in (
        (lambda: page.click("#group-split"), [30, 30, 30]),
        (lambda: page.click("#group-drop"), [30]),
        (lambda: (page.keyboard.type("two topics"), page.keyboard.press("Enter")), [60, 30]),
    ):
        page.locator("#group-rows input").first.check()
        press()
        expect(page.locator("#undo-said")).to_be_visible()
        expect(page.locator("#group-rows .heading .faint")).to_have_text(
            [f"{x} documents" for x in sizes]
        )
        assert annotations.labels != before and len(annotations.categories) == len(sizes)
        page.click("#undo-said")
        expect(page.locator("#message")).to_contain_text("Undid")
        expect(names(page)).to_have_text(
            sorted(annotations.categories, key=annotations.counts.get)[::-1]
        )
        assert annotations.labels == before == annotations.drafts


def test_a_draft_is_measured_on_random_texts_of_each_group(page, draft, make_tickets):
    corpus = make_tickets(300, 0)
    started = draft(corpus.texts, 3, learns=True)
    annotations = started.session.annotations
    expect(page.locator("#curve-note")).to_contain_text("a draft cannot measure")
    expect(page.locator(".tally")).to_have_text("0 of 300 labelled, 300 more in a draft")
    asked = started.session.picker.draft_checks().tolist()
    assert sorted(corpus.labels[row][0] for row in asked) == sorted(corpus.categories * 17)
    page.click("#group-next")
    expect(page.locator("#context")).to_contain_text("to check the draft; 51 to go")
    for number in range(8):  # the person disagrees with the draft twice
        (group,) = annotations.labels[ready(page)]
        assert answer(page, "other" if number < 2 else group, "Enter") == asked[number]
    expect(page.locator("#curve-note")).to_contain_text("Right on 75% of 8 random picks")


def test_search_labels_all_or_some_of_its_results(page, job, tickets):
    started = job("", [{"text": text} for text in tickets.texts])
    annotations = started.session.annotations
    own = answer(page, "mine", "Enter")
    word = tickets.texts[own].split()[0]
    found = {row for row, text in enumerate(tickets.texts) if word in text}
    page.keyboard.press("Alt+s")
    page.keyboard.type(word)
    expect(page.locator("#results li")).to_have_count(len(found))
    page.fill("#many-name", "all")
    page.keyboard.press("Enter")
    expect(page.locator("#results .chip")).to_have_count(len(found))
    assert annotations.drafts == dict.fromkeys(found - {own}, ("all",))
    assert annotations.labels[own] == ("mine",)
    for place in (0, 2):
        page.locator("#results input").nth(place).check()
    page.fill("#many-name", "some")
    page.click("#many-apply")
    expect(page.locator("#results .chip", has_text="some")).to_have_count(2)
    page.click("#undo-said")
    expect(page.locator("#results .chip", has_text="some")).to_have_count(0)


def change(page, button, category):
    page.get_by_label(f"{button} {category}", exact=True).click()


@pytest.mark.parametrize("with_table", [True, False])
def test_a_tree_of_parents_is_added_to_changed_and_trained(page, job, tmp_path, with_table):
    started = job(table=TREE)
    answer(page, "Banking>mortgage", "Enter")
    answer(page, "loan", "Enter")
    answer(page, "goods > parcel", "Enter")
    answer(page, "card", "Enter")
    page.keyboard.press("Alt+c")
    change(page, "Rename", "loan")
    page.keyboard.type("credit")
    page.keyboard.press("Enter")
    change(page, "Move", "card")
    page.get_by_label("Move card under").select_option("goods")
    page.locator("#category-rows form .primary").click()
    expect(page.locator("#message")).to_contain_text("Moved")
    model = trained(started, categories=tmp_path / "names.csv" if with_table else None)
    assert sorted("/".join(model.path(name)) for name in model.categories) == [
        *("banking", "banking/credit", "banking/mortgage", "goods", "goods/card", "goods/parcel")
    ]


@pytest.mark.parametrize("typed", ["loan", "banking > loan", "Banking>Loan"])
def test_a_leafs_name_finds_it_among_level_columns(page, job, typed):
    started = job(table=TREE, level_columns=["area", "topic"])
    answer(page, typed, "Enter")
    assert started.saved() == [["banking > loan"]]


def test_a_digit_and_a_late_enter_give_one_label(page, job):
    started = job(guess=["a"])
    answer(page, "2")
    ready(page)
    page.keyboard.press("Enter")
    answer(page, "c", "Enter")
    assert started.saved() == [["b"], ["c"]]


def test_categories_that_no_column_has_get_a_new_one(page, job, recwarn):
    rows = [
        {
            "Summary": f"the summary of ticket number {n}",
            "Issue id": str(n),
            "Status": "Open",
            "Resolution": ["", "Fixed", "Duplicate"][n % 3],
            "Version": ["1.0", "", "2.0"][n % 3],
        }
        for n in range(60)
    ]
    started = job(["storage", "build"], rows)
    row = answer(page, "build", "Enter")
    started.session.background.writing.wait()
    with open(started.output, encoding="utf-8-sig") as file:
        written = list(csv.DictReader(file))[row]
    assert written.items() >= (rows[row] | {"label": "build"}).items()
    assert not [each for each in recwarn if "Resolution" in str(each.message)]
    expect(page.locator("#notices")).to_be_empty()


def test_a_merge_far_down_the_categories_shows_its_undo(page, job):
    rows = [{"text": f"text number {n}", "label": f"topic {n:02}"} for n in range(59)]
    job("", rows)
    page.keyboard.press("Alt+c")
    change(page, "Merge", "topic 03")
    page.get_by_label("Merge topic 03 into").select_option("topic 04")
    page.locator("#category-rows form .primary").click()
    expect(page.locator("#message")).to_contain_text("Merged")
    expect(page.locator("#undo-said")).to_be_in_viewport()
