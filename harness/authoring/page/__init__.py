"""The curation page: Streamlit layout over the edits."""

from collections.abc import Sequence
from pathlib import Path

from harness.authoring.geometry import require_umap
from harness.authoring.history import lost_changes
from harness.authoring.tables import check_tables
from harness.core.errors import HarnessError
from harness.core.serving import serve
from harness.packs.pack import Pack, load_pack
from harness.packs.taxonomy import TOPICS_FILE
from harness.runs.run import load_record


def serve_curation(pack: str | Path | Pack, runs: Sequence[Path] = (), *, port: int) -> None:
    """Only on this machine's own address, as whoever opens the page can change the pack."""
    pack = load_pack(pack)
    pack.require_editable()
    if not (pack.folder / TOPICS_FILE).exists():
        raise HarnessError(str(pack.lacks()))
    # Lost changes may be the cause of a mistake in the tables, and the page can restore them.
    if not lost_changes(pack):
        check_tables(pack)
    require_umap()
    for run in runs:
        load_record(run)
    arguments = [str(folder) for folder in (pack.folder, *runs)]
    serve(Path(__file__).with_name("app.py"), arguments, port=port)
