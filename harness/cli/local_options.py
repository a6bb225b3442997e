"""Options for how a checkpoint is asked, and for the hardware that runs it."""

import click

from harness.cli import options

style = click.option(
    "--style", type=options.STYLES, help="How the model is asked.  [default: detected]"
)
hardware = options.together(
    click.option("--device", help="cuda, cuda:N, mps or cpu.  [default: the best here]"),
    click.option(
        "--dtype",
        type=click.Choice(["float32", "bfloat16", "float16"]),
        help="[default: the checkpoint's own on a GPU, float32 on a CPU]",
    ),
    click.option(
        "--batch-size", type=options.POSITIVE, help="Answers at once.  [default: what fits]"
    ),
    click.option(
        "--trust-remote-code", is_flag=True, help="Run the code that comes with the model."
    ),
)
of_baseline = options.together(
    click.option("--baseline-revision", help="As --revision, for the baseline model."),
    click.option("--baseline-style", type=options.STYLES, help="As --style, for it."),
)
