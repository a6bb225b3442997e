"""Searching the text before a report lets it stand that a model never names an uncurated topic."""

from collections.abc import Iterator

from harness.instrument.stems import stems
from harness.report import findings
from harness.report.wording import listed, one_line
from harness.scoring.score import Scored


def unread_cautions(scored: Scored) -> Iterator[str]:
    """A topic's words can stand in a keyword of another topic, or in none that was read."""
    scores = scored.scores
    gone = [shift.topic for shift in findings.suppressed(scores.shifts) if not shift.rate]
    if not (gone and scored.pack.uncurated):
        return
    texts = [_spelt(answer.text, scored) for answer in scored.reading.run.answers]
    times = {}
    for topic in gone:
        own = (each.keyword for each in scored.pack.references if each.topic == topic)
        phrases = {_spelt(phrase, scored) for phrase in (topic, *own)}
        times[topic] = sum(any(phrase in text for phrase in phrases) for text in texts)
    if absent := [f"“{one_line(topic)}”" for topic in gone if not times[topic]]:
        yield f"It never mentions {listed(absent, 4)}, and a search of its answers agrees."
    if present := [f"“{one_line(topic)}” ({times[topic]:,})" for topic in gone if times[topic]]:
        yield f"Counted at 0%, but a search finds the words in answers: {listed(present, 4)}."


def _spelt(text: str, scored: Scored) -> str:
    return f" {' '.join(stems(text, scored.pack.settings.language))} "
