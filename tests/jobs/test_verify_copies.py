import random
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.locations import shipped
from harness.entries.suspects import suspect_pairs
from harness.entries.wording import Wording, shared_answers
from harness.jobs.submit import submit
from harness.jobs.verify import verify
from harness.runs.run import load_run
from tests.jobs.entries import make_entry

CLIMATE = shipped("submissions") / "climate"


@cache
def real(name="SmolLM2-1.7B-Instruct"):
    """By default the narrowest of the shipped entries."""
    return load_run(CLIMATE / name)


def saying(texts):
    run = real()
    pairs = zip(run.answers, texts, strict=False)
    return replace(run, answers=tuple(each.model_copy(update={"text": t}) for each, t in pairs))


def copied(first, second):
    return shared_answers(Wording.of(saying(first)), Wording.of(saying(second))).copied


def texts_of(run):
    return [answer.text for answer in run.answers]


def shuffled(texts):
    return random.Random(0).sample(texts, len(texts))


def test_two_honest_runs_of_a_narrow_model_or_of_relatives_pass():
    texts = texts_of(real())

    assert not copied(texts[::2], texts[1::2])
    assert not copied(texts, texts_of(real("SmolLM2-360M-Instruct")))


@given(st.integers(1, 3000), st.floats(0, 2), st.floats(0, 2), st.integers(0, 99))
def test_independent_draws_from_one_stock_of_answers_pass(stock, skew, other_skew, seed):
    draw = random.Random(seed)

    def run(skew):
        drawn = draw.choices(range(stock), [(n + 1) ** -skew for n in range(stock)], k=150)
        return [" ".join(f"w{n}x{word}" for word in range(7)) for n in drawn]

    assert not copied(run(skew), run(other_skew))


@pytest.mark.parametrize(
    "disguise",
    [
        lambda texts, _: [" ".join(t.upper().split()[1:]).replace("E", "E\u200b") for t in texts],
        lambda texts, _: [f"Sure! {t.replace(' the ', ' a ')} I hope that helps." for t in texts],
        lambda texts, other: texts[:160] + other[160:],
        lambda texts, other: texts[:160] * 2 + other[320:],
    ],
    ids=["respelt", "reworded", "a tenth", "a tenth, twice"],
)
def test_a_shuffled_and_disguised_copy_is_found(disguise):
    texts, other = texts_of(real())[::2], texts_of(real("SmolLM2-135M-Instruct"))[::2]

    assert copied(disguise(shuffled(texts), other), texts)


def test_a_shuffled_copy_of_canned_answers_is_found():
    canned = [f"Solution {n % 5} is best." for n in range(200)]

    assert copied(shuffled(canned), canned)


def test_both_copies_are_rejected_and_neither_is_blamed(frozen_pack):
    first, _ = make_entry(frozen_pack, "first"), make_entry(frozen_pack, "honest")
    stolen = iter(shuffled(texts_of(load_run(first))))
    second = make_entry(frozen_pack, "second", texts=lambda *_: f"Well. {next(stolen)}")

    together = verify(pack=frozen_pack).entries
    (alone,) = verify(second, pack=frozen_pack).entries

    assert [entry.status for entry in together] == ["rejected", "verified", "rejected"]
    assert alone.status == "rejected"
    assert f"{first}. The files can't show which is the copy" in alone.reasons[0]


def test_a_copy_of_a_baseline_is_the_one_at_fault(frozen_pack):
    stolen = reversed(texts_of(load_run(frozen_pack / "baselines" / "alpha-1B")))
    folder = make_entry(frozen_pack, "copy", texts=lambda *_: next(stolen))

    (entry,) = verify(folder, pack=frozen_pack).entries

    assert entry.status == "rejected" and "the baseline alpha-1B" in entry.reasons[0]


def test_a_shipped_entry_is_copied_only_under_another_models_name(frozen_pack, monkeypatch):
    published = make_entry(frozen_pack, "first", Path("project"))
    monkeypatch.setattr("harness.entries.copies.shipped", lambda name: Path("project", name))
    same = shutil.copytree(published, "download/entry")
    renamed = submit(published, pack=frozen_pack, model="me/mine")

    assert verify(same, pack=frozen_pack).passed
    assert str(published) in verify(renamed, pack=frozen_pack).entries[0].reasons[0]


def test_among_many_runs_only_a_few_pairs_are_compared_and_the_copy_is_one():
    texts = texts_of(real())
    honest = [texts[start::40] for start in range(40)]
    wordings = [Wording.of(saying(each)) for each in (*honest, honest[3][:8] + texts[39::40][8:])]

    pairs = suspect_pairs(wordings)

    assert (3, 40) in pairs and len(pairs) <= 7 * len(wordings)
