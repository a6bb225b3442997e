"""The two taggers: one network and one way of reading, over different encoders."""

from dataclasses import dataclass
from pathlib import Path

from harness.instrument.rules import ENGLISH_RULES, MULTILINGUAL_RULES, Rules
from harness.packs.settings import MINILM, MULTILINGUAL_MINILM


@dataclass(frozen=True)
class TaggerSpec:
    name: str
    """What stands before the @ in a pack's `extractor`."""
    encoder: str
    tuned_layers: int
    """How many of the encoder's last layers are trained. The rest are as published."""
    max_span: int
    """A keyword's four words, with room for a comma and for links."""
    nonsense_limit: float
    """The chance of nonsense from which an answer is not sensible."""
    rules: Rules

    @property
    def weights(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.safetensors")


ENGLISH = TaggerSpec("tagger", MINILM, 5, 5, 0.2, ENGLISH_RULES)
# Most of the labels are English, so the layers in which the languages meet are left alone.
MULTILINGUAL = TaggerSpec("multilingual-tagger", MULTILINGUAL_MINILM, 5, 8, 0.5, MULTILINGUAL_RULES)
SPECS = {spec.name: spec for spec in (ENGLISH, MULTILINGUAL)}
