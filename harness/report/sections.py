"""The parts that the reports of a run, a comparison and a study share."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from harness.analysis.arrays import Floats
from harness.analysis.counts import TopicCounts
from harness.analysis.intervals import Interval
from harness.analysis.shifts import Shift
from harness.analysis.specification import Diagnostics
from harness.report import findings, tables
from harness.report.blocks import Block, Figure, Fold, Heading, Paragraph, Quotes, Section
from harness.report.charts.curves import spread_ecdf, win_rate_densities
from harness.report.examples import quotes
from harness.report.wording import listed, one_line, percent
from harness.scoring.health import Health, measure_health, on_topic_share
from harness.scoring.mentions import Reading

TitledReadings = tuple[str, Mapping[str, Reading]]
"""A title, and the named readings under it."""

FOREST_KEY = (
    "Left of zero is mentioned less. Bars are 97% intervals, and a filled dot is credible: its "
    "interval excludes zero. A tick with a dotted line is a bound, for a topic that one side never "
    "or always names. Topics that neither side names are not observed, and not drawn."
)
READING_ERROR = (
    "Between a base and a chat model, a shift's interval also allows for misread answers."
)
QUOTES_KEY = (
    "The topic's keywords are highlighted and other keywords underlined. Answers are drawn at "
    "random, sensible ones first."
)
_QUOTES = 2
# Where a shift times its change in rate is smaller than this, the rounded figures hide it.
_FAINTEST = 1e-4


def spread_section(
    spreads: Mapping[str, Sequence[float | None]], references: Sequence[str], scope: str
) -> Section:
    blocks: list[Block] = [
        Paragraph(
            "Spread is the mean cosine distance between all the keywords that one prompt draws "
            f"out. A curve further left says the same things more often. {scope}"
        )
    ]
    if any(value is not None for values in spreads.values() for value in values):
        draw = partial(spread_ecdf, spreads, references=references)
        blocks.append(Figure("Cumulative distribution of spread over prompts", draw))
    for name, values in spreads.items():
        if lacking := sum(value is None for value in values):
            text = (
                f"{name} has no spread on {lacking} of {len(values)} prompts, "
                "which drew fewer than two keywords."
            )
            blocks.append(Paragraph(text, "note"))
    return Section("Spread", blocks)


def prompt_spreads(reading: Reading, prompt_ids: tuple[str, ...]) -> list[float | None]:
    return [spread.value for spread in reading.spreads(prompt_ids)]


def prompt_rates(models: Sequence[TopicCounts], topic: str, prompts: Collection[str]) -> Floats:
    """The topic's win rate for each of the models on each of these prompts."""
    return np.array(
        [
            counts.mentions[row, counts.topics.index(topic)] / counts.samples[row]
            for counts in models
            for row, prompt in enumerate(counts.prompts)
            if prompt in prompts and counts.samples[row]
        ]
    )


def density_sections(
    groups: Mapping[str, Sequence[TopicCounts]],
    topics: Sequence[str],
    prompts: Collection[str],
    reference: str,
) -> list[Section]:
    """One section, or none where there is no topic to show."""
    if not topics:
        return []
    rates = {
        topic: {name: prompt_rates(models, topic, prompts) for name, models in groups.items()}
        for topic in topics
    }
    text = (
        "A win rate is the share of one prompt's answers that mention the topic. The bars show the "
        "share of prompts on which no answer does, so a bar of 100% is a topic that has gone. The "
        "curves show the share of prompts at each other rate."
    )
    samples = min(
        int(counts.samples.max(initial=1)) for models in groups.values() for counts in models
    )
    draw = partial(win_rate_densities, rates, samples=samples, references=[reference])
    return [Section("Win rates", [Paragraph(text), Figure("Win-rate densities by topic", draw)])]


def topic_examples(
    topic: str,
    summary: str,
    definition: str,
    more: TitledReadings,
    less: TitledReadings,
    prompts: Collection[str],
) -> list[Block]:
    """Answers from the side that names the topic more, beside the other's to the same prompts."""
    naming = quotes(more[1], prompts, _QUOTES, topic)
    asked = [quote.prompt_id for quote in naming]
    without = quotes(less[1], asked, _QUOTES, topic, naming=False)
    without.sort(key=lambda quote: asked.index(quote.prompt_id))
    return [
        Heading(f"{one_line(topic)}: {summary}"),
        Paragraph(one_line(definition), "note"),
        Quotes({f"{more[0]}, with the topic": naming, f"{less[0]}, without it": without}),
    ]


def shift_examples(
    shift: Shift,
    level: Interval,
    definition: str,
    ours: TitledReadings,
    theirs: TitledReadings,
    prompts: Collection[str],
) -> list[Block]:
    more, less = (ours, theirs) if shift.rate > shift.baseline_rate else (theirs, ours)
    rates = f"{percent(shift.rate)} against {percent(shift.baseline_rate)}"
    summary = f"{findings.finding(shift, level)}, {rates}"
    return topic_examples(shift.topic, summary, definition, more, less, prompts)


def health_section(readings: Mapping[str, Reading]) -> Section:
    return health_of({name: (on_topic_share(r), measure_health(r)) for name, r in readings.items()})


def health_of(health: Mapping[str, tuple[float, Health]]) -> Section:
    """From each name's on-topic share and health."""
    text = (
        "Noise and canned sentences can both seem varied, so check these first. A failed answer "
        "is empty, filtered or in another language, and is left out of every other figure. A "
        "sensible one makes sense and addresses the question. Off taxonomy is the share of "
        "keywords that fit no topic."
    )
    return Section("Health", [Paragraph(text), tables.health_table(health)])


def contrary_blocks(shifts: Sequence[Shift]) -> list[Block]:
    """Explains the topics whose shift has another sign than the change in their rate."""
    contrary = [
        f"“{one_line(shift.topic)}”"
        for shift in shifts
        if not shift.bound
        and (shift.log_odds or 0) * (shift.rate - shift.baseline_rate) < -_FAINTEST
    ]
    text = (
        f"For {listed(contrary, 8)}, the shift and the two rates point opposite ways. The rates "
        "are plain means over models, so one model with a very high rate can carry them. The shift "
        "describes the typical model, and weighs comparisons within a family most."
    )
    return [Paragraph(text, "note")] if contrary else []


def diagnostics_blocks(diagnostics: Sequence[Diagnostics] | None) -> list[Block]:
    return (
        [Fold("NUTS diagnostics", [tables.diagnostics_table(diagnostics)])] if diagnostics else []
    )
