"""The draft pack that `ask` leaves: its questions, the topics that were found, and a baseline."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from harness.authoring.cluster import propose
from harness.authoring.new import settings_text
from harness.authoring.sheets import Sheets
from harness.authoring.tables import table_text
from harness.core.files import Content, write_together
from harness.discovery.topics import Topic
from harness.packs.pack import BASELINES_FOLDER, SETTINGS_FILE
from harness.packs.settings import PackSettings
from harness.packs.taxonomy import NO_TOPIC, NOT_A_SOLUTION, REFERENCES_FILE, TOPICS_FILE
from harness.runs.run import Run, compressed_files, publishable, short_name


def write_draft(
    folder: Path,
    settings: PackSettings,
    topics: Sequence[Topic],
    said: Counter[str],
    echoes: Collection[str],
    baseline: Run,
) -> None:
    """A keyword that was `said` and has no topic is listed so, which keeps it from joining one."""
    references = {
        keyword: {
            "keyword": keyword,
            "topic": NOT_A_SOLUTION if keyword in echoes else NO_TOPIC,
            "mentions": str(mentions),
        }
        for keyword, mentions in said.items()
    }
    sheets = Sheets({}, references, [], [])
    for topic in topics:
        propose(sheets, topic)
    tables, public = sheets.tables(), publishable(baseline)
    own = f"{BASELINES_FOLDER}/{short_name(public.record.model)}"
    files: dict[str, Content] = {
        f"{own}/{name}": content for name, content in compressed_files(public).items()
    }
    for name in (TOPICS_FILE, REFERENCES_FILE):
        files[name] = table_text(folder / name, tables[name])
    # It comes last, as a folder that has it is taken to be whole.
    files[SETTINGS_FILE] = settings_text(**dict(settings))
    write_together(folder, files.items())
