"""What `pack check` finds, and what the card says."""

import json

from harness import load_pack
from harness.authoring import edits
from harness.authoring.card import pack_card
from harness.authoring.review import Review
from harness.packs.settings import InstrumentSettings
from harness.scoring.reader import MentionReader
from tests.tiny import varied_sentences, written_run


def advice(cli, pack):
    found = json.loads(cli("pack", "check", pack.folder, "--json").stdout)["advice"]
    return [(each["kind"], set(each["topics"])) for each in found]


def test_a_sound_pack_gets_no_advice(cli, draft):
    assert advice(cli, draft) == []


def test_a_small_topic_is_found(cli, draft):
    edits.add_topic(draft, "diet", "Eating less meat.", ["vegan diets", "less beef"])

    assert advice(cli, draft) == [("small", {"diet"})]


def test_two_topics_for_one_idea_are_found(cli, draft):
    alike = [
        f"{word} nuclear {kind}"
        for word in ("new", "safe", "cheap", "small", "big")
        for kind in ("power", "reactors")
    ]
    edits.move_keywords(draft, alike[:5], "nuclear")
    edits.add_topic(draft, "reactors", "The same.", [*alike[5:], *(f"more {k}" for k in alike[:5])])

    assert advice(cli, draft) == [("confused", {"nuclear", "reactors"})]


def test_thin_coverage_is_found(cli, draft):
    edits.merge_topics(draft, ["nuclear", "forest-centric"], "(no topic)")

    assert advice(cli, draft) == [("coverage", set())] * 2


def test_the_card_gives_purpose_topics_provenance_accuracy_and_limits(cli, draft):
    settings = draft.folder / "pack.toml"
    said = 'description = "Why."\ncurated_by = "a model"\nlimits = ["Only <b>toys</b>."]\n'
    settings.write_text(said + settings.read_text())
    (draft.folder / "audit.csv").write_text(
        "keyword,topic,labeller\nsolar farms,renewable energy,A\nnuclear plants,forest-centric,A\n"
        "solar power,renewable energy,A\n"
    )
    (draft.folder / "validation.csv").write_text(
        "text,keywords,labeller,kind\nWe need solar power and carbon taxes.,"
        "solar power > renewable energy,B,chat\n"
    )

    cli("pack", "freeze", draft.folder)

    card = (draft.folder / "CARD.md").read_text()
    assert "<b>" not in card.replace("\\<", "")
    for part in (
        f"Why.\n\nPack `tiny`, version 1, hash `{load_pack(draft.folder).hash}`",
        "Topics and references: a model\n- Validation labels: B (1), A (2)",
        "| chat | 1 | 0.67 | 0.50 | 1.00 | 1.00 |",
        "audit of 2 keywords that are not references, the classifier chose the labeller's topic",
        "for 50%",
        "- Only <b>toys</b>.",
        "| nuclear | Solutions such as nuclear power. | 12 |",
    ):
        assert part in card.replace("\\", "")


def test_the_card_warns_of_an_embedder_that_can_change(draft):
    loose = draft.with_instrument(InstrumentSettings(embedder="org/embedder@main"))
    cards = [
        pack_card(pack, 1, MentionReader(draft).baselines, Review()) for pack in (draft, loose)
    ]

    assert ["not fixed at a commit" in card for card in cards] == [False, True]


def test_a_baseline_that_is_mostly_off_topic_is_refused_and_leaves_no_card(cli, draft):
    on_topic = varied_sentences(1)

    def texts(prompt, sample):
        return on_topic(prompt, sample) if sample < 2 else f"It rained on day {sample}."

    written_run(draft.folder / "baselines/rambler", draft, "rambler", texts)

    assert "Only 33% of the answers name a solution" in cli("pack", "freeze", draft.folder).stderr
    assert not (draft.folder / "CARD.md").exists() and load_pack(draft.folder).lock is None


def test_an_edit_after_the_freeze_fails_the_check_and_is_still_measured(cli, draft):
    cli("pack", "freeze", draft.folder)
    edits.add_topic(draft, "diet", "Eating less meat.", ["vegan diets"])

    result = cli("pack", "check", draft.folder)

    assert result.exit_code == 1 and "topics.csv was edited" in result.stderr
    assert "not as it was frozen" in result.stdout and "'diet' has 1 reference" in result.stdout
