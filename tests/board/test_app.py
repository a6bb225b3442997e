"""The app in real Chromium."""

import csv
import socket
import sys
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from harness.board.site import PAGES
from harness.core.locations import shipped
from harness.packs.pack import shipped_packs
from tests.board import hosted
from tests.board.world import IMAGE, MARKDOWN, NAME, TOPIC
from tests.browser import choose_option, served

CHARTS = {"spread": 1, "topic": 1, "report": 3, "compare": 1}
NAMES = "[data-model] td:nth-child(2) a"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The shipped entries, deployed as the docs say: by Streamlit's own command, with no torch."""
    program = sys.executable, hosted.__file__
    words = "run", shipped("leaderboard") / "app.py"
    folder = tmp_path_factory.mktemp("host")
    with served(*words, program=program, port_option="--server.port", cwd=folder) as address:
        yield address


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request to another server."""
    faults = []
    with browser.new_context(viewport={"width": 390, "height": 800}, color_scheme="dark") as tabs:
        tabs.set_default_timeout(60_000)
        page = tabs.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
    assert faults == []


def go(page, /, **query):
    """As the Back button does, so that Streamlit isn't loaded again."""
    before = page.inner_text("h1")
    page.evaluate(
        "to => { history.pushState(null, '', to); dispatchEvent(new PopStateEvent('popstate')) }",
        f"?{urlencode(query)}",
    )
    expect(page.locator("h1")).not_to_have_text(before)
    page.wait_for_selector("[data-test-script-state=notRunning]")


def choose(page, key, option):
    choose_option(page.locator(f".st-key-control-{key} input"), option)


def test_every_page_shows_the_real_entries_on_a_phone_without_torch(real, page):
    page.goto(f"{real}/?page=method")
    for name in PAGES:
        go(page, page=name)

        expect(page.locator("figure svg:visible")).to_have_count(CHARTS.get(name, 0))
        assert page.locator("[data-testid=stException], .warning").count() == 0
        assert "SmolLM2" in page.inner_text("body")
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") == 390
        if name in CHARTS:  # Chart labels take the page's light ink.
            label = page.locator("figure svg:visible text").first
            assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(230, 233, 237)"
    assert page.locator(".packs a").count() == 1 + len(shipped_packs())


def test_a_filter_goes_into_the_link_which_restores_it(real, page):
    page.goto(f"{real}/?pack=climate")
    choose(page, "source", "baseline")
    page.get_by_label("Search").press_sequentially("smollm2 360", delay=170)
    expect(page.locator(NAMES)).to_have_text(["SmolLM2-360M"])
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download CSV").click()

    page.reload()

    expect(page.locator(NAMES)).to_have_text(["SmolLM2-360M"])
    expect(page.get_by_label("Search")).to_have_value("smollm2 360")
    rows = csv.DictReader(saved.value.path().read_text().splitlines())
    assert [row["model"] for row in rows] == ["HuggingFaceTB/SmolLM2-360M"]


def test_a_deep_link_leads_to_marked_answers_and_back(real, page):
    page.goto(f"{real}/?pack=poverty&page=topic&topic=pension&models=SmolLM2-360M-Instruct")
    expect(page.locator("h1")).to_have_text("Topic: pension")
    expect(page.locator("mark").first).to_be_visible()

    page.locator(".links").get_by_role("link", name="SmolLM2-360M-Instruct").click()
    expect(page.locator("h1")).to_have_text("What SmolLM2-360M-Instruct said")
    expect(page.locator("blockquote:not(:has(mark))")).to_have_count(0)
    page.go_back()

    expect(page.locator("h1")).to_have_text("Topic: pension")


def test_markup_stays_text_and_a_broken_entry_is_named(own_world, page):
    (own_world.entries / "canned" / "entry.json").write_text(f'{{"{IMAGE}": 1}}')
    query = {"model": "markup", "other": "wide", "topic": TOPIC, "models": "markup,wide"}
    with served("leaderboard", *own_world.sources.arguments()) as address:
        page.goto(address)
        expect(page.locator("summary").first).to_have_text("Left out: canned")
        choose(page, "category", MARKDOWN)
        expect(page.locator(NAMES)).to_have_text([NAME])
        for name in [*PAGES][1:]:
            go(page, page=name, **query)

            expect(page.locator("figure svg:visible")).to_have_count(CHARTS.get(name, 0))
            assert IMAGE in page.locator("body").text_content()
            assert page.locator("img, [onerror], a[href^='x'], .katex").count() == 0


def test_another_site_s_page_is_refused_without_a_lookup(real):
    """The host refuses and logs any lookup, and its log is checked when it stops."""
    handshake = (
        "GET /_stcore/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nOrigin: http://other.invalid\r\n"
        "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(real).port)) as connection:
        connection.sendall(handshake.encode())

        assert b" 403 " in connection.recv(100)


def test_a_busy_port_is_named(world, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("leaderboard", *world.sources.arguments(), "--port", taken.getsockname()[1])

    assert result.exit_code == 1
    assert "Choose a free --port" in result.stderr


def test_the_host_s_requirements_are_pinned_to_the_tested_versions():
    tested = (hosted.ROOT / "constraints.txt").read_text().splitlines()
    versions = dict(line.split("==") for line in tested if "==" in line)

    for each in hosted.pinned():
        [pin] = each.specifier
        assert (pin.operator, pin.version) == ("==", versions.get(each.name, pin.version))
