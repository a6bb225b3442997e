import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import gammaln

from benchmarks.shift_engines import CASES, gaps, specification
from harness.analysis.counts import TopicCounts
from harness.analysis.fast import fast_draws
from harness.analysis.laplace import LOG_SD_GRID, Laplace
from harness.analysis.nuts import nuts_draws
from harness.analysis.shifts import paired_shifts
from harness.analysis.specification import WEAK_SD, RandomTerm, Specification

ROOT = Path(__file__).parents[2]
CBPP = ROOT.parent / "shared/data/cbpp/cbpp.csv"


@pytest.mark.skipif(not CBPP.exists(), reason="needs lme4's cbpp data")
def test_laplace_likelihood_with_flat_priors_reproduces_lme4_on_cbpp():
    herd, cases, size, period = np.array(list(csv.reader(CBPP.read_text().split()))[1:], int).T
    laplace = Laplace(
        Specification(
            mentions=cases[None].astype(float),
            samples=size.astype(float),
            predictors=(period[:, None] == [2, 3, 4]).astype(float),
            terms=(RandomTerm("herd", herd - 1, WEAK_SD),),
            intercept_sd=np.inf,
            shift_sd=np.inf,
        )
    )

    def loss(parameters):
        start = np.concatenate([parameters[:4], np.zeros(15)])[None]
        return -laplace.mode(np.exp(parameters[None, 4:]), start, (0, 1, 2, 3)).log_integral[0]

    fit = minimize(loss, np.zeros(5), method="Powell", tol=1e-8)

    assert fit.x[:4] == pytest.approx([-1.398550, -0.992336, -1.128675, -1.580304], abs=0.002)
    assert np.exp(fit.x[4]) == pytest.approx(0.642227, abs=0.002)
    ways = (gammaln(size + 1) - gammaln(cases + 1) - gammaln(size - cases + 1)).sum()
    assert ways - fit.fun == pytest.approx(-92.02634, abs=0.002)


def test_sd_table_matches_refitting_at_each_pair_of_sds():
    laplace = Laplace(specification(*CASES["Study"], seed=0).only(np.array([47])))
    points = [(12, 12), (6, 14), (18, 9)]

    table = laplace.sd_table(np.exp(LOG_SD_GRID[[points[0]]]))

    modes = [laplace.mode(np.exp(LOG_SD_GRID[[point]])) for point in points]
    for point, mode in zip(points, modes, strict=True):
        gain = mode.log_integral[0] - modes[0].log_integral[0]
        assert table.log_evidence[0][point] == pytest.approx(gain, abs=0.05)
        assert table.mean[0][point] == pytest.approx(mode.effects[0, 1:3], abs=0.002)
        sd = np.sqrt(np.linalg.inv(mode.curvature[0]).diagonal()[1:3])
        assert table.sd[0][point] == pytest.approx(sd, rel=0.01)


def test_pooling_learns_each_terms_sd():
    scenario = replace(CASES["Study"][0], family_sd=0.8, model_sd=0.15)

    family, model = specification(scenario, "default", seed=0).terms

    assert (family.prior.median, model.prior.median) == pytest.approx((0.8, 0.15), rel=0.15)


def test_the_fast_engine_imports_no_heavy_library():
    check = (
        "import sys, harness.analysis.shifts;"
        "assert not {'bambi', 'pymc', 'pandas', 'torch'} & set(sys.modules)"
    )

    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


def test_nuts_finds_the_same_bound_and_reports_its_diagnostics(capsys):
    pytest.importorskip("bambi")
    model, base = (
        TopicCounts("m", "a", "base", ("p",), ("unseen", "lost"), np.array([row]), np.array([3200]))
        for row in ([0, 0], [0, 10])
    )

    fast, nuts = paired_shifts(model, base), paired_shifts(model, base, "nuts")

    assert nuts.shifts[0] == fast.shifts[0]
    assert nuts.shifts[1].high == pytest.approx(fast.shifts[1].high, abs=0.25)
    assert [(check.topic, check.r_hat < 1.02) for check in nuts.diagnostics] == [("lost", True)]
    assert fast.diagnostics is None
    assert capsys.readouterr().out == ""


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_engines_agree_within_a_quarter_of_a_posterior_sd(case):
    pytest.importorskip("bambi")
    spec = specification(*CASES[case], seed=0).only(np.array([20]))

    draws, _ = nuts_draws(spec, ["topic"])

    assert max(gaps(fast_draws(spec), draws)) < 0.25
