"""Our procedures against R OPI's, stimulus for stimulus."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import entropy

from perimeter.core.units import Levels
from tests.strategies.support import ONE_POINT, start, vectors

ANY_LEVEL = Levels(-5, 50, 0.5)


def replay(test, case):
    stimuli = []
    for seen in case["responses"]:
        stimuli.append(test.propose().db)
        test.update(seen)
    assert stimuli == case["stimuli"]
    assert test.propose() is None
    return test.estimate()[9, 9]


def domain_settings(domain):
    return {"domain_min_db": domain["from"], "domain_max_db": domain["to"], "domain_step_db": domain["by"]}


def zest_of(args, **more):
    likelihood = args["likelihood"]
    settings = domain_settings(args["domain"]) | {
        "prior": args["prior"] or "uniform",
        "fp_rate": likelihood["fp"],
        "fn_rate": likelihood["fn"],
        "spread_db": likelihood["sd"],
        "stop_type": args["stopType"],
        "stop_value": args["stopValue"],
        "choice": args["stimChoice"],
        "min_stimulus_db": args["minStimulus"],
        "max_stimulus_db": args["maxStimulus"],
        "max_seen_limit": args["maxSeenLimit"],
        "min_not_seen_limit": args["minNotSeenLimit"],
        "max_presentations": args["maxPresentations"],
    }
    return start("zest", ONE_POINT, levels=ANY_LEVEL, **settings | more)


@pytest.mark.parametrize("case", vectors("zest"), ids=lambda case: case["id"])
def test_zest_matches_r_opi(case):
    test, means_db = zest_of(case["args"]), []
    beliefs, nodes = test.state.beliefs, test.state.nodes
    for level_db, seen in zip(case["stimuli"], case["responses"], strict=True):
        if case["near_tie"]:  # rounding noise picked R's level, so we follow it and compare the rest
            test.fix_level(level_db)
        assert test.propose().db == level_db
        test.update(seen)
        means_db.append(beliefs.mean_db[nodes[0]])
    assert test.propose() is None
    assert means_db == pytest.approx(case["means"], abs=1e-8)
    assert test.estimate()[9, 9] == pytest.approx(case["final"], abs=1e-8)
    assert np.sqrt(beliefs.variance[nodes[0]]) == pytest.approx(case["sd"], abs=1e-8)
    assert entropy(beliefs.mass[nodes[0]], base=2) == pytest.approx(case["entropy"], abs=1e-8)


def test_zest_takes_a_likelihood_matrix():
    case, domain_db = vectors("zest")[0], np.arange(41)
    matrix = 0.03 + 0.94 * ndtr(domain_db - domain_db[:, None])
    test = zest_of(case["args"], likelihood=matrix.tolist(), spread_db=9)
    assert replay(test, case) == pytest.approx(case["final"], abs=1e-8)


def staircase_of(name, args, **more):
    brightest_db, dimmest_db = args["instRange"]
    return start(
        name, ONE_POINT, start_db=args["est"], min_stimulus_db=brightest_db, max_stimulus_db=dimmest_db, **more
    )


@pytest.mark.parametrize("case", vectors("fourtwo"), ids=lambda case: case["id"])
def test_four_two_matches_r_opi(case):
    assert replay(staircase_of("four-two", case["args"]), case) == case["final"]


@pytest.mark.parametrize("case", vectors("ft"), ids=lambda case: case["id"])
def test_full_threshold_matches_both_forms_in_r_opi(case):
    for form, carry in [("one_call", False), ("stepwise", True)]:
        for report, key in [("first", "first"), ("second", "final")]:
            test = staircase_of("full-threshold", case["args"], carry_last_answer=carry, report=report)
            assert replay(test, case[form]) == case[form][key]


@pytest.mark.parametrize("case", vectors("questp"), ids=lambda case: case["id"])
def test_quest_plus_matches_r_opi(case):
    args, stimuli = case["args"], case["args"]["stimDomain"]
    settings = domain_settings(args["thresholds"]) | {
        "prior": "uniform",
        "spreads_db": args["sds"],
        "fp_rate": args["fp"],
        "fn_rate": args["fn"],
        "min_stimulus_db": stimuli["from"],
        "max_stimulus_db": stimuli["to"],
        "stimulus_step_db": stimuli["by"],
        "stop_type": args["stopType"],
        "stop_value": args["stopValue"],
        "max_presentations": args["maxPresentations"],
    }
    test = start("quest-plus", ONE_POINT, **settings)
    replay(test, case)
    [curve] = test.details()["seeing_curves"]
    assert [curve["threshold_db"], curve["spread_db"]] == pytest.approx(case["final_mean"], abs=1e-8)
    assert entropy(test.state.beliefs[0], base=2) == pytest.approx(case["entropy"], abs=1e-8)
