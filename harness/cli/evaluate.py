"""`harness eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import local_options, options, remote_options, serve_options
from harness.cli.gate import enforce, gate_options, take_requirements
from harness.cli.output import print_draft, print_json, print_overall, print_scored, progress_bars
from harness.cli.ray_options import placed, ray_options
from harness.core.errors import printable

if TYPE_CHECKING:
    from harness.jobs.evaluate import DryRun

model_options = options.together(
    click.option(
        "--model", default="", help="A hub id, a folder, a PEFT adapter or a name on a server."
    ),
    click.option("--revision", help="A branch, tag or commit on the hub."),
)
sampling_options = options.together(
    local_options.style,
    options.draws,
    click.option("--system-prompt", help="Try a system prompt. The run is unranked."),
    click.option("--temperature", type=float, help="Try another temperature. The run is unranked."),
    click.option("--top-p", type=float, help="Try another top-p. The run is unranked."),
    local_options.hardware,
)


@click.command("eval")
@model_options
@click.option(
    "--pack",
    default="climate",
    show_default=True,
    help="A pack's name, its folder, or `all` for every shipped pack.",
)
@options.baseline
@options.base
@sampling_options
@click.option("--cot", is_flag=True, help="Have the model brainstorm for two turns first.")
@remote_options.endpoint
@serve_options.serve
@remote_options.baseline_endpoint
@remote_options.instrument
@gate_options
@options.inference
@options.out
@click.option("--dry-run", is_flag=True, help="Show the prompts, settings and size, and stop.")
@options.as_json
@ray_options
def evaluate(
    pack: str, baseline: str | None, out: Path | None, dry_run: bool, as_json: bool, **given: Any
) -> None:
    """Sample a model, score its answers and write a report.

    The same command again resumes where it stopped.
    """
    from harness.collecting.models import Model
    from harness.collecting.plan import Choices
    from harness.jobs import evaluate as job
    from harness.packs.pack import ALL_PACKS, shipped_packs
    from harness.scoring.draft import is_draft
    from harness.studies.gate import gate
    from harness.studies.overall import overall_gate

    model, choices = options.gathered(Model, given), options.gathered(Choices, given)
    reference = remote_options.take_baseline(given, baseline, model)
    instrument, required = remote_options.take_instrument(given), take_requirements(given)
    every = pack == ALL_PACKS
    packs = [instrument.applied_to(name) for name in (shipped_packs() if every else [pack])]
    topics = [topic for each in packs for topic in each.topics]
    required.check(topics, has_reference=reference is not None)
    if dry_run:
        parts = job.for_each_pack(packs, reference, out) if every else [(packs[0], reference, out)]
        with placed(given):
            plans = [
                job.dry_run(model, pack=each, baseline=against, choices=choices, out=folder)
                for each, against, folder in parts
            ]
        if as_json:
            dumped = [plan.model_dump(mode="json") for plan in plans]
            print_json(dumped if every else dumped[0], indent=2)
        else:
            click.echo(printable("\n\n".join(map(described_plan, plans))))
        return
    if is_draft(packs[0], comparing=reference is not None):
        with placed(given), serve_options.server_log(), progress_bars() as progress:
            draft = job.sample_draft(
                model, pack=packs[0], choices=choices, out=out, progress=progress
            )
        print_draft(draft, as_json)
        return
    how: dict[str, Any] = {name: given[name] for name in ("base", "inference")}
    how |= {"baseline": reference, "choices": choices, "out": out}
    if every:
        with placed(given), serve_options.server_log(), progress_bars() as progress:
            result = job.evaluate_all(model, packs=packs, progress=progress, **how)
        print_overall(result, as_json)
        enforce({result.overall.model: overall_gate(result, required)} if required else {})
        return
    with placed(given), serve_options.server_log(), progress_bars() as progress:
        scored = job.evaluate(model, pack=packs[0], progress=progress, **how)
    print_scored(scored, as_json)
    enforce({scored.scores.model: gate(scored, **dict(required))} if required else {})


def described_plan(planned: "DryRun") -> str:
    setup = planned.setup
    facts = setup.model_dump(exclude={"prompt_ids", "samples", "sampling"}, exclude_none=True)
    facts["style"] = f"{setup.style}: {planned.style_reason}"
    facts["sampling"] = ", ".join(f"{name} {value}" for name, value in setup.sampling or ())
    facts["size"] = (
        f"{len(planned.prompts)} prompts x {setup.samples} samples = {planned.answers:,} answers"
    )
    facts["to sample"] = f"{planned.missing:,} answers, up to {planned.most_tokens:,} new tokens"
    facts |= planned.estimate | {"folder": planned.folder}
    if isinstance(planned.baseline, Path):
        facts["baseline"] = f"reused from {planned.baseline}"
    for role, work in planned.instrument.items():
        dollars = f"up to ${work['most_dollars']}" if "most_dollars" in work else "no known price"
        facts[role] = (
            f"{work['model']} at {work['endpoint']}: about {work['requests']:,} requests, "
            f"{work['prompt_tokens']:,} prompt tokens, {dollars}"
        )
    lines = [f"{name.replace('_', ' '):20}{value}" for name, value in facts.items()]
    prompt_id, text = next(iter(planned.prompts.items()))
    lines += ["", f"The model is given exactly this for {prompt_id} (--json has all):", "", text]
    if planned.baseline and not isinstance(planned.baseline, Path):
        lines += ["", "The baseline would be sampled too:", "", described_plan(planned.baseline)]
    return "\n".join(lines)
