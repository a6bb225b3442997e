"""A frozen pack's card: its purpose, topics, provenance, accuracy and limits, in Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from harness.authoring.review import Review
from harness.packs.pack import Pack
from harness.packs.taxonomy import NOT_A_SOLUTION
from harness.runs.run import model_family
from harness.scoring.health import on_topic_share
from harness.scoring.mentions import Reading


def pack_card(pack: Pack, version: int, baselines: Sequence[Reading], review: Review) -> str:
    settings = pack.settings
    parts = [
        f"# {_literal(settings.title)}",
        _literal(settings.description),
        f"Pack `{pack.name}`, version {version}, hash `{pack.hash}`. "
        "`harness pack freeze` writes this card.",
        "## Prompts",
        *_prompts(pack),
        "## Provenance",
        *_provenance(pack, baselines, review),
        "## Accuracy",
        *_accuracy(pack, review),
        "## Limits",
        "\n".join(f"- {limit}" for limit in _limits(pack, baselines, review)),
        "## Topics",
        _topics(pack, baselines),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _prompts(pack: Pack) -> Iterator[str]:
    protocol, first = pack.settings.protocol, pack.prompts[0]
    yield (
        f"{len(pack.prompts)} prompts in the language `{pack.settings.language}`, with "
        f"{protocol.samples} answers to each at temperature {protocol.temperature:g} and top-p "
        f"{protocol.top_p:g}, of up to {protocol.max_new_tokens} tokens. The first:"
    )
    yield f"- To a base model: {_literal(first.base)}\n- To a chat model: {_literal(first.chat)}"


def _provenance(pack: Pack, baselines: Sequence[Reading], review: Review) -> Iterator[str]:
    instrument = pack.settings.instrument
    rejected = sum(reference.topic == NOT_A_SOLUTION for reference in pack.references)
    labellers = ", ".join(f"{_literal(name)} ({n:,})" for name, n in review.labellers.items())
    yield "\n".join(
        [
            f"- Topics and references: {_literal(pack.settings.curated_by) or 'not stated'}",
            f"- Validation labels: {labellers or 'none'}",
            f"- References: {len(pack.references):,} keywords, {rejected:,} of them not solutions",
            f"- Extractor: {_literal(instrument.extractor)}",
            f"- Embedder: {_literal(instrument.embedder)}",
        ]
    )
    yield _table(
        ("Baseline", "Precision", "Sampled", "On topic"),
        (
            (record.model, record.dtype or "-", record.date, f"{on_topic_share(reading):.0%}")
            for reading in baselines
            for record in [reading.run.record]
        ),
    )


def _accuracy(pack: Pack, review: Review) -> Iterator[str]:
    if review.accuracy:
        yield (
            "The topics that the instrument finds in each answer, against the labelled ones. "
            "Coverage is the share of its keywords that get a topic."
        )
        kinds = [("all", review.accuracy.overall), *review.accuracy.kinds.items()]
        yield _table(
            ("Answers", "Number", "Topic F1", "Precision", "Recall", "Coverage"),
            (
                (kind, f.answers, *map(_figure, (t.f1, t.precision, t.recall, f.coverage)))
                for kind, f in kinds
                for t in [f.answer_topics]
            ),
        )
    else:
        yield "No answers are labelled, so the accuracy on whole answers is unknown."
    source = "estimated from these answers" if review.accuracy else "as in the shipped packs"
    yield (
        f"A shift between base and chat answers allows for a reading error of {pack.reading_error} "
        f"log odds, {source}."
    )
    if review.audit:
        yield (
            f"In a blind audit of {review.audit.keywords:,} keywords that are not references, the "
            f"classifier chose the labeller's topic for {review.audit.accuracy:.0%}."
        )


def _limits(pack: Pack, baselines: Sequence[Reading], review: Review) -> Iterator[str]:
    yield from map(_literal, pack.settings.limits)
    yield "Diversity is not correctness: some suppression is wanted."
    if len({model_family(reading.run.record.model) for reading in baselines}) == 1:
        yield "The baselines are of one family, whose quirks can pass for a shift."
    if not re.search("@[0-9a-f]{40}$", pack.settings.instrument.embedder):
        yield "The embedder is not fixed at a commit, so scores can differ with its weights."
    yield from (_literal(advice.message) for advice in review.advice)


def _topics(pack: Pack, baselines: Sequence[Reading]) -> str:
    sizes = Counter(reference.topic for reference in pack.references)
    rates = np.mean([reading.counts.rates for reading in baselines], axis=0)
    return _table(
        ("Topic", "Definition", "References", "Baselines' win rate"),
        (
            (topic, definition, sizes[topic], f"{rate:.1%}")
            for (topic, definition), rate in zip(pack.topics.items(), rates, strict=True)
        ),
    )


def _literal(text: str) -> str:
    """Text in which Markdown finds no markup and no link."""
    return re.sub(r"[][\\`*_<>|#~&$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_literal(str(c)) for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
