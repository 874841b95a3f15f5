"""One test of one eye, from claiming the device to the last word in the journal."""

from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from typing import Any, Self

from perimeter.core.errors import InputError, PerimeterError
from perimeter.core.logs import log
from perimeter.core.settings import checked
from perimeter.device.interface import Device
from perimeter.device.profile import Profile
from perimeter.device.registry import build_device
from perimeter.device.trace import Trace
from perimeter.examination.controls import Controls, Ended
from perimeter.examination.course import Course
from perimeter.examination.link import Link
from perimeter.examination.order import Order, Plan
from perimeter.examination.planning import age_today, make_plan, rehearse, require_same_conditions, start_strategy
from perimeter.examination.recorder import Recorder
from perimeter.examination.sitting import Sitting
from perimeter.examination.snapshot import Snapshot
from perimeter.examination.states import Command, Stage
from perimeter.examination.watchdog import START_LIMIT_S, watched
from perimeter.journal.database import JournalError
from perimeter.journal.records import FieldTest, Status, TrialKind
from perimeter.journal.store import Store, new_test_id


def stored_plan(store: Store, test_id: str) -> Plan:
    """The plan of a test that can go on."""
    test = store.test(test_id)
    plan_json = store.plan_json(test_id)
    if plan_json is None or test.status is Status.COMPLETE:
        raise InputError(f"Test {test_id} is {'complete' if plan_json else 'imported'}, so there is nothing to resume.")
    if test.withdrawn:
        raise InputError(f"Test {test_id} was withdrawn. Reinstate it before resuming.")
    with store.database.decoding():
        plan = Plan.model_validate_json(plan_json)
    return plan.model_copy(update={"order": plan.order.model_copy(update={"patient": test.patient})})


def resumed_profile(store: Store, test_id: str, address: str | None = None) -> Profile:
    """The profile that a test began with, at a new address if one is given."""
    profile = stored_plan(store, test_id).order.profile
    return checked(Profile, {**dict(profile), "address": address or profile.address}, "The address")


def claim_device(store: Store, profile: Profile) -> AbstractContextManager[object]:
    """Keep every other program away from this instrument for the length of a `with` block."""
    if profile.address is None:
        return nullcontext()
    name = profile.address.casefold().replace("localhost", "127.0.0.1")
    return store.claims.claim(name, f"Another test is using the device at {profile.address}. End that one first.")


class Examination:
    """Call `run` once. Other threads may read `snapshot` and call `command` meanwhile.

    Without a `device`, one is built from the order's profile. `gap_ms` replaces the profile's random gap between
    stimuli, and 0 also makes such a virtual device answer at once.
    """

    def __init__(
        self,
        order: Order,
        *,
        store: Store | None = None,
        device: Device | None = None,
        gap_ms: float | None = None,
        trace: Trace | None = None,
    ) -> None:
        self.order = order
        self.test_id = new_test_id()
        self.snapshot = Snapshot()
        self._store = store or Store()
        timing = order.profile.timing
        self._gap_range_ms = (timing.gap_min_ms, timing.gap_max_ms) if gap_ms is None else (gap_ms, gap_ms)
        self._controls = Controls(practice=order.practice, fovea=order.fovea)
        device = device or build_device(order.profile, seed=order.seed, instant=gap_ms == 0, trace=trace)
        self._link = Link(device, order.eye, self._controls, self._report_fault)
        self._resuming = False
        self._recorder: Recorder | None = None

    @classmethod
    def resume(
        cls,
        test_id: str,
        *,
        store: Store | None = None,
        device: Device | None = None,
        address: str | None = None,
        gap_ms: float | None = None,
        trace: Trace | None = None,
    ) -> Self:
        """Go on with a stopped or interrupted test from its journal."""
        store = store or Store()
        plan = stored_plan(store, test_id)
        trials = store.test(test_id).trials
        changes = {
            "profile": resumed_profile(store, test_id, address),
            "practice": False,
            "fovea": trials[-1].kind is TrialKind.FOVEA if trials else plan.order.fovea,
            "seed": plan.order.seed ^ len(trials),  # for a virtual patient alone, who would repeat its first slips
        }
        order = plan.order.model_copy(update=changes)
        examination = cls(order, store=store, device=device, gap_ms=gap_ms, trace=trace)
        examination.test_id, examination._resuming = test_id, True
        return examination

    def command(self, command: Command | str) -> bool:
        """Takes effect between presentations. False if it does not apply at this stage."""
        if Command(command) not in self.snapshot.commands or self._controls.ending:
            return False
        self._controls.apply(Command(command))
        if self._controls.ending:
            self._link.hurry()
        return True

    def run(self, *, keep_connection: bool = False) -> FieldTest | None:
        """The stored test, complete or as far as the operator let it go; None if that was before it began.

        A fault that cannot be mended raises, and leaves the test resumable. `keep_connection` leaves the device
        open for the next test where it allows that; the imo accepts one connection only.
        """
        with ExitStack() as claims:
            try:
                claims.enter_context(
                    self._store.claims.claim(self.test_id, f"Test {self.test_id} is running elsewhere.")
                )
                claims.enter_context(claim_device(self._store, self.order.profile))
                self._sit()
            except Ended:
                self._finish(self._controls.ending or Stage.STOPPED, "", keep_connection)
            except BaseException as error:
                log.error("failed", test=self.test_id, exc_info=not isinstance(error, PerimeterError))
                # If the journal is what failed, it reads an unclaimed running test as interrupted anyway.
                with suppress(JournalError):
                    self._finish(Stage.INTERRUPTED, str(error) or type(error).__name__, keep_connection)
                raise
            else:
                self._finish(Stage.COMPLETE, "", keep_connection)
        return self.snapshot.test

    def _sit(self) -> None:
        store = self._store
        store.database.require_writable()  # before a device's only connection is used up
        if self._resuming:
            plan = stored_plan(store, self.test_id)
            self._recorder = Recorder(store, self.test_id)
            device = self._link.connect()
            require_same_conditions(self._recorder.test, self.order, device)
        else:
            age_years = age_today(store, self.order)
            watched(lambda: rehearse(self.order, age_years), self._controls, START_LIMIT_S)
            device = self._link.connect()
            plan = make_plan(store, self.order, device)
        course = watched(lambda: Course(plan, start_strategy(store, plan)), self._controls, START_LIMIT_S)
        self._recorder = self._recorder or Recorder.open(store, self.test_id, plan, device)
        self._recorder.event("resumed" if self._resuming else "started")
        self._recorder.keep(self._link.handovers)
        Sitting(plan, course, self._link, self._recorder, self._controls, self._gap_range_ms, self._show).run()

    def _finish(self, stage: Stage, reason: str, keep_connection: bool) -> None:
        recorder = self._recorder
        if recorder is None:
            self._link.release(keep_connection=keep_connection)
            self._show(stage=Stage.NOT_STARTED, message=reason)
            return
        with ExitStack() as afterwards:  # last in, first out, and each even if the journal fails
            afterwards.callback(lambda: self._show(stage=stage, test=recorder.test, stimulus=None, message=reason))
            afterwards.callback(recorder.keep, self._link.handovers)
            afterwards.callback(self._link.release, keep_connection=keep_connection)
            recorder.end(Status(stage), reason)

    def _report_fault(self, message: str) -> None:
        self._show(stimulus=None, message=message)
        if self._recorder:
            self._recorder.event("fault", message)

    def _show(self, **changes: Any) -> None:
        self.snapshot = replace(self.snapshot, **changes)
