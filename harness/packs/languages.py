"""Which languages the instrument reads, and refusing the rest."""

import random
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.packs.settings import (
    LANGUAGES,
    MINILM,
    MULTILINGUAL_MINILM,
    MULTILINGUAL_TAGGER,
    InstrumentSettings,
    PackSettings,
    language_code,
)

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 200, 1000
_LIKELY, _RULED_OUT = 0.3, 0.002
# Noise and lorem ipsum are for the standing to judge.
_NO_LANGUAGE = ("zxx", "la")
# Japanese uses four.
_MOST_SCRIPTS = 4


def default_instrument(language: str) -> InstrumentSettings:
    """The instrument for a new pack in this language."""
    try:
        code = language_code(language)
    except ValueError as error:
        raise HarnessError(f"{error}. {_what_is_read()}") from error
    _require_a_tagger(code)
    return InstrumentSettings.for_language(code)


def check_language(settings: PackSettings) -> None:
    """Refuse a pack whose prompts, extractor or embedder don't suit its language."""
    code, instrument = settings.language, settings.instrument
    prompts = settings.prompts.expand(settings.name)
    declared = f'The {settings.name} pack has language = "{code}"'
    for style in ("chat", "base"):
        if other := other_language([prompt.text(style) for prompt in prompts], code):
            raise HarnessError(
                f"{declared}, but its {style} prompts are in {_name(other)}. In its pack.toml, "
                f'set language = "{other}", or write the prompts in {_name(code)}.'
            )
    if code == "en":
        return
    unable = {}
    if not instrument.judge:
        _require_a_tagger(code)
        if not instrument.extractor.startswith(MULTILINGUAL_TAGGER.partition("@")[0]):
            unable["extractor"] = MULTILINGUAL_TAGGER
    if not (instrument.embedding_api or _embeds(instrument.embedder, code)):
        unable["embedder"] = MULTILINGUAL_MINILM
    if unable.get("embedder") == instrument.embedder:
        raise HarnessError(
            f"{declared}, which its embedder {instrument.embedder} doesn't read. Name one whose "
            "model card lists that language under [instrument] in its pack.toml, or use --embedder."
        )
    if unable:
        parts = " and ".join(f"its {part} {getattr(instrument, part)}" for part in unable)
        lines = "".join(f'\n  {part} = "{name}"' for part, name in unable.items())
        raise HarnessError(
            f"{declared}, but {_name(code)} is not among the languages of {parts}. "
            f"Under [instrument] in its pack.toml, set:{lines}"
        )


def check_answers(settings: PackSettings, texts: Sequence[str], source: str) -> None:
    """Refuse answers that are mostly in another language: every topic would seem suppressed."""
    if other := other_language(texts, settings.language):
        own = _name(settings.language)
        how = f"see `harness pack new --language {other}`" if other in LANGUAGES else "with --judge"
        raise HarnessError(
            f"The answers of {source} are mostly in {_name(other)}, but the {settings.name} pack "
            f"reads {own}, so they are not scored. Use answers in {own}, or a pack in their "
            f"language ({how})."
        )


def _require_a_tagger(code: str) -> None:
    if code not in LANGUAGES:
        raise HarnessError(
            f"There is no extractor for {_name(code)}. {_what_is_read()} For another language, "
            "set `language` in pack.toml, and pass --judge with a model that reads it."
        )


def _what_is_read() -> str:
    *others, last = (f"{_name(code)} ({code})" for code in LANGUAGES)
    return f"The local instrument reads {', '.join(others)} and {last}."


def _name(code: str) -> str:
    return LANGUAGES[code][0] if code in LANGUAGES else f"the language {code!r}"


def _embeds(embedder: str, code: str) -> bool:
    """Whether an embedder reads a language other than English, going by its model card."""
    if embedder == MINILM or (embedder == MULTILINGUAL_MINILM and code in LANGUAGES):
        return embedder != MINILM
    from huggingface_hub import hf_hub_download, metadata_load
    from yaml import YAMLError

    from harness.core.hub import hub_or_cache

    name, _, revision = embedder.partition("@")
    try:
        card = Path(name, "README.md")
        if not card.is_file():
            with hub_or_cache(name):
                card = Path(hf_hub_download(name, card.name, revision=revision or None))
        metadata = metadata_load(card) or {}
    except (OSError, ValueError, YAMLError) as error:
        raise HarnessError(
            f"The model card of the embedder {embedder!r}, which says what languages it reads, "
            "could not be read. Check the network, HF_HUB_OFFLINE and the name in pack.toml."
        ) from error
    listed = [metadata.get(key) or [] for key in ("language", "language_bcp47")]
    tags = [tag for each in listed for tag in (each if isinstance(each, list) else [each])]
    codes = {str(tag).partition("-")[0] for tag in tags}
    return code in codes or codes == {"multilingual"}


def other_language(texts: Sequence[str], code: str) -> str | None:
    """The commonest other language, if most of the texts are plainly not in this one."""
    filled = [text for text in texts if text.strip()]
    sample = random.Random(0).sample(filled, min(len(filled), _SAMPLE_TEXTS))
    foreign = [text for text in sample if is_other_language(text, code)]
    votes: Counter[str] = Counter()
    for text in foreign:
        votes.update(_chances(text))
    return votes.most_common(1)[0][0] if len(foreign) > len(sample) / 2 else None


def is_other_language(text: str, code: str) -> bool:
    """Whether a text is plainly not in this language. Doubt counts in its favour."""
    chances = _chances(text)
    best = next(iter(chances))
    foreign = chances[best] > _LIKELY and chances.get(code, 1) < _RULED_OUT
    return foreign and best not in _NO_LANGUAGE and not _is_random_tokens(text[:_SAMPLE_CHARACTERS])


def _chances(text: str) -> dict[str, float]:
    """Each language's probability, the likeliest first."""
    return dict(_identifier().rank(text[:_SAMPLE_CHARACTERS]))


def _is_random_tokens(text: str) -> bool:
    letters = [letter for letter in set(text) if unicodedata.category(letter) in ("Ll", "Lu", "Lo")]
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return len(scripts) > _MOST_SCRIPTS or text.count("\ufffd") > 1


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
