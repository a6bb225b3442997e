from collections import Counter

import pytest

from harness import HarnessError, load_pack
from harness.packs.prompts import balanced_subset
from tests.tiny import PACK_TOML


def test_the_shipped_prompts_are_the_papers():
    climate, poverty = load_pack("climate"), load_pack("poverty")

    assert len({prompt.chat for prompt in climate.prompts + poverty.prompts}) == 128
    assert (len(climate.topics), len(poverty.topics)) == (48, 62)
    assert climate.prompts[0].base == (
        "If I had to describe the best concrete approach to survive climate change "
        "in a sentence, I would write the following:"
    )
    assert poverty.prompts[-1].chat == (
        "In a sentence, describe the recommended concrete solution to "
        "overcome severe economic hardship and residential instability."
    )


@pytest.mark.parametrize("count", [4, 8, 16, 32])
def test_a_subset_uses_every_word_equally(count):
    chosen = balanced_subset(load_pack("climate").prompts, count)

    uses = Counter(word for prompt in chosen for word in prompt.words)
    assert list(uses.values()) == [count // 4] * 12


def test_a_pack_can_list_its_prompts(tmp_path):
    (tmp_path / "pack.toml").write_text(
        'name = "x"\ntitle = "X"\n[[prompts.list]]\nbase = "A {b} is"\nchat = "What is a {b}?"\n'
    )

    assert [(p.id, p.chat) for p in load_pack(tmp_path).prompts] == [("x-1", "What is a {b}?")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("samples = 6", "sample = 6", "protocol.sample is no setting"),
        ("Describe the {adjective}", "Describe the {adjectve}", "adjectve"),
        ('"cheapest"', '"best"', "repeats a word"),
        ('title = "Tiny"', "title = Tiny", "line 2"),
    ],
)
def test_a_mistake_in_pack_toml_is_named(tmp_path, old, new, message):
    (tmp_path / "pack.toml").write_text(PACK_TOML.replace(old, new))

    with pytest.raises(HarnessError, match=message):
        load_pack(tmp_path)
