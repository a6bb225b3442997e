"""The app in real Chromium."""

import csv
import re
import shutil
import socket
import sys
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from harness.board.site import PAGES
from harness.core.locations import shipped
from harness.packs.pack import shipped_packs
from tests.board import hosted
from tests.board.world import (
    IMAGE,
    MARKDOWN,
    NAME,
    RATES,
    RUN_DAMAGE,
    TOPIC,
    WIDE,
    World,
    add_second_pack,
)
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


@pytest.fixture(scope="module")
def made_up_tab(world, tmp_path_factory, browser):
    """The world with a second pack, damaged folders, and entries that need a caution."""
    more = World(shutil.copytree(world.root, tmp_path_factory.mktemp("app") / "world"))
    for pack in (more, add_second_pack(more)):
        pack.enter("claimed", "org/claimed", dict.fromkeys(RATES, 0.14), 1.0, proof=None)
    more.enter("parent", "org/parent", {}, 0.8, dtype="float32")
    more.enter("tuned", "org/tuned", {}, 0.7, {"base": "org/parent"}, dtype="bfloat16", empty=2)
    more.enter("plain", "org/plain", {}, 0.7)
    more.enter("broken", "org/damaged", {}, 0.9)
    (more.entries / "broken" / "entry.json").write_text(f'{{"{IMAGE}": 1}}')
    for name, damage in RUN_DAMAGE.items():
        more.run(name, f"org/damaged-{name}", 0.9, changes=WIDE)
        damage(more.root / "runs" / "a" / name)
    with served("leaderboard", *more.sources.arguments()) as address, phone(browser) as page:
        page.goto(address)
        yield page


@pytest.fixture
def made_up(made_up_tab):
    """Tests share a tab, as loading Streamlit takes seconds. Each starts on the method's page."""
    if "page=method" not in made_up_tab.url:
        go(made_up_tab, page="method")
    return made_up_tab


@pytest.fixture
def page(browser):
    with phone(browser) as page:
        yield page


@contextmanager
def phone(browser):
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
        # A few of the base models' answers are empty, and nothing else is wrong with any run.
        complaints = page.locator("[data-testid=stException], .warning").all_inner_texts()
        assert [each for each in complaints if "failed answer" not in each] == []
        assert "SmolLM2" in page.inner_text("body")
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") == 390
        if name == "compare":
            second = page.locator(".columns-3 th:last-child").first.bounding_box()
            assert second["x"] + second["width"] <= 390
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


def test_markup_stays_text(made_up):
    query = {"pack": "tiny", "model": "markup", "other": "wide", "topic": TOPIC}
    go(made_up, pack="tiny")
    choose(made_up, "category", MARKDOWN)
    expect(made_up.locator(NAMES)).to_have_text([NAME])
    for name in [*PAGES][1:]:
        go(made_up, page=name, models="markup,wide", **query)

        expect(made_up.locator("figure svg:visible")).to_have_count(CHARTS.get(name, 0))
        assert IMAGE in made_up.locator("body").text_content()
        assert made_up.locator("img, [onerror], a[href^='x'], .katex").count() == 0


def test_the_first_page_ranks_what_has_every_pack_and_names_what_is_damaged(made_up):
    go(made_up)
    rows = made_up.locator("[data-model]")

    expect(made_up.locator("h1")).to_have_text("How many ideas does each model keep?")
    expect(rows.first).to_contain_text(re.compile(r"^1\s*wide-70B\s+run by the maintainers"))
    expect(rows.nth(3)).to_contain_text(re.compile(r"^4\s*narrow\s+reproduced"))
    expect(rows.nth(4)).to_contain_text(re.compile(r"would be 1\s*claimed \(self-reported\)"))
    expect(rows.filter(has_text="checkpoint (private)")).to_contain_text("It lacks second.")
    expect(made_up.locator(".tiles strong a")).to_have_text(["wide-70B", "narrow"])
    left_out = made_up.locator("details").first.locator("td:first-child").all_text_contents()
    assert {text.split()[0] for text in left_out} == {"broken", *RUN_DAMAGE}
    expect(rows.filter(has_text="damaged")).to_have_count(0)

    made_up.get_by_role("link", name="Tiny", exact=True).click()

    expect(made_up.locator(".tiles div").nth(1)).to_contain_text(re.compile("Least varied.*canned"))


def test_a_private_run_is_marked_everywhere_and_is_set_against_its_own_base(made_up):
    name = "checkpoint (private)"
    go(made_up, pack="tiny", page="model", model="paired")
    made_up.get_by_role("link", name="Compare with its baseline, alpha-1B").click()

    expect(made_up.locator("h1")).to_have_text(f"{name} against alpha-1B")
    expect(made_up.locator(".tiles")).to_contain_text(
        re.compile(r"Retention, against alpha-1B\s*75%")
    )
    expect(
        made_up.get_by_role("cell", name="Retention, against the pack's baselines")
    ).to_be_visible()
    for other in ("report", "answers"):
        go(made_up, pack="tiny", page=other, model="paired")
        assert name in made_up.inner_text("h1")
    go(made_up, pack="tiny", page="compare", model="wide")
    expect(made_up.get_by_text("No base of wide-70B is listed.")).to_be_visible()
    go(made_up, pack="tiny", source="private")
    expect(made_up.locator(NAMES).first).to_contain_text("(private)")


def test_the_map_keeps_its_figures_and_marks_with_many_models(made_up):
    go(made_up, pack="tiny", page="topics")
    heads, cells = (
        made_up.locator(".heat thead th"),
        made_up.locator(".heat tbody tr:first-child td"),
    )

    expect(heads.filter(has_text="checkpoint (private)")).to_have_count(1)
    expect(heads.filter(has_text="tuned")).to_contain_text("2 failed")
    assert heads.count() > 10
    assert all(text.endswith("%") for text in cells.all_inner_texts())


def test_failed_answers_and_mixed_precisions_are_marked_beside_the_figures(made_up):
    go(made_up, pack="tiny", q="tuned")
    expect(made_up.locator("[data-model] .tag")).to_have_text(["reproduced", "2 failed"])

    for name in ("model", "compare", "report", "answers"):
        go(made_up, pack="tiny", page=name, model="tuned")

        warnings = " ".join(made_up.locator(".warning").all_inner_texts())
        assert re.search("2 failed answers|Left out 2 of 200 answers", warnings)
        if name in ("model", "compare"):
            assert "sampled in bfloat16 and its baseline in float32" in warnings
        if name == "model":
            titles = made_up.locator("table").first.locator("th").all_inner_texts()
            assert titles == ["", "Against the baselines", "Against its own base, parent"]


def test_a_change_of_tab_or_pack_keeps_the_model(made_up):
    go(made_up, pack="tiny", page="model", model="narrow")

    for link, title in {
        "Topics": "Which topics does each model drop?",
        "Answers": "What narrow said",
    }.items():
        made_up.get_by_role("link", name=link, exact=True).click()
        expect(made_up.locator("h1")).to_have_text(title)
    made_up.get_by_role("link", name="Second", exact=True).click()

    expect(made_up.locator(".packs [aria-current]")).to_have_text("Second")
    expect(made_up.locator("h1")).to_have_text("What narrow said")


def test_a_search_is_one_step_back_and_an_empty_result_keeps_its_header(made_up):
    go(made_up, pack="tiny")
    for typed in ("n", "na", "nab"):
        made_up.get_by_label("Search").press(typed[-1])
        expect(made_up).to_have_url(re.compile(f"q={typed}$"))
    expect(made_up.get_by_text("No model matches.")).to_be_visible()
    with made_up.expect_download() as saved:
        made_up.get_by_role("button", name="Download CSV").click()

    made_up.go_back()

    expect(made_up).to_have_url(re.compile("pack=tiny$"))
    expect(made_up.get_by_label("Search")).to_have_value("")
    [header] = saved.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert header.startswith("pack,rank,")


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
