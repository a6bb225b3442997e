"""The pack that a job on stored runs uses when the user names none."""

from pathlib import Path

from harness.core.errors import HarnessError
from harness.packs.pack import SETTINGS_FILE, Pack, load_pack, shipped_packs
from harness.runs.records import RunRecord


def pack_of(record: RunRecord) -> Pack:
    """A run records only its pack's name, which finds a shipped pack or a folder here."""
    if record.pack not in shipped_packs() and not Path(record.pack, SETTINGS_FILE).is_file():
        raise HarnessError(
            f"The run answers the pack {record.pack!r}, which is not a shipped one. "
            "Name that pack's folder with --pack."
        )
    return load_pack(record.pack)
