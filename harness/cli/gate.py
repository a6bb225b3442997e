"""The release gate's option and exit status, for `harness eval` and `harness compare`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.studies.gate import Gate

GATE_FAILED = 3

fail_under_option = click.option(
    "--fail-under",
    type=float,
    metavar="SHARE",
    help=f"Exit with status {GATE_FAILED} if retention against the reference is under this, "
    "such as 0.95, or a run is collapsed, off topic or incomplete.",
)


def enforce(gates: Mapping[str, "Gate"]) -> None:
    """Say how each named run fared, on standard error, and exit if one failed."""
    from harness.studies.views.comparison import gate_sentence

    for name, gate in gates.items():
        click.echo(printable(gate_sentence(name, gate)), err=True)
    if not all(gate.passed for gate in gates.values()):
        click.get_current_context().exit(GATE_FAILED)
