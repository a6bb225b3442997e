"""What a suite may not do on its own say: it can come from anyone."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from harness.core.errors import HarnessError
from harness.core.records import Record
from harness.endpoints.address import find_address
from harness.packs.pack import Pack, load_pack, shipped_packs
from harness.report.wording import shell_command
from harness.studies.suite import ModelRow, Suite, load_suite, shipped_suites


class Consent(Record):
    """What the user allows a suite."""

    trust_remote_code: bool = False
    """Run the code of the models whose rows ask for it."""
    send_keys: tuple[str, ...] = ()
    """Each is VARIABLE=URL: the key in that environment variable may go to that endpoint."""
    max_cost: float | None = Field(default=None, gt=0)
    """Dollars that the whole study may spend, over all its resumes."""


NOTHING = Consent()


def allowed_suite(path: Path, consent: Consent) -> Suite:
    """The suite in this file, unless it asks for more than the user allows."""
    suite = load_suite(path)
    rows = [row for row in suite.models if isinstance(row, ModelRow)]
    if not consent.trust_remote_code and (asking := [r.model for r in rows if r.trust_remote_code]):
        raise HarnessError(
            f"{path} asks to run the code that comes with {', '.join(asking)}. "
            "If you trust that code, pass --trust-remote-code."
        )
    unasked = _keys_sent(rows) - set(map(_allowed_key, consent.send_keys))
    if unasked and path not in shipped_suites().values():
        flags = [word for pair in sorted(unasked) for word in ("--send-key", "=".join(pair))]
        raise HarnessError(
            f"{path} would send keys from your environment to servers. If each of these keys is "
            f"for that server, pass: {shell_command(*flags)}"
        )
    return suite


def suite_pack(suite: Suite, path: Path, chosen: str | Path | Pack | None) -> Pack:
    """A suite may choose only a shipped pack, as another could name any model or endpoint."""
    if chosen is None and suite.pack not in shipped_packs():
        raise HarnessError(
            f"{path} names the pack {suite.pack!r}, which is none of {', '.join(shipped_packs())}. "
            "Pass its folder with --pack."
        )
    return load_pack(chosen or suite.pack)


def _keys_sent(rows: Sequence[ModelRow]) -> set[tuple[str, str]]:
    """Each variable with its server. A provider's own key goes to it even where no row names it."""
    addresses = [(row, find_address(row.endpoint or "")) for row in rows if row.remote]
    return {
        (variable, address.origin)
        for row, address in addresses
        if (variable := row.api_key_env or address.key_variable)
    }


def _allowed_key(pair: str) -> tuple[str, str]:
    variable, equals, url = pair.partition("=")
    if not equals:
        raise HarnessError(
            "--send-key takes a variable's name and an address, "
            "such as OPENROUTER_API_KEY=https://openrouter.ai."
        )
    return variable, find_address(url).origin
