"""How often the intervals of `variety` and `variety_kept` cover the truth, in simulation.

python -m benchmarks.variety_coverage --replicates 1000
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from harness.analysis.arrays import Floats
from harness.analysis.variety import Catch, variety, variety_kept

SIZES = {"full": (64, 50), "quick": (16, 10), "one prompt": (1, 200)}


@dataclass(frozen=True)
class Model:
    """Answers name each topic independently, but some ramble and some name nothing."""

    topics: int
    ideas_an_answer: float
    skew: float
    prompt_sd: float = 0.5
    always: int = 0

    def rates(self, rng: np.random.Generator, prompts: int) -> Floats:
        weights = np.arange(1.0, self.topics + 1) ** -self.skew
        usual = (self.ideas_an_answer * weights / weights.sum()).clip(max=0.9)
        return expit(logit(usual) + rng.normal(0, self.prompt_sd, (prompts, self.topics)))

    def answer(self, rng: np.random.Generator, rates: Floats, samples: int) -> Catch:
        prompt = np.repeat(np.arange(len(rates)), samples)
        effort = rng.choice(_EFFORTS, (len(prompt), 1))
        ideas = rng.random((len(prompt), self.topics)) < rates[prompt] * effort
        return Catch(np.hstack([ideas, np.ones((len(prompt), self.always), bool)]), prompt)

    def truth(self, rates: Floats) -> float:
        rates = rates * np.mean(_EFFORTS)
        length = rates.sum(axis=1).mean() + self.always
        return float(length**2 / ((rates**2).sum(axis=1).mean() + self.always) - length + 1)


_EFFORTS = (0.0, 0.7, 1.0, 1.0, 1.0)
BASE = Model(48, 2, 0.7)
MODELS = {
    "like a base model": BASE,
    "like a chat model": Model(48, 5, 1.2),
    "narrow": Model(48, 2, 3),
    "padded with five ideas": Model(48, 4, 1, always=5),
    "mostly without ideas": Model(48, 0.2, 0.7),
    "hardly an idea shared": Model(2000, 1, 0, prompt_sd=0),
}


def coverage(model: Model, size: str, replicates: int, seed: int = 0) -> tuple[float, float]:
    """The truth is that of the prompts asked. Three base models are the baselines."""
    rng, (prompts, samples) = np.random.default_rng(seed), SIZES[size]
    covered = []
    for _ in range(replicates):
        rates, *others = (each.rates(rng, prompts) for each in (model, BASE, BASE, BASE))
        run = [model.answer(rng, rates, samples)]
        baselines = [BASE.answer(rng, each, samples) for each in others]
        true = model.truth(rates)
        kept = true / np.mean([BASE.truth(each) for each in others])
        covered.append(
            [
                found.low is not None and found.low <= truth <= (found.high or 0) + 1e-9
                for found, truth in ((variety(run), true), (variety_kept(run, baselines), kept))
            ]
        )
    own, kept_share = np.mean(covered, axis=0).tolist()
    return own, kept_share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name, model in MODELS.items():
        for size in SIZES:
            own, kept = coverage(model, size, given.replicates, given.seed)
            print(f"{name:24}{size:12}variety {own:.1%}  variety_kept {kept:.1%}", flush=True)


if __name__ == "__main__":
    main()
