import io
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from plgp.experiment import Comparison
from plgp.experiment.statistics import holm, paired_test


def record(test, seconds=(1.0, 2.0)):
    """A run whose test score rises from half of `test` to all of it."""
    history = {"generation": [0, 1], "seconds": seconds, "test": [test / 2, test]}
    return {"train": 1.0, "test": test, "size": 7, "seconds": seconds[-1], "history": history}


def comparison(scores):
    records = {(name, run): record(x) for name in scores for run, x in enumerate(scores[name])}
    return Comparison("classification", records)


RNG = np.random.default_rng(0)
SCORES = {name: RNG.normal(mean, 0.03, 15) for name, mean in [("c", 0.8), ("a", 0.7), ("b", 0.71)]}


def test_summary_agrees_with_scipy():
    summary = comparison(SCORES).summary(confidence=0.9)
    assert summary.index.tolist() == list(SCORES)
    for name, values in SCORES.items():
        interval = stats.ttest_1samp(values, 0).confidence_interval(0.9)
        found = summary.loc[name, ["test", "test_low", "test_high", "test_median"]]
        assert found.tolist() == pytest.approx([values.mean(), *interval, np.median(values)])


def test_tests_agree_with_scipy():
    tests = comparison(SCORES).tests()
    assert tests["p_holm"].tolist() == holm(tests["p"]).tolist()
    assert len(tests) == 3
    for row in tests.itertuples():
        first, second = SCORES[row.first], SCORES[row.second]
        assert row.p == pytest.approx(stats.wilcoxon(first, second).pvalue)
        interval = stats.ttest_rel(first, second).confidence_interval()
        assert (row.low, row.high) == pytest.approx(tuple(interval))
        gains = stats.wilcoxon(first, second, alternative="greater").statistic
        assert row.rank_biserial == pytest.approx(2 * gains / (15 * 16 / 2) - 1)


def test_chosen_pairs_at_a_point():
    (row,) = comparison(SCORES).tests(pairs=[("a", "c")], generation=0).itertuples()
    assert row.difference == pytest.approx((SCORES["a"] - SCORES["c"]).mean() / 2)
    assert row.p_holm == row.p


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=5))
def test_a12_counts_wins_and_half_the_ties(pairs):
    first, second = np.array(pairs, float).T
    wins = [(a > b) + (a == b) / 2 for a, b in product(first, second)]
    assert paired_test(first, second, 0.95)["a12"] == pytest.approx(np.mean(wins))


def test_few_runs_with_ties_agree_with_scipy():
    differences = np.array([1, 1, -1, 2, 3, 3, 0, 4.0])
    found = paired_test(differences, np.zeros(8), 0.95)["p"]
    assert found == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_holm_on_a_worked_example():
    corrected = holm([0.01, 0.04, np.nan, 0.03, 0.005])
    assert corrected.tolist() == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_ties_one_run_and_one_algorithm():
    tied = comparison({"a": [0.5] * 4, "b": [0.5] * 4}).tests().iloc[0]
    assert tied[["p_holm", "a12", "rank_biserial"]].tolist() == [1, 0.5, 0]
    single = comparison({"a": [0.5]})
    assert "| 0.500 " in single.to_markdown()
    assert single.tests().empty
    assert single.to_latex("tests").count(r"\\") == 1


def test_curves_hold_each_run_between_its_generations():
    records = {("a", 0): record(0.4, (1.0, 3.0)), ("a", 1): record(0.8, (2.0, 5.0))}
    curve = Comparison("classification", records).curves(against="seconds")["a"]
    assert curve["mean"].to_dict() == pytest.approx({2.0: 0.3, 3.0: 0.4, 5.0: 0.6})


def test_names_stay_text():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    name = "_a|b & $\\bad{$\n<i>50%"
    result = comparison({name: SCORES["a"], "[b]": SCORES["b"]})
    assert r"| \_a\|b \& \$\\bad{\$ \<i>50% |" in result.to_markdown()
    assert r"\_a\textbar{}b \& \$\textbackslash{}bad\{\$ \textless{}i" in result.to_latex("tests")
    assert "<i>" not in result._repr_html_()
    axes = result.plot(ax=Figure().add_subplot())
    axes.figure.savefig(io.BytesIO())
    assert len(axes.get_legend().get_texts()) == len(axes.collections) == 2
    assert axes.lines[1].get_ydata()[-1] == pytest.approx(SCORES["b"].mean())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda result: result.tests("tset"), "Did you mean 'test'"),
        (lambda result: result.tests(pairs=[("a", "z")]), "not 'z'"),
        (lambda result: result.summary(95), "confidence"),
        (lambda result: result.at(generations=1), "Did you mean 'generation'"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(comparison(SCORES))
