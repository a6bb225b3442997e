"""The two taggers: one head and one way of reading, over different encoders."""

from dataclasses import dataclass
from pathlib import Path

from harness.instrument.rules import ENGLISH_RULES, MULTILINGUAL_RULES, Rules
from harness.packs.settings import MINILM, MULTILINGUAL_MINILM


@dataclass(frozen=True)
class Design:
    name: str
    """What stands before the @ in a pack's `extractor`."""
    encoder: str
    unknown: str
    """The encoder's token for a word that it can't spell."""
    layers: tuple[int, ...]
    """Whose states the head sees. The encoder's last layer comes last."""
    max_span: int
    """A keyword's four words, with room for a comma and for links."""
    rules: Rules

    @property
    def weights(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.safetensors")


ENGLISH = Design("tagger", MINILM, "[UNK]", (0, 2, 4, 6), 5, ENGLISH_RULES)
# The first layers are left out: languages only meet in the later ones.
MULTILINGUAL = Design(
    "multilingual-tagger", MULTILINGUAL_MINILM, "<unk>", (3, 6, 9, 12), 8, MULTILINGUAL_RULES
)
DESIGNS = {design.name: design for design in (ENGLISH, MULTILINGUAL)}
