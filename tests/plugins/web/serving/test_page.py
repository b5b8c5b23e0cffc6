"""The page, in headless Chromium against a real server."""

import shutil

import pytest
from playwright.sync_api import expect

import textmargin as tm

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


def test_a_text_gets_its_categories_and_words(page, serve, saved):
    url, asked = str(serve(saved.renamed).base_url), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    expect(page.locator("#known li")).to_have_text(tm.load(saved.renamed).categories)
    expect(page.locator("#result")).to_be_hidden()

    text = "😀😀 <img src=x onerror=alert(1)> parcel courier, not a refund"
    page.keyboard.insert_text(text)  # the field has the focus already
    expect(page.locator("#verdict strong")).to_have_text("<i>shipping</i>")
    expect(page.locator("#marked")).to_have_text(text)
    expect(page.locator("mark:not(.against)")).to_have_text(["parcel", "courier"])
    expect(page.locator("mark.against")).to_have_text(["refund"])
    share = tm.load(saved.renamed).probabilities(text).max()
    assert page.locator("#top button").first.evaluate(
        "button => parseFloat(button.style.getPropertyValue('--share'))"
    ) == pytest.approx(100 * share, abs=0.01)

    page.get_by_role("button", name="billing").click()
    expect(page.locator("mark:not(.against)")).to_have_text(["refund"])
    assert page.locator("main img, main i").count() == 0
    assert all(each.startswith(url) for each in asked)

    page.get_by_label("Text").fill("")
    expect(page.locator("#empty")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()


def test_it_asks_for_the_token_and_takes_whole_rows(page, serve, saved):
    page.goto(str(serve(saved.table, token="secret").base_url))
    for token in ("wrong", "secret"):
        page.get_by_label("needs its token").fill(token)
        page.keyboard.press("Enter")
        if token == "wrong":
            expect(page.get_by_role("alert")).to_contain_text("The token is wrong.")
    page.get_by_label("body").fill("thanks again")
    page.get_by_label("product").fill("billing")
    expect(page.locator("#why")).to_contain_text("product: billing")
    expect(page.locator("#verdict strong")).to_have_text("billing")
    assert "secret" not in page.content() + page.url
    page.reload()
    expect(page.get_by_label("title")).to_be_visible()


def test_it_shows_doubt_waiting_and_errors(page, serve, saved, tmp_path, until):
    path = shutil.copyfile(saved.abstaining, tmp_path / "live.tm")
    client = serve(path, max_body=200)
    page.goto(str(client.base_url))
    for text, shown in [("invoice parcel password", "No answer"), ("zzz", "No known words")]:
        page.get_by_label("Text").fill(text)
        expect(page.locator("#verdict strong")).to_have_text(shown)
    page.get_by_label("Text").fill("parcel " * 50)
    expect(page.get_by_role("alert")).to_contain_text("over the limit of 200 bytes")
    expect(page.locator("#result")).to_be_hidden()

    held = []
    page.route("**/predict", lambda route: held.append(route))
    page.get_by_label("Text").fill("parcel courier")
    expect(page.get_by_role("status")).to_have_text("Classifying…")
    until(lambda: page.evaluate("0") or held)[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/predict")
    path.write_text("damaged")
    until(lambda: client.get("/health").json()["stale"])
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#verdict strong")).to_have_text("shipping")
    expect(page.locator("#stale")).to_contain_text("An earlier model is answering")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_it_suits_a_dark_phone_and_text_from_right_to_left(page, serve, saved):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    page.goto(str(serve(saved.tags).base_url))
    page.get_by_label("Text").fill(f"שלום parcel courier refund invoice payment {'x' * 200}")
    expect(page.locator("#verdict bdi")).to_have_count(2)
    expect(page.locator("#marked")).to_have_css("direction", "rtl")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    page.get_by_text("Call it from a program").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_it_follows_the_models_file_and_keeps_what_was_typed(page, serve, saved, tmp_path):
    path = shutil.copyfile(saved.plain, tmp_path / "live.tm")
    page.goto(str(serve(path).base_url))
    page.get_by_label("Text").fill("parcel courier")
    expect(page.locator("#verdict strong")).to_have_text("shipping")
    path.write_text("damaged")
    expect(page.locator("#stale")).to_contain_text("did not load")
    shutil.copyfile(saved.plain, path)
    expect(page.locator("#stale")).to_be_hidden()
    shutil.copyfile(saved.table, path)
    expect(page.get_by_label("body")).to_have_value("parcel courier")

    page.get_by_label("product").fill("biling")
    expect(page.locator("#notes")).to_contain_text("“biling” in product counts for nothing")
    page.get_by_label("product").fill("billing")
    expect(page.locator("#why")).to_contain_text("product: billing")
    expect(page.locator("#notes")).not_to_contain_text("counts for nothing")


def test_it_shows_every_target_of_a_new_model_and_paths(page, serve, saved, tmp_path):
    path = shutil.copyfile(saved.plain, tmp_path / "live.tm")
    page.goto(str(serve(path).base_url))
    page.get_by_label("Text").fill("parcel courier large")
    expect(page.locator("#verdict strong")).to_have_text("shipping")
    shutil.copyfile(saved.targets, path)
    expect(page.locator("#verdict strong")).to_have_text(["goods › shipping", "large"])
    page.locator("#verdict button", has_text="size").click()
    expect(page.locator("#top bdi")).to_have_text(["large", "small"])
    page.locator("#top button", has_text="small").click()
    expect(page.locator("mark.against").last).to_have_text("large")


def test_it_says_when_it_stopped_at_a_parent(page, serve, make_tickets, tmp_path):
    corpus = make_tickets(300, 0)
    # Nothing in a text about billing tells its two children apart.
    paths = [f"{x}/{n % 2}" if x == "billing" else x for n, (x,) in enumerate(corpus.labels)]
    method = {"learner": "linear-svm", "path_separator": "/", "precision": 0.95}
    tm.train(tm.Corpus(corpus.texts, paths), **method).save(tmp_path / "tree.tm")
    page.goto(str(serve(tmp_path / "tree.tm").base_url))
    page.get_by_label("Text").fill("please refund invoice payment today price thanks again")
    expect(page.locator("#verdict strong")).to_have_text("billing")
    expect(page.locator("#notes")).to_contain_text("stopped at “billing”")
    page.get_by_label("Text").fill("please parcel courier delivery today tracking thanks again")
    expect(page.locator("#verdict strong")).to_have_text("shipping")
    expect(page.locator("#notes")).to_be_empty()
