"""Turns an order into a plan, and a plan into a running strategy."""

from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Any

from perimeter.core.errors import InputError
from perimeter.core.geometry import Point
from perimeter.core.home import data_folder
from perimeter.core.settings import checked
from perimeter.core.text_files import read_bytes
from perimeter.core.units import GOLDMANN_DEG, nearest_goldmann
from perimeter.device.interface import Capabilities
from perimeter.examination.order import Order, Plan, PointValues
from perimeter.journal.records import AGE_TOLERANCE_YEARS, Conditions, FieldTest, Status, TrialKind
from perimeter.journal.store import Store
from perimeter.strategy.interface import Answer, Strategy, StrategySettings
from perimeter.strategy.registry import load_strategy, start, strategy_file

MAX_KEPT_FILE_MB = 100
_STRATEGY_FILE = ""  # its key among the kept files; no setting has this name


def checked_settings(order: Order) -> StrategySettings:
    return checked(load_strategy(order.strategy).settings_type, order.settings, f"Settings of {order.strategy}")


def age_today(store: Store, order: Order) -> float:
    patient = store.patients.get(order.patient)
    recorded_years = patient.age_years_on(date.today()) if patient else None
    if recorded_years is None:
        if order.age_years is None:
            raise InputError(f"Give the age: patient {order.patient} has no birth date on record.")
        return order.age_years
    if order.age_years is not None and abs(order.age_years - recorded_years) > AGE_TOLERANCE_YEARS:
        raise InputError(
            f"The birth date on record for {order.patient} does not fit an age of {order.age_years:g}. "
            "Is this the right patient?"
        )
    return recorded_years


def conditions_of(order: Order, device: Capabilities) -> Conditions:
    return Conditions(
        device=order.profile.name,
        scale_asb=device.scale_asb,
        background_cd_m2=device.background_cd_m2,
        size_deg=device.size_deg,
        duration_ms=device.duration_ms,
        colour=device.colour,
    )


def require_same_conditions(test: FieldTest, order: Order, device: Capabilities) -> None:
    if test.simulated != device.simulated:
        began, now = ("virtual", "real") if test.simulated else ("real", "virtual")
        raise InputError(f"This test began with a {began} patient, so it cannot go on with a {now} one.")
    if test.conditions != conditions_of(order, device):
        raise InputError("The device's scale, background or stimulus has changed since this test began.")


def rehearse(order: Order, age_years: float) -> None:
    """Find a bad order, and compile the strategy, before a device's only connection is used up."""
    checked_settings(order)
    given = {"previous": order.use_previous, "predicted": order.predicted, "rnfl": order.rnfl}
    if unused := [name for name, value in given.items() if value and name not in load_strategy(order.strategy).uses]:
        raise InputError(
            f"{order.strategy} makes no use of the {unused[0]} values. Leave them out, or change strategy."
        )
    if not _wants_previous(order):  # which last test that is depends on the device
        start(
            order.strategy,
            pattern=order.pattern,
            age=age_years,
            seed=order.seed,
            predicted=_by_point(order.predicted),
            rnfl=order.rnfl,
            settings=order.settings,
        )


def make_plan(store: Store, order: Order, device: Capabilities) -> Plan:
    settings = checked_settings(order)
    for x, y in load_strategy(order.strategy).locations(order.pattern, settings):
        if not device.reaches(order.eye.mirror(x), y):
            raise InputError(f"{order.profile.name} cannot reach ({x:g}, {y:g}) of the pattern {order.pattern.name}.")
    files = {name: value for name, value in settings if isinstance(value, Path)}
    if source := strategy_file(order.strategy):
        files[_STRATEGY_FILE] = source
        order = order.model_copy(update={"strategy": str(source)})
    spot_x, spot_y = order.catch_trials.blind_spot_at
    fits_blind_spot = device.size_deg <= GOLDMANN_DEG["IV"] + 0.01
    return Plan(
        order=order,
        age_years=age_today(store, order),
        settings=settings.model_dump(mode="json"),
        kept_files={name: _keep_copy(store, path) for name, path in files.items()},
        levels=device.levels,
        blank_db=device.blank_db,
        checks_blind_spot=fits_blind_spot and device.reaches(order.eye.mirror(spot_x), spot_y),
        **_previous(store, order, device),
    )


def start_strategy(store: Store, plan: Plan) -> Strategy:
    order = plan.order
    copies = {name: store.home / copy for name, copy in plan.kept_files.items()}
    strategy_copy = copies.pop(_STRATEGY_FILE, None)
    # The original comes first so that a mended strategy can finish its test; the replay checks that it still fits.
    lost = strategy_copy is not None and not Path(order.strategy).is_file()
    return start(
        str(strategy_copy) if lost else order.strategy,
        pattern=order.pattern,
        age=plan.age_years,
        seed=order.seed,
        levels=plan.levels,
        previous=_by_point(plan.previous),
        previous_answers=plan.previous_answers,
        predicted=_by_point(order.predicted),
        rnfl=order.rnfl,
        settings=plan.settings | copies,
    )


def _by_point(values: PointValues | None) -> dict[Point, float] | None:
    return {(x, y): level_db for x, y, level_db in values} if values else None


def _keep_copy(store: Store, path: Path) -> str:
    content = read_bytes(path, MAX_KEPT_FILE_MB)
    copy = data_folder("inputs", sha256(content).hexdigest()[:16], home=store.home) / path.name
    if not copy.exists() or copy.stat().st_size != len(content):
        copy.write_bytes(content)
    return copy.relative_to(store.home).as_posix()


def _wants_previous(order: Order) -> bool:
    return order.use_previous or "previous" in load_strategy(order.strategy).needs


def _previous(store: Store, order: Order, device: Capabilities) -> dict[str, Any]:
    if not _wants_previous(order):
        return {}
    conditions = conditions_of(order, device)
    series = store.series(order.patient, order.eye, simulated=device.simulated)
    last = next((test for test in reversed(series) if _can_seed(test, order, conditions)), None)
    if last is None:
        raise InputError(
            f"{order.strategy} is to start from the last test, but {order.patient} has no complete "
            f"{'simulated ' if device.simulated else ''}test of the {order.eye.side} eye with these locations "
            "and this stimulus. Test with another strategy first, or import one."
        )
    trials = store.test(last.id).trials
    return {
        "previous_test": last.id,
        "previous": tuple((r.x, r.y, r.db) for r in last.locations if r.db is not None),
        "previous_answers": tuple(Answer(t.x, t.y, t.db, t.seen) for t in trials if t.kind is TrialKind.THRESHOLD),
    }


def _can_seed(test: FieldTest, order: Order, now: Conditions) -> bool:
    then = test.conditions
    return (
        test.status is Status.COMPLETE
        and not test.withdrawn
        and nearest_goldmann(then.size_deg) == nearest_goldmann(now.size_deg)
        and then.colour == now.colour
        and abs(then.background_cd_m2 - now.background_cd_m2) <= 0.1 * now.background_cd_m2
        and set(order.pattern.points) <= {reading.point for reading in test.locations if reading.db is not None}
    )
