"""The method, its limits, and how to submit."""

from harness.board import common
from harness.board.ranking import SOURCE_MEANINGS, WHICH_END, sizes_sentence
from harness.board.view import Part, View, Visit
from harness.report import sections, tables
from harness.report.blocks import Bullets, Command, Facts, Fold, Heading, Paragraph, Table
from harness.report.measures import MEASURES, VARIETY
from harness.report.verdict import NOT_CORRECTNESS
from harness.report.wording import counted, one_line
from harness.scoring.measures import SCORING_VERSION


def method_page(visit: Visit) -> View:
    board, pack = visit.board, visit.board.pack
    protocol = pack.settings.protocol
    prompts = [(each.id, one_line(each.chat), one_line(each.base)) for each in pack.prompts]
    topics = [(visit.topic_link(topic), one_line(text)) for topic, text in pack.topics.items()]
    steps = {
        "1. Ask": f"A model answers {counted(len(prompts), 'prompt')} {protocol.samples} times "
        f"each, at temperature {protocol.temperature:g} and top-p {protocol.top_p:g}, for up to "
        f"{protocol.max_new_tokens} tokens, with no other setting, and no system prompt but one "
        "that its own chat template adds.",
        "2. Read": "The pack's instrument finds the keywords that name a solution, and sorts them "
        f"into {counted(len(topics), 'topic')}. It is the same for every entry. "
        + one_line(pack.settings.curated_by),
        "3. Rank": f"{VARIETY.label} is {VARIETY.meaning}. The fewer ideas two answers to one "
        "prompt share, the larger the pool that they draw on. It is 1 for a model that always "
        f"gives the same list, however long. {WHICH_END} One model is surely above another only "
        "where their 97% intervals don't overlap.",
        "4. Compare": "A topic's shift is the log-odds ratio of the answers that mention it. Its "
        "interval allows for sampling, and for how models and families differ anyway. "
        + common.against_sentence(board),
    }
    limits = [
        f"{NOT_CORRECTNESS} A model that drops a bad idea is not the worse for it.",
        common.NOT_ENDORSEMENT,
        f"{sizes_sentence(board.listings)} Nothing here speaks for models of other sizes.",
        "Only a comparison with a model's own base separates post-training from size and "
        "training data.",
        *map(one_line, pack.settings.limits),
        "Keywords and topics are read by a model, which makes mistakes, and more of them on "
        f"rambling answers. {sections.READING_ERROR} Other intervals leave that error out.",
        "Noise and canned sentences can seem varied, so such runs are unranked or stand last.",
        "Variety depends on how fine a pack's topics are, so only variety kept compares across "
        "packs.",
        "About 3% of unshifted topics are called credible by chance.",
        "Anyone can recompute an entry's scores from its answers. Its size, licence and base are "
        "the submitter's word, and a replay checks only a sample of its answers.",
    ]
    parts: list[Part] = [
        Paragraph(
            "Post-training can narrow what a language model says. This board measures how much, by "
            "the method of Peter, Simperl and Devlin, “Narrowing the Horizon: Quantifying Topic "
            "Saliency Shifts in Generative Monoculture”."
        ),
        Facts(steps),
        Fold("Every measure", [Facts({each.label: each.definition for each in MEASURES})]),
        Fold(counted(len(prompts), "prompt"), [Table(("Id", "Chat", "Base"), prompts, 3)]),
        Fold(counted(len(topics), "topic"), [Table(("Topic", "Definition"), topics, 2)]),
        Heading("Who wrote the answers?", 2),
        Facts(SOURCE_MEANINGS),
        Heading("Limits", 2),
        Bullets(limits),
        Heading("Submit a model", 2),
        Paragraph("In a clone of the project, sample the model, make its entry and check it:"),
        Command(
            "pip install .\n"
            f"harness eval --model my-org/model --pack {pack.name} --out runs/mine\n"
            "harness submit runs/mine --billions 8 --licence MIT --base my-org/base\n"
            "harness verify"
        ),
        Paragraph(
            "Then open a pull request with the new folder under submissions/. To see a run beside "
            "these first, without publishing it:"
        ),
        Command("harness leaderboard --runs runs"),
        Paragraph(
            f"{tables.pack_name(pack.name, pack.version)} (hash {pack.hash}); scoring version "
            f"{SCORING_VERSION}. Scores from any other are stale, and are left out.",
            "note",
        ),
    ]
    return View("Method and limits", parts)
