"""The static site, opened from its folder in real Chromium."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from harness.board.export import export_site
from tests.board.world import IMAGE, NAME, World

NAMES = "[data-model]:visible td:nth-child(2) a"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(world, tmp_path_factory):
    """It replaces an earlier export, which had a page that must not outlive it."""
    root = tmp_path_factory.mktemp("export")
    smaller = World(shutil.copytree(world.root, root / "world"))
    for folder in (
        smaller.entries / "canned",
        smaller.entries / "wide",
        root / "world/runs/a/quick",
    ):
        shutil.rmtree(folder)
    (root / "site").mkdir()
    (root / "site" / ".export.json").write_text('{"files": ["private.html", "../outside"]}')
    for name in ("site/private.html", "site/CNAME", "outside"):
        (root / name).write_text("")
    return export_site(smaller.catalogue(), root / "site").parent


def test_every_link_leads_to_a_file_and_nothing_holds_markup_or_a_path(site):
    pages = {path.name: path.read_text(encoding="utf-8") for path in site.glob("*.html")}
    linked = {name for page in pages.values() for name in re.findall(r'<a href="([^"]+)"', page)}

    assert linked == {*pages, "tiny-ranking.csv"}
    assert sum(name.startswith("tiny-topic-") for name in pages) == 8
    for text in (IMAGE, "/home/someone", str(site.parent)):
        assert not any(text in page for page in pages.values())
    assert f'"\'{NAME}"' in (site / "tiny-ranking.csv").read_text(encoding="utf-8")


def test_only_the_earlier_export_s_own_files_are_removed(site):
    assert not (site / "private.html").exists()
    assert (site / "CNAME").exists()
    assert (site.parent / "outside").exists()


def test_a_folder_of_other_files_is_refused(world, cli, tmp_path):
    (tmp_path / "index.html").write_text("mine")

    result = cli("leaderboard", *world.sources.arguments(), "--export", tmp_path)

    assert "Name a new or empty folder" in result.stderr
    assert (tmp_path / "index.html").read_text() == "mine"


def test_site_filters_sorts_restores_and_drills_down_with_no_server(site, browser):
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((site / "index.html").as_uri())

    page.get_by_label("Category").select_option("post-trained")
    page.get_by_label("Sort by").select_option("Most repetitive")
    page.reload()
    expect(page.locator(NAMES)).to_have_text(["narrow", "checkpoint (private)"])
    page.get_by_label("Category").select_option("All")
    page.get_by_label("Search").fill("IMG")
    page.locator(NAMES).click()
    page.get_by_role("link", name="Full report").click()

    expect(page.locator("h1")).to_have_text(f"Report on {NAME}")
    expect(page.locator("figure svg:visible")).to_have_count(3)
    expect(page.locator("mark").first).to_be_visible()
    assert page.locator("img, [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(url.startswith(site.as_uri()) for url in requests)
    page.close()


def test_the_csv_follows_the_filters_and_always_has_its_header(site, browser):
    def saved(search):
        page.get_by_label("Search").fill(search)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        return csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())

    with browser.new_page() as page:
        page.goto((site / "index.html").as_uri())
        some, none = saved("narrow"), saved("no such model")

    assert [row["id"] for row in some] == ["narrow"]
    assert (none.fieldnames, list(none)) == (some.fieldnames, [])
