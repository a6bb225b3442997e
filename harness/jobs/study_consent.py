"""What a suite may not do on its own say: it can come from anyone."""

from pathlib import Path

from harness.errors import HarnessError
from harness.jobs.suite import ModelRow, Suite
from harness.packs.pack import Pack, load_pack, shipped_packs
from harness.runs.records import Record


class Consent(Record):
    """What the user allows a suite."""

    trust_remote_code: bool = False
    """Run the code of the models whose rows ask for it."""
    send_keys: tuple[str, ...] = ()
    """Each is VARIABLE=URL: the key in that environment variable may go to that endpoint."""


NOTHING = Consent()


def check_consent(suite: Suite, path: Path, consent: Consent) -> None:
    rows = [row for row in suite.models if isinstance(row, ModelRow)]
    if not consent.trust_remote_code and (asking := [r.model for r in rows if r.trust_remote_code]):
        raise HarnessError(
            f"{path} asks to run the code that comes with {', '.join(asking)}. "
            "If you trust that code, pass --trust-remote-code."
        )


def suite_pack(suite: Suite, path: Path, chosen: str | Path | Pack | None) -> Pack:
    """A pack's instrument can name a model or an endpoint, so the user names any but ours."""
    if chosen is None and suite.pack not in shipped_packs():
        raise HarnessError(
            f"{path} names the pack {suite.pack!r}, which is none of {', '.join(shipped_packs())}. "
            "Pass its folder with --pack."
        )
    return load_pack(chosen or suite.pack)
