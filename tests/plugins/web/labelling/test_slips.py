"""Ordinary clicks and keys save only what was meant, and the page claims only what is so."""

import csv
import random

import pytest
from playwright.sync_api import expect

import textmargin as tm

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")]
expect.set_options(timeout=60_000)

ROWS = [{"text": f"the text of document number {number}"} for number in range(12)]
LONG = "\n".join(f"Line {number} of a long ticket." for number in range(200))


def settle(page):
    """Waits until the page takes answers again."""
    expect(page.locator("#editor[aria-busy=true], #options .pressed")).to_have_count(0)


def enter(page, *keys):
    """Presses keys, and waits until they have saved something."""
    page.evaluate("document.getElementById('message').textContent = ''")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("Saved")
    settle(page)


def ticks(page):
    return page.locator("#options [aria-checked=true] .name")


def test_a_double_click_or_a_bounced_key_gives_one_label(page, job):
    work = job(guess=["a"])
    for target in ("#option-1", "#accept", "#none"):
        page.dblclick(target, delay=40)
        settle(page)
    for key in ("Enter", "3"):
        # Timed by the page, so that a busy machine cannot stretch the gap.
        page.evaluate(
            """async (key) => {
              const press = () => document.activeElement.dispatchEvent(
                new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
              press();
              await new Promise((done) => setTimeout(done, 90));
              press();
            }""",
            key,
        )
        settle(page)
    assert work.saved() == [["b"], ["a"], [], ["a"], ["c"]]
    page.click("#go-search")
    page.locator("#results button").nth(3).dblclick(delay=100)
    expect(page.locator("#context")).to_contain_text("Search result 4 of")
    settle(page)
    page.dblclick("#option-2", delay=40)
    expect(page.locator("#context")).to_contain_text("Search result 5 of")
    settle(page)
    assert len(work.saved()) == 6


def test_a_name_within_another_is_a_new_category(page, job):
    work = job(["not urgent", "unpaid", "billing"])
    for typed in ("not", "urge", "urgent", "paid", "bil", "urg"):
        enter(page, *typed, "Enter")
    names = ["not urgent", "not urgent", "urgent", "paid", "billing", "urgent"]
    assert work.saved() == [[name] for name in names]


def test_a_digit_that_is_a_category_picks_that_one(page, job):
    work = job("43210", guess=["4"])
    for key in "103":
        enter(page, key)
    assert work.saved() == [["1"], ["0"], ["3"]]
    expect(page.locator("#none kbd")).to_be_hidden()


def test_digits_start_names_too_and_keep_their_meaning(page, job):
    work = job("abcdefghi", guess=["e"])
    page.clock.install()  # so that a busy machine cannot stretch the pause after the digit
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 100)
    page.keyboard.type("2fa")
    expect(page.locator("#filter")).to_have_value("2fa")
    page.clock.resume()
    enter(page, "Enter")
    work.session.annotations.remove("other tab", "a")
    expect(page.locator("#options .name")).to_have_count(9)
    enter(page, "3")
    assert work.saved() == [["2fa"], ["c"]]


def test_keys_follow_the_order_of_the_files_own_categories(page, job):
    labels = ["level 10", "Other", "level 2", "billing", "", "", "", ""]
    job("", [row | {"label": label} for row, label in zip(ROWS, labels, strict=False)])
    expect(page.locator("#options li")).to_have_text(
        ["1billing", "2level 2", "3level 10", "4Other"]
    )


def test_enter_takes_the_highlighted_category_when_none_is_ticked(page, job):
    work = job()
    page.check("#several")
    enter(page, "ArrowDown", "ArrowDown", "Enter")
    enter(page, "ArrowDown", "Space", "ArrowDown", "Enter", "Enter")
    assert work.saved() == [["b"], ["a", "b"]]


def test_a_typed_name_replaces_the_guesses_unless_it_is_added(page, job):
    work = job(["red", "green", "blue"], guess=["red", "green"])
    page.check("#several")
    expect(ticks(page)).to_have_count(2)
    enter(page, *"blue", "Enter", "Enter")
    enter(page, *"blue", "Shift+Enter", "Enter")
    enter(page, "Delete", "Enter")
    assert work.saved() == [["blue"], ["blue", "green", "red"], []]


def test_space_scrolls_and_undo_goes_back_to_one_label_each(page, job):
    job(rows=[{"text": f"{number} {LONG}"} for number in range(3)], guess=["a"])
    page.keyboard.press("Space")
    assert page.evaluate("document.getElementById('paper').scrollTop") > 100
    expect(page.locator("#options .tick")).to_have_count(0)
    enter(page, "Shift+Enter", "ArrowDown", "Space", "Enter")
    expect(page.locator("#several")).to_be_checked()
    page.keyboard.press("Space")
    expect(ticks(page)).to_have_text(["a"])
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#several")).not_to_be_checked()
    expect(page.locator("#options .tick")).to_have_count(0)


def test_ticks_outlast_a_look_at_another_view(page, job):
    job()
    page.check("#several")
    page.click("#option-0")
    page.click("#option-2")
    for view in ("help", "categories"):
        page.click(f"#go-{view}")
        expect(page.locator("#editor")).to_be_hidden()
        page.keyboard.press("Escape")
        expect(page.locator("#editor")).to_be_visible()
        expect(ticks(page)).to_have_text(["a", "c"])


@pytest.mark.parametrize("reading", [{}, {"label_column": "topic"}, {"label_column": "verdict"}])
def test_other_columns_stay_and_train_finds_the_labels(page, job, reading):
    people = ["ann", "bob", ""] * 4
    rows = [
        {"id": number, **dict.fromkeys(["verdict"] if reading else [], ""), **row, "assignee": name}
        for number, (row, name) in enumerate(zip(ROWS, people, strict=True))
    ]
    work = job(rows=rows, **reading)
    expect(page.locator("#labelled")).to_have_text("0")
    enter(page, "2")
    work.session.background.writing.wait()
    with open(work.output, newline="") as file:
        assert [row["assignee"] for row in csv.DictReader(file)] == people
    assert [labels for labels in tm.read(work.output).labels if labels] == [["b"]]


def test_a_duplicated_tab_is_a_tab_of_its_own(page, job):
    work = job()
    enter(page, "1")
    with page.context.expect_page() as opened:
        page.evaluate("void open(location.href)")  # which copies sessionStorage too
    copy = opened.value
    expect(copy.locator("#editor")).to_be_visible()
    settle(copy)
    assert copy.inner_text("#text") != page.inner_text("#text")
    copy.click("#undo")
    expect(copy.locator("#message")).to_contain_text("nothing to undo")
    assert work.saved() == [["a"]]


def test_a_lost_reply_is_neither_denied_nor_blamed_on_another_tab(page, job):
    work, losses = job(), []

    def lose_reply(route):
        if route.request.method == "POST" and losses and losses.pop():
            route.fetch()
            route.abort()
        else:
            route.continue_()

    page.route("**/api/**", lose_reply)
    losses[:] = [True]
    enter(page, "1")
    losses[:] = [True, True]
    page.keyboard.press("2")
    expect(page.locator("#message")).to_contain_text("may not have been saved")
    settle(page)
    enter(page, "3")
    assert work.saved() == [["a"], ["b"], ["c"]] and len(work.session.annotations.labels) == 2
    losses[:] = [True]
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#message")).to_contain_text("Undid")
    assert work.saved() == [["a"], ["b"]]


def test_quality_is_told_and_a_saved_model_goes_stale(page, job, tickets):
    rng = random.Random(0)
    rows = [{"text": text, "label": rng.choice("aaab")} for text in tickets.texts]
    job("", rows, learns=True)
    expect(page.locator("#curve-note")).to_contain_text("no better than always answering")
    page.click("#train")
    expect(page.locator("#trained")).to_contain_text("not ready to use")
    expect(page.locator("#trained")).not_to_contain_text("train again")
    page.click("#go-search")
    page.locator("#results button").first.click()
    expect(page.locator("#editor")).to_be_visible()
    settle(page)
    enter(page, *"new", "Enter")
    expect(page.locator("#trained")).to_contain_text("train again")


@pytest.mark.parametrize(
    ("width", "height", "lines"), [(1366, 650, 20), (900, 650, 10), (390, 700, 10)]
)
def test_the_text_gets_the_room_and_the_buttons_stay_in_view(page, job, width, height, lines):
    page.set_viewport_size({"width": width, "height": height})
    job(rows=[{"title": f"😀 Title {n}", "body": LONG} for n in range(3)])
    expect(page.locator("#text h2")).to_have_text(["title", "body"])
    expect(page.locator("#text div").last).to_have_text(LONG)
    assert page.locator("#paper").bounding_box()["height"] > 22.5 * lines
    for name in ("accept", "undo"):
        expect(page.locator(f"#{name}")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_merging_finding_an_id_and_reloading(page, job):
    rows = [{"id": f"T-{n}", **row, "label": "ab"[n % 2]} for n, row in enumerate(ROWS)]
    work = job("", rows)
    page.click("#go-categories")
    page.reload()
    page.get_by_label("Merge a").click()
    page.get_by_label("Merge a into").select_option("b")
    page.click("#category-rows .primary")
    expect(page.locator("#counts li")).to_have_text(["b12"])
    assert list(work.session.annotations.categories) == ["b"]
    page.click("#go-search")
    page.keyboard.type("t-7")
    expect(page.locator("#results .id")).to_have_text(["id T-7"])
    page.reload()
    page.locator("#results button").click()
    expect(page.locator("#document-id")).to_have_text("id T-7")
    page.reload()
    expect(page.locator("#document-id")).to_have_text("id T-7")
    page.keyboard.press("Escape")
    expect(page.locator("#words")).to_have_value("t-7")


def test_a_tree_is_shown_as_one_and_an_inner_node_can_be_chosen(page, job):
    started = job(["bank/card", "shop/card", "bank/loan"], guess=["shop/card"], path_separator="/")
    names = page.locator("#options .name")
    expect(names).to_have_text(["shop › card", "bank", "card", "loan", "shop", "card"])
    lefts = [names.nth(row).bounding_box()["x"] for row in (1, 2, 4)]
    assert lefts[0] == lefts[2] < lefts[1]
    names.nth(1).click()
    settle(page)
    page.locator("#filter").fill("loan")
    expect(names).to_have_text(["bank › loan", "loan"])
    assert started.saved() == [["bank"]]
