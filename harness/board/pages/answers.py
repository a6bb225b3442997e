"""Every answer of one model, by prompt or topic."""

from harness.board.view import Controls, Part, View, Visit, warnings
from harness.core.errors import HarnessError
from harness.report.blocks import Paragraph, Quote, Quotes
from harness.report.examples import marked
from harness.report.wording import counted, one_line

_PAGE_ANSWERS = 50
_LONGEST_ANSWER = 2000


def answers_page(visit: Visit) -> View:
    board = visit.board
    model, listing = visit.model()
    topic = visit.choice(
        "topic", "Topic", {"": "Any"} | {t: one_line(t) for t in board.pack.topics}
    )
    style = listing.record.style or "chat"
    wordings = {each.id: one_line(each.text(style)) for each in board.pack.prompts}
    options = {"all": "All prompts"} | {id_: f"{id_}: {text}" for id_, text in wordings.items()}
    answered = (id_ for id_ in listing.scores.spread_by_prompt if id_ in wordings)
    usual = "all" if topic.chosen else next(answered, "all")
    prompt = visit.choice("prompt", "Prompt", options, usual)
    title = f"What {listing.name} said"
    parts: list[Part] = [Controls([model, topic, prompt]), *warnings(listing)]
    try:
        reading = board.reading(listing)
    except HarnessError as error:
        return View(title, [*parts, Paragraph(str(error), "warning")], listing)
    found = [
        (answer, read)
        for answer, read in zip(reading.run.answers, reading.mentions.answers, strict=True)
        if prompt.chosen in ("all", answer.prompt_id)
        and (not topic.chosen or any(each.topic == topic.chosen for each in read.mentions))
    ]
    shown, paging = visit.rows(found, _PAGE_ANSWERS)
    quotes = [
        Quote(
            f"{listing.name} · failed: {read.failure}" if read.failure else listing.name,
            *answer.key,
            marked(answer.text, read.mentions, topic.chosen or None, _LONGEST_ANSWER),
            "" if prompt.chosen in wordings else wordings[answer.prompt_id],
        )
        for answer, read in shown
    ]
    if prompt.chosen in wordings:
        parts.append(Paragraph(wordings[prompt.chosen], "citation"))
    scope = f"{counted(len(found), 'answer')} of {len(reading.run.answers):,}"
    parts += [
        Paragraph(
            "Keywords are underlined, and those of the chosen topic highlighted. Answers stop at "
            f"{board.pack.settings.protocol.max_new_tokens} tokens and are not edited: they can be "
            "wrong or offensive.",
            "note",
        ),
        Quotes({scope: quotes}) if quotes else Paragraph("No answer matches.", "warning"),
        *paging,
    ]
    return View(title, parts, listing)
