"""The evidence behind a model's card: the charts and answers of its run's own report."""

from harness.board.view import Controls, Part, View, Visit, flattened, warnings
from harness.core.errors import HarnessError
from harness.report import run_page, sections, tables
from harness.report.blocks import Link, Links, Paragraph, Quotes, Section
from harness.report.examples import quotes

_QUOTES = 4


def report_page(visit: Visit) -> View:
    choice, listing = visit.model()
    title = f"Report on {listing.name}"
    card = Link("Its card", visit.href("model", model=listing.id))
    parts: list[Part] = [Controls([choice]), Links("", [card]), *warnings(listing)]
    try:
        scored = visit.board.scored(listing)
    except HarnessError as error:
        return View(title, [*parts, Paragraph(str(error), "warning")], listing)
    reading = scored.reading
    if listing.shifts:
        evidence = run_page.evidence_sections(scored)
    else:
        drawn = quotes({listing.name: reading}, reading.prompt_ids, _QUOTES)
        evidence = [Section("Answers", [Quotes({"Drawn at random": drawn})])]
    health = {
        each.name: (each.scores.on_topic, each.scores.health)
        for each in (listing, *visit.board.baselines)
    }
    provenance = Section("Provenance", [tables.provenance(reading.run, listing.scores)])
    parts += flattened(*evidence, sections.health_of(health), provenance)
    return View(title, parts, listing)
