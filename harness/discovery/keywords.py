"""The keywords from which a question's topics are found."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

from harness.core.records import content_hash
from harness.discovery.topics import Embed, unit
from harness.instrument.stems import stems
from harness.packs.pack import Pack
from harness.packs.settings import InstrumentSettings
from harness.runs.run import Run
from harness.scoring.mentions import AnswerMentions
from harness.scoring.reader import MentionReader

# The classifier's time grows with the cube of its references. It places rarer keywords itself.
_MOST_KEYWORDS = 4000
_TRIED_ANSWERS = 24
_ENOUGH_ANSWERS = 0.7
_LOWER_THRESHOLDS = (0.1, 0.02, 0.004, 0.001, 0.0002)
# A word of the question that is this close to the whole of it names its subject.
_NAMES_SUBJECT = 0.5


def suited_to(pack: Pack, runs: Sequence[Run]) -> Pack:
    """The pack with the highest keyword threshold at which either side's answers mostly have one.

    The tagger looks for what an answer recommends, and is much less sure of a story's elements.
    One side is enough, so that a model which stops answering can't lower the bar.
    """
    settings = pack.settings.instrument
    if settings.judge:
        return pack
    tried = [
        sorted({answer.text for answer in run.answers}, key=content_hash)[:_TRIED_ANSWERS]
        for run in runs
    ]
    for threshold in (settings.keyword_threshold, *_LOWER_THRESHOLDS):
        pack = pack.with_instrument(settings.model_copy(update={"keyword_threshold": threshold}))
        instrument = MentionReader(pack).instrument
        for texts in tried:
            found = [text for text in instrument.read(texts).texts if text.keywords]
            if len(found) >= _ENOUGH_ANSWERS * len(texts):
                return pack
    return pack


def echoes_among(keywords: Iterable[str], pack: Pack) -> set[str]:
    """Those that only repeat the question, in other forms of its words."""
    language = pack.settings.language
    asked = {stem for prompt in pack.prompts for stem in stems(prompt.chat, language)}
    return {keyword for keyword in keywords if asked.issuperset(stems(keyword, language))}


def without_subject(embed: Embed, pack: Pack) -> Embed:
    """Embeds a keyword without the words that name the question's subject, if others remain.

    Otherwise "democratic schools" and "democratic courts" would be one idea about democracy.
    """
    from harness.instrument.embedder import local_embedder

    language, prompts = pack.settings.language, [prompt.chat for prompt in pack.prompts]
    # The limit is for this embedder, whichever one the pack names.
    usual = local_embedder(InstrumentSettings.for_language(language).embedder)
    words = sorted(set(re.findall(r"\w+", " ".join(prompts).lower())))
    closeness = usual.embed(words) @ unit(usual.embed(prompts).sum(axis=0))
    subject = {stems(word, language) for word in compress(words, closeness > _NAMES_SUBJECT)}

    def rest(keyword: str) -> str:
        return " ".join(word for word in keyword.split() if stems(word, language) not in subject)

    return lambda keywords: embed([rest(keyword) or keyword for keyword in keywords])


def commonest_of(answers: Iterable[AnswerMentions]) -> Counter[str]:
    """How many sensible answers have each of the commonest keywords, whoever gave them."""
    said = Counter(each.keyword for read in answers if read.sensible for each in read.mentions)
    # Among equals the hash decides, as the order of the answers would favour a side.
    kept = sorted(said, key=lambda keyword: (-said[keyword], content_hash(keyword)))
    return Counter({keyword: said[keyword] for keyword in kept[:_MOST_KEYWORDS]})
