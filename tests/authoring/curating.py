"""Driving the curation page, and saving its tables as a spreadsheet would."""

import shutil
from pathlib import Path

from harness.authoring import edits, history
from harness.authoring.sheets import read_sheets
from tests.browser import choose_option

_KEY_OF_BUTTON = r"b => b.closest('[class*=st-key-button-]')?.className.match(/st-key-\S+/)[0]"


class Curator:
    """One browser tab on the curation page."""

    def __init__(self, browser, address, pack, width=1400, height=1000):
        self.page, self.pack = browser.new_page(viewport={"width": width, "height": height}), pack
        self.page.set_default_timeout(180_000)
        self.page.goto(address)
        self.sees("Keywords of like meaning")
        self.settle()

    def sees(self, text):
        found = self.page.get_by_text(text).first
        found.wait_for()
        # Until the page is whole, its buttons are those of the last click, which count no more.
        self.page.wait_for_selector("[data-test-script-state=notRunning]")
        return found

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_role("textbox", name=label, exact=True)

    def tick(self, search, count):
        self.type("Search", search)
        self.click(f"Tick all {count}")

    def settle(self):
        self.page.wait_for_timeout(400)
        self.page.wait_for_selector("[data-test-script-state=notRunning]")

    def click(self, name, role="button"):
        button = self.page.get_by_role(role, name=name, exact=True)
        key = button.evaluate(_KEY_OF_BUTTON)
        button.click()
        if key:  # It gets a new key once the server has dealt with the click.
            self.page.wait_for_selector(f".{key}", state="detached")
        self.settle()

    def open(self, view):
        self.page.get_by_text(view, exact=True).first.click()
        self.settle()

    def type(self, label, text):
        self.field(label).fill(text)
        self.page.keyboard.press("Tab")
        self.settle()

    def choose(self, label, option):
        choose_option(self.page.get_by_role("combobox", name=label).first, option)
        self.page.keyboard.press("Tab")
        self.settle()

    def under(self, topic):
        rows = read_sheets(self.pack).references
        return {keyword for keyword, row in rows.items() if row["topic"] == topic}


def undo_last(pack):
    return history.undo(pack, history.last_step(pack))


def tables(pack):
    return {path.name: path.read_bytes() for path in pack.folder.glob("*.csv")}


def rewrite(pack, name, old, new):
    path = pack.folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def make_libreoffice_sample(pack):
    """Turns the tiny pack's tables into those that LibreOffice 7.4 opened and saved unchanged."""
    rewrite(
        pack, "references.csv", "keyword,topic", 'Checked by Ana, up to "nuclear"\nKeyword,Topic'
    )
    (pack.folder / "validation.csv").write_text(
        "text,keywords,labeller,kind,sample\n"
        '"- Build reactors.\n\n- Tax  ""carbon""; plant trees. ",,,chat,3\n'
        "=Pray für rain,,,base,0\n"
    )
    edits.add_topic(pack, "=cmd()", "@home, “quoted”", ["-5% tariffs", "fusión", "true", "2050"])
    edits.label_answer(pack, "=Pray für rain", {}, "me")


def save_from_libreoffice(pack, delimiter, name="*.csv"):
    for path in (Path(__file__).with_name("libreoffice") / delimiter).glob(name):
        shutil.copyfile(path, pack.folder / path.name)
