"""The shipped comparisons, on few eyes, put the strategies in their papers' order."""

import pytest
from rich.console import Console

import perimeter
from perimeter.core.errors import InputError
from perimeter.study.description import read_paper
from perimeter.study.tables import tables
from tests.support import shared


def rerun(paper, strategies, eyes, repeats):
    study = read_paper(paper, shared("data"))
    arms = [arm for arm in study.strategies if arm.label in strategies]
    cohorts = [cohort.model_copy(update={"eyes": eyes}) for cohort in study.cohorts]
    study = study.changed(strategies=arms, cohorts=cohorts, repeats=repeats)
    summaries = perimeter.run_study(study, workers=1)

    def order(figure, **where):
        chosen = [each for each in summaries if where.items() <= vars(each).items()]
        return [each.strategy for each in sorted(chosen, key=lambda each: getattr(each, figure))]

    return order, list(tables(study, summaries))[-1]


def test_s_zest():
    order, beside = rerun("s-zest", ["zest", "s-zest, paper"], eyes=12, repeats=10)
    assert order("presentations", observer="all") == order("mae", observer="all") == ["s-zest, paper", "zest"]
    console = Console(width=120, record=True)
    console.print(beside)
    assert "255.65" in console.export_text()


def test_aize():
    order, _ = rerun("aize", ["aize", "unweighted", "fixed"], eyes=20, repeats=5)
    for cohort in ("normal", "glaucoma"):
        assert order("presentations", cohort=cohort, observer="all") == ["fixed", "aize", "unweighted"]
    assert order("rmse", cohort="normal", observer="all") == ["fixed", "aize", "unweighted"]
    assert order("rmse", cohort="glaucoma", observer="all")[-1] == "unweighted"


def test_goanna():
    order, _ = rerun("goanna", ["zest-growth", "goanna"], eyes=30, repeats=2)
    assert order("median_error", cohort="sharp scotomata") == ["zest-growth", "goanna"]
    assert order("median_edge_error", cohort="sharp scotomata") == ["goanna", "zest-growth"]


def test_remu():
    order, _ = rerun("remu", ["zest", "z-gauss", "remu"], eyes=30, repeats=2)
    assert order("presentations", cohort="glaucoma", observer="all", change="down 3 dB") == ["remu", "z-gauss", "zest"]


def test_an_unknown_paper_lists_the_known():
    with pytest.raises(InputError, match="aize, goanna, remu, s-zest"):
        read_paper("sita", shared("data"))
