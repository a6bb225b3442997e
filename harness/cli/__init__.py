"""The `harness` command. Commands parse, call a job and print; heavy imports wait inside them."""

import io
import os
import sys
from typing import Any

import click

from harness.cli.compare import compare
from harness.cli.evaluate import evaluate
from harness.cli.leaderboard import leaderboard
from harness.cli.pack import pack
from harness.cli.study import study
from harness.cli.submit import submit
from harness.cli.texts import label, prompts, score
from harness.cli.verify import verify
from harness.errors import HarnessError, printable


class _Harness(click.Group):
    """Turns what a user can put right into a message and a non-zero status, in one place."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HarnessError as error:
            raise click.ClickException(printable(str(error))) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            message = f"{error.strerror or error}{where}. Put that right and run the command again."
            raise click.ClickException(printable(message)) from error
        except KeyboardInterrupt:
            click.echo("\nStopped. What had finished is kept; the same command resumes.", err=True)
            ctx.exit(130)


@click.group(cls=_Harness, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="monoculture-harness")
def main() -> None:
    """Measure which ideas a language model stopped mentioning.

    Start with: harness eval --model HuggingFaceTB/SmolLM2-135M-Instruct --quick
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Huge pages spare torch a page fault for every 4 KB of logits.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")


for command in (evaluate, score, compare, study, prompts, label, submit, verify, leaderboard, pack):
    main.add_command(command)
