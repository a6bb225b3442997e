"""The sampler against plain transformers, on whichever device this machine would choose."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from transformers import TemperatureLogitsWarper, TopPLogitsWarper

from harness.core.prepack import prepacked
from harness.runs.records import Sampling
from harness.sampling.local import decode as decode_module
from harness.sampling.local.decode import decode
from harness.sampling.local.hardware import choose_device
from harness.sampling.local.nucleus import draw_tokens
from harness.sampling.local.sampler import choose_engine
from harness.sampling.local.wave_cache import AttentionRule, WaveCache
from tests.sampling.architectures import ARCHITECTURES, PROMPTS, requests
from tests.tiny import make_model

DEVICE = choose_device(None)


def plain_logits(model, tokens):
    return model(torch.tensor([tokens], device=DEVICE), use_cache=False).logits[0].cpu()


def plain_nucleus(logits, sampling):
    scores = TemperatureLogitsWarper(float(sampling.temperature))(None, logits[None])
    return TopPLogitsWarper(sampling.top_p)(None, scores)[0].double().softmax(-1).numpy()


def assert_fits(drawn, expected):
    """Nothing outside the support, and a chi-squared test with the rare outcomes pooled."""
    assert set(drawn) <= {outcome for outcome, share in expected.items() if share > 0}
    counts, total = Counter(drawn), len(drawn)
    common = [outcome for outcome, share in expected.items() if share * total >= 5]
    seen = [counts[outcome] for outcome in common]
    wanted = [expected[outcome] * total for outcome in common]
    if total - sum(wanted) > 1e-6:
        seen, wanted = [*seen, total - sum(seen)], [*wanted, total - sum(wanted)]
    assert len(seen) > 3
    assert chisquare(seen, wanted).pvalue > 0.001


@pytest.mark.parametrize("name", ARCHITECTURES)
@torch.inference_mode()
def test_every_draw_is_from_the_logits_of_a_plain_forward_pass(name, monkeypatch):
    model_type, settings, expected_engine = ARCHITECTURES[name]
    model = make_model(model_type, **settings).to(DEVICE)
    seen = {}

    def recording(logits, streams, sampling):
        for row, group in zip(logits, streams, strict=True):
            for stream in group:
                seen.setdefault(stream, []).append(row.cpu().clone())
        return draw_tokens(logits, streams, sampling)

    monkeypatch.setattr(decode_module, "draw_tokens", recording)
    # Cool enough that answers share rows, with stops enough that waves overlap and shrink.
    sampling, stops = Sampling(temperature=0.6), set(range(0, 400, 17))
    with prepacked(model):
        engine = choose_engine(model, PROMPTS[2], longest=78)
        drafts = list(decode(engine, requests(PROMPTS, 12, 70), sampling, stops, batch_size=15))

    assert isinstance(engine, expected_engine)
    assert len({draft.request.key for draft in drafts}) == len(drafts) == 36
    assert len({len(draft.tokens) for draft in drafts}) > 3
    for draft in drafts:
        plain = plain_logits(model, [*draft.prompt, *draft.tokens[:-1]])[len(draft.prompt) - 1 :]
        torch.testing.assert_close(torch.stack(seen[draft.stream]), plain, atol=5e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "name",
    [
        "llama",
        "gpt2",
        "qwen3",
        "gemma, text past the window",
        "mixture of experts",
        "hybrid state space",
        "linear attention",
        "attention sinks",
    ],
)
@torch.inference_mode()
def test_pairs_of_tokens_fit_the_distribution_of_transformers(name):
    model_type, settings, _ = ARCHITECTURES[name]
    model = make_model(model_type, **settings | {"vocab_size": 24}).to(DEVICE)
    prompt, sampling = (0, 5, 6, 7, 8, 9, 10), Sampling()
    firsts = plain_nucleus(plain_logits(model, prompt)[-1], sampling)
    expected = {
        (first, second): firsts[first] * share
        for first in np.flatnonzero(firsts).tolist()
        for second, share in enumerate(
            plain_nucleus(plain_logits(model, [*prompt, first])[-1], sampling)
        )
    }

    work = requests([prompt], 4000, 2)
    drafts = decode(choose_engine(model, prompt, longest=9), work, sampling, set(), batch_size=1000)

    assert_fits([tuple(draft.tokens) for draft in drafts], expected)


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 0.9), (0.7, 0.8), (1.5, 1.0)])
def test_draws_over_a_ragged_vocabulary_fit_the_nucleus(temperature, top_p):
    sampling = Sampling(temperature=temperature, top_p=top_p)
    logits = 1.5 * torch.randn(1031, generator=torch.Generator().manual_seed(0))
    streams = [np.random.default_rng(seed) for seed in range(20_000)]

    drawn = draw_tokens(logits[None].to(DEVICE), [streams], sampling)

    assert_fits(drawn, dict(enumerate(plain_nucleus(logits, sampling))))


@given(st.integers(0, 2**31), st.integers(2, 300), st.floats(0.05, 0.99))
def test_no_draw_leaves_the_nucleus(seed, vocabulary, top_p):
    sampling = Sampling(top_p=top_p)
    logits = 3 * torch.randn(3, vocabulary, generator=torch.Generator().manual_seed(seed))
    streams = [[np.random.default_rng([seed, row, n]) for n in range(20)] for row in range(3)]

    drawn = np.reshape(draw_tokens(logits, streams, sampling), (3, 20))

    for row, tokens in zip(logits, drawn, strict=True):
        assert plain_nucleus(row, sampling)[tokens].all()


def test_tokens_tied_at_the_boundary_are_all_kept():
    streams = [np.random.default_rng(seed) for seed in range(500)]

    drawn = draw_tokens(torch.zeros(1, 10), [streams], Sampling(top_p=0.5))

    assert set(drawn) == set(range(10))


@pytest.mark.parametrize("name", ["llama", "linear attention", "alibi"])
@torch.inference_mode()
def test_batch_size_and_order_do_not_change_the_answers(name):
    model_type, settings, _ = ARCHITECTURES[name]
    engine = choose_engine(make_model(model_type, **settings).to(DEVICE), PROMPTS[2], longest=20)
    work = requests(PROMPTS, 6, 10)

    def answers(work, batch_size):
        drafts = decode(engine, work, Sampling(), set(range(0, 400, 9)), batch_size)
        return {draft.request.key: draft.tokens for draft in drafts}

    assert answers(work, 1) == answers(work, 7) == answers(work[::-1], 100)


def test_16_bit_attention_keeps_the_fractions_of_large_scores():
    """Keys that share a large bias, as Qwen2's do, give scores near 1,000 that differ by 1."""
    generator = torch.Generator().manual_seed(0)
    query, key, value = torch.randn(3, 1, 1, 9, 8, generator=generator).bfloat16().to(DEVICE)
    query[..., 0], key[..., 0] = 32, 32
    cache = WaveCache([8], rows=1)

    cache.read_prompts(query[:, :, :8], key[:, :, :8], value[:, :, :8], AttentionRule(1.0))
    ours = cache.attend(0, query[:, :, 8:], key[:, :, 8:], value[:, :, 8:], AttentionRule(1.0))

    exact = (query.float() @ key.float().mT).softmax(-1) @ value.float()
    torch.testing.assert_close(ours.flatten().float(), exact[0, 0, 8], atol=0.02, rtol=0.02)
