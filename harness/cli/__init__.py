"""The `harness` command. Commands parse, call a job and print; heavy imports wait inside them."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from harness.cli.ask import ask
from harness.cli.compare import compare
from harness.cli.evaluate import evaluate
from harness.cli.interrupts import AFTER_CTRL_C, no_interrupt_lost
from harness.cli.leaderboard import leaderboard
from harness.cli.pack import pack
from harness.cli.spinning import spinning_only_alone
from harness.cli.study import study
from harness.cli.submit import submit
from harness.cli.sweep import sweep
from harness.cli.texts import label, prompts, score
from harness.cli.trace import trace
from harness.cli.verify import verify
from harness.core.errors import HarnessError, printable, system_message, was_interrupted

_INTERRUPTED = 130


class _Harness(click.Group):
    """Turns what a user can put right into a message and a non-zero status, in one place."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with no_interrupt_lost():
                return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            if was_interrupted(error):
                state = AFTER_CTRL_C.get(ctx.invoked_subcommand or "", "")
                click.echo(f"\nStopped. {state}", err=True)
                ctx.exit(_INTERRUPTED)
            if isinstance(error, HarnessError):
                raise click.ClickException(printable(str(error))) from error
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                raise click.ClickException(printable(system_message(error))) from error
            raise


@click.group(cls=_Harness, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="monoculture-harness")
def main() -> None:
    """Measure which ideas a language model stopped mentioning.

    Start with: harness eval --model HuggingFaceTB/SmolLM2-135M-Instruct --quick

    Or on your own question: harness ask "QUESTION" --model MODEL --baseline BASE_MODEL
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    _tune_process()


def _tune_process() -> None:
    """Settings for a process that is all ours, made before torch and NumPy read them."""
    # Huge pages spare torch a page fault for every 4 KB of logits.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    click.get_current_context().with_resource(spinning_only_alone())
    # Modules and answers last to the end, so full collections and the one at exit find little.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)


for command in (
    ask,
    evaluate,
    score,
    compare,
    sweep,
    trace,
    study,
    prompts,
    label,
    submit,
    verify,
    leaderboard,
    pack,
):
    main.add_command(command)
