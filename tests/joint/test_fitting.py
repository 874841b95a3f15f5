import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from perimeter.core.errors import InputError
from perimeter.core.field_tables import read_fields
from perimeter.core.fitting import FitRequest
from perimeter.core.patterns import PATTERNS
from perimeter_strategies.joint import network
from perimeter_strategies.joint.fit import fit_joint
from perimeter_strategies.joint.losses import ERROR, KINDS, TIME, verdicts
from perimeter_strategies.joint.model import SHIPPED
from perimeter_strategies.joint.observers import CHANCE_SEEN, GRID_DB, GRID_SIZE, TYPICAL
from perimeter_strategies.joint.plans import LEVELS_DB, NO_PLANS, improve
from tests.joint.support import start
from tests.strategies.support import finish
from tests.support import run_command

CENTRAL = PATTERNS["10-2"].points[:20]


def write_fields(path, db, points=CENTRAL, age="60"):
    header = ",".join(["patient,eye,age", *(f"x{x}_y{y}" for x, y in points)])
    rows = [f"{patient},OD,{age}," + ",".join(map(str, field_db)) for patient, field_db in enumerate(db)]
    path.write_text("\n".join([header, *rows]), "utf-8")
    return path


def test_a_clinic_fits_and_uses_its_own_model(tmp_path):
    def untested_db(**options):
        return np.mean(list(start(pattern="10-2", **options).estimate().values()))

    dim_db = np.random.default_rng(0).normal(22, 1, (40, len(CENTRAL))).round(1)
    fields, out = write_fields(tmp_path / "dim.csv", dim_db), tmp_path / "own model"
    assert "40 eyes" in run_command("fit", "joint", "--fields", fields, "--out", out, "--set", "tests=800").stdout
    assert untested_db(model=out) < 24 < 27 < untested_db()
    test = start(model=out)
    assert len(finish(test, lambda ask: ask.db < 22)) >= len(test.estimate()) == 52


@pytest.mark.parametrize(
    ("eyes", "points", "age", "out", "cause"),
    [
        (5, CENTRAL, "60", "model.npz", "at least 30 eyes"),
        (40, CENTRAL[:3], "60", "model.npz", "has 3 locations"),
        (40, CENTRAL, "", "model.npz", "no row with both an age"),
        (40, CENTRAL, "60", "absent/model.npz", "folder that exists"),
    ],
)
def test_fields_that_cannot_be_fitted_are_refused_by_name(tmp_path, eyes, points, age, out, cause):
    table = read_fields(write_fields(tmp_path / "fields.csv", np.full((eyes, len(points)), 30), points, age))
    with pytest.raises(InputError, match=cause):
        fit_joint(FitRequest(tmp_path / out, (table,)))


def test_the_shipped_model_is_small():
    assert SHIPPED.stat().st_size < 2e6


@pytest.mark.parametrize("change", [{"costs": np.zeros((3, 3))}, {"own": np.nan}, {"points_deg": np.zeros(5)}])
def test_a_model_of_another_layout_is_refused(tmp_path, change):
    with np.load(SHIPPED) as arrays:
        np.savez(tmp_path / "other.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match="not a model"):
        start(model=tmp_path / "other.npz")


@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=8), cut=st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(tmp_path_factory, place, junk, cut):
    whole, path = SHIPPED.read_bytes(), tmp_path_factory.mktemp("model") / "damaged.npz"
    at = len(whole) - int(len(whole) ** place)  # mostly near the end, where the archive's index lies
    path.write_bytes(whole[:at] + junk + (b"" if cut else whole[at + len(junk) :]))
    try:
        assert start(model=path).estimate() == start().estimate()
    except InputError as error:
        assert "not a model" in str(error)


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    weights = network.initial_weights(np.array(CENTRAL[:6], float), {"answers": 3, "given": 2}, rng)
    weights = {name: values.astype(float) for name, values in weights.items()}
    answers, known = rng.normal(size=(2, 6, 3)), rng.normal(size=(2, 6, 2))
    values = network.forward(weights, answers, known)
    slope = rng.normal(size=values["output"].shape)
    for name, gradient in network.backward(weights, values, slope).items():
        direction = rng.normal(size=gradient.shape) * (gradient != 0)

        def loss(step, name=name, direction=direction):
            moved = weights | {name: weights[name] + step * direction}
            return (network.forward(moved, answers, known)["output"] * slope).sum()

        assert approx_fprime([0.0], loss)[0] == pytest.approx((gradient * direction).sum(), rel=1e-3, abs=1e-6), name


def test_the_first_plans_match_an_exhaustive_search():
    chance = np.exp(-0.5 * ((GRID_DB - 27) / 4) ** 2)
    at_stake = np.zeros((KINDS, GRID_SIZE), np.float32)
    at_stake[TIME], at_stake[ERROR] = chance / chance.sum(), 5 * chance / chance.sum()
    costs = verdicts(1)[1]
    searched = [
        1 + sum(min(costs @ (at_stake * answer).ravel()) for answer in (seen, 1 - seen))
        for seen in CHANCE_SEEN[TYPICAL, LEVELS_DB]
    ]
    plans = improve(NO_PLANS, at_stake.reshape(1, -1))
    assert plans.levels_db.tolist() == [LEVELS_DB[np.argmin(searched)]]
    assert plans.costs @ at_stake.ravel() == pytest.approx([min(searched)], rel=1e-5)
