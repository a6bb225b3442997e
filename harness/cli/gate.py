"""The release gate's options and exit status."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import gathered, together
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.studies.gate import Gate, Requirements

GATE_FAILED = 3

gate_options = together(
    click.option(
        "--fail-under",
        type=float,
        metavar="SHARE",
        help=f"Exit with status {GATE_FAILED} if under this share of the reference's variety or "
        "spread is left, such as 0.95, or if far fewer answers are sensible or on topic.",
    ),
    click.option(
        "--max-lost", type=int, metavar="N", help="Likewise if more than N topics are suppressed."
    ),
    click.option(
        "--keep",
        metavar="TOPIC",
        multiple=True,
        help="Likewise if this topic is suppressed. Repeatable.",
    ),
)


def take_requirements(given: dict[str, Any]) -> "Requirements":
    """Removes its options from `given`."""
    from harness.studies.gate import Requirements

    return gathered(Requirements, {name: given.pop(name) for name in Requirements.model_fields})


def enforce(gates: Mapping[str, "Gate"]) -> None:
    """Say how each named run fared, on standard error, and exit if one failed."""
    from harness.studies.views.comparison import gate_sentence

    for name, gate in gates.items():
        click.echo(printable(gate_sentence(name, gate)), err=True)
    if not all(gate.passed for gate in gates.values()):
        click.get_current_context().exit(GATE_FAILED)
