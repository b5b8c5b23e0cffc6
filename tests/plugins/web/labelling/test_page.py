"""The page in Chromium, against the real command, with the keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

import textmargin as tm

pytestmark = pytest.mark.slow
expect.set_options(timeout=120_000)


def shown(page):
    """The row on the screen, once the page takes keys again."""
    expect(page.locator("#editor:not([aria-busy=true])")).to_be_visible()
    return int(page.get_attribute("#editor", "data-row"))


def press(page, *keys):
    """Names of keys are pressed, and anything else is typed."""
    for key in keys:
        is_name = re.fullmatch(r"[A-Z][A-Za-z]+(\+\w+)?", key)
        (page.keyboard.press if is_name else page.keyboard.type)(key)


def answer(page, *keys):
    row = shown(page)
    press(page, *keys)
    page.locator(f'#editor[data-row="{row}"]:not([aria-busy=true])').wait_for(state="hidden")
    expect(page.locator("#editor[aria-busy=true]")).to_have_count(0)
    return row


def labels_in(path):
    corpus = tm.read(path)
    return {row: corpus.labels[row] for row in range(len(corpus)) if corpus.labelled[row]}


def test_a_file_is_labelled_from_nothing_to_the_end(page, start, write_data, tmp_path):
    write_data([f"{word} is the text" for word in ("one", "two", "three", "four", "five", "six")])
    server, requested = start(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.link)
    expect(page.locator("#options")).to_contain_text("no categories yet")
    first = shown(page)
    press(page, "Enter")  # there is nothing to accept
    page.reload()
    given = {answer(page, "red", "Enter"): ["red"]}
    assert list(given) == [first]
    given[answer(page, "blue", "Enter")] = ["blue"]
    mistake = answer(page, "typo", "Enter")
    page.reload()
    answer(page, "ArrowLeft")
    expect(page.locator("#options .name")).to_have_count(2)
    assert answer(page, "2") == mistake
    given[mistake] = ["blue"]
    given[answer(page, "re", "Shift+Enter", "/", "4 u", "Enter", "Enter")] = ["4 u", "red"]
    expect(page.locator("#several")).to_be_checked()
    given[answer(page, "0")] = []
    skipped = answer(page, "ArrowRight")
    expect(page.locator("#finished-title")).to_have_text("Only skipped documents are left")
    press(page, "Tab", "Enter")
    expect(page.locator("#results li")).to_have_count(1)
    press(page, "Enter")
    assert answer(page, "0") == skipped
    given[skipped] = []
    expect(page.locator("#found")).to_have_text("No document matches.")

    press(page, "Alt+c", "blu", "ArrowDown", "Enter", "red", "Enter")
    expect(page.locator("#category-rows form")).to_contain_text("Move the 2 labels")
    press(page, "Enter")
    expect(page.locator("#counts li")).to_have_text(["red4", "4 u1", "(none apply)2"])
    press(page, "Control+z")
    expect(page.locator("#category-rows .name")).to_have_text(["4 u", "blue", "red"])
    expect(page.locator("#editor[aria-busy=true]")).to_have_count(0)
    press(page, "Escape")
    expect(page.locator("#finished-title")).to_have_text("Nothing is left to label")
    with page.expect_download(timeout=120_000) as download:
        page.press("#download", "Enter")
    download.value.save_as(tmp_path / "download.csv")
    assert labels_in(tmp_path / "download.csv") == labels_in(tmp_path / "out.csv") == given
    assert all(url.removeprefix("blob:").startswith(server.address) for url in requested)


def test_guesses_search_review_curve_and_training(page, start, write_data, tickets, tmp_path):
    truth, texts = tickets.labels, [f"😀 {text}" for text in tickets.texts]
    texts[70] += " zebra"
    write_data(texts, [["account"], *truth[1:45]])  # the first is really billing
    (tmp_path / "out.tm").write_text("somebody else's model")
    page.goto(start().link)
    expect(page.locator("#options .why").first).to_have_text("model’s guess")
    row = shown(page)
    expect(page.locator("#options .name").first).to_have_text(truth[row][0])
    marks = page.locator("#text mark").all_inner_texts()
    assert marks and set(marks) <= set(texts[row].split())

    press(page, "Alt+r")
    expect(page.locator("#context")).to_contain_text("Likely mistake 1 of")
    assert answer(page, "ArrowDown", "Enter") == 0
    press(page, "Alt+s", "zEBR")
    expect(page.locator("#results mark")).to_have_text(["zebr"])
    press(page, "ArrowDown", "Enter")
    assert answer(page, truth[70][0], "Enter") == 70
    expect(page.locator("#results .chip")).to_have_text(truth[70])
    press(page, "Escape")
    for _ in range(25):
        answer(page, truth[shown(page)][0], "Enter")
    expect(page.locator("#curve-note")).to_contain_text("Right on 100% of 5 random picks")
    assert page.locator("#curve circle").count() == 6

    press(page, "Alt+t")
    expect(page.locator("#trained")).to_contain_text("out-2.tm, trained on 71 labelled")
    assert tm.load(tmp_path / "out-2.tm").predict(texts) == truth
    assert (tmp_path / "out.tm").read_text() == "somebody else's model"
    written = labels_in(tmp_path / "out.csv")
    assert len(written) == 71 and all(truth[row] == names for row, names in written.items())


def test_hard_texts_many_categories_two_tabs_and_failures(page, start, write_data, tmp_path):
    markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    texts = [f"markup {markup}", "שלום עולם rtl", "long " + "x" * 30_000 + " END", "plain words"]
    write_data(texts)
    names = [markup, "Café crème", *(f"topic_{number}" for number in range(500))]
    (tmp_path / "names.csv").write_text("name\n" + "\n".join(names), encoding="utf-8")
    server = start("--categories", "names.csv")
    page.set_viewport_size({"width": 360, "height": 640})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.address}/#token=old")
    expect(page.locator("#offline")).to_contain_text("out of date")
    page.goto(server.link)
    other = page.context.new_page()
    other.goto(server.link)
    assert shown(page) != shown(other)

    def find(tab, words):
        press(tab, "Alt+s", words, "Enter")
        return shown(tab)

    assert find(page, "markup") == find(other, "markup") == 0
    assert page.inner_text("#text") == texts[0]
    answer(page, "img src", "Enter")
    expect(page.locator("#results .chip")).to_have_text([markup])
    assert page.locator("body img, body b").count() == 0
    press(other, "topic 499", "Enter")
    expect(other.locator("#message")).to_contain_text("Not saved. This document was changed")
    expect(other.locator("#options .name").first).to_have_text(markup)
    answer(other, "cafe", "Enter")

    assert find(page, "שלום") == 1
    gaps = page.evaluate(
        """() => {
          const text = document.getElementById("text"), range = new Range();
          range.selectNodeContents(text);
          const [words, box] = [range.getBoundingClientRect(), text.getBoundingClientRect()];
          return [words.left - box.left, box.right - words.right];
        }"""
    )
    assert gaps[0] > 50 > gaps[1]
    assert find(page, "long") == 2
    page.press("#more", "Enter")
    expect(page.locator("#text")).to_have_text(texts[2])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"

    server.process.terminate()
    server.process.wait()
    press(page, "0")
    expect(page.locator("#message")).to_contain_text("may not have been saved")
    expect(page.locator("#offline")).to_contain_text("does not answer")
    assert shown(page) == 2
    assert labels_in(tmp_path / "out.csv") == {0: ["Café crème"]}
