"""The loop that a patient sits through: wait, present, store, learn."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from perimeter.core.geometry import Point
from perimeter.device.interface import DeviceError
from perimeter.examination.catch_trials import Step
from perimeter.examination.controls import Controls, Ended
from perimeter.examination.course import Course, Outlook
from perimeter.examination.link import Link
from perimeter.examination.order import Plan
from perimeter.examination.pacing import TOO_EARLY_MS, response_window_ms
from perimeter.examination.recorder import Recorder
from perimeter.examination.states import Stage
from perimeter.examination.watchdog import START_LIMIT_S, STEP_LIMIT_S, watched
from perimeter.journal.records import Trial, TrialKind
from perimeter.strategy.faults import StrategyError

PRACTICE_DB = (12, 26)  # from plain to faint, so that the patient meets both
FINDINGS_EVERY_S = 0.05  # so after each answer of a person, but not of a device that answers at once


@dataclass
class Sitting:
    plan: Plan
    course: Course
    link: Link
    recorder: Recorder
    controls: Controls
    gap_range_ms: tuple[float, float]
    show: Callable[..., None]
    _random: random.Random = field(default_factory=random.Random)  # gaps and practice: no result depends on it
    _gap_began_s: float = 0.0
    _findings_due_s: float = 0.0

    def run(self) -> None:
        """Return once the field is complete."""
        try:
            self._take_turns()
        except (Ended, DeviceError):
            with suppress(Ended, StrategyError):
                self._note_findings()
            raise

    def _take_turns(self) -> None:
        outlook = self._learn(self.recorder.test.trials, START_LIMIT_S)
        self._gap_began_s = time.monotonic()
        while step := outlook.step:
            self._wait_for_turn(outlook)
            stage = self._stage(outlook)
            self.show(stage=stage)
            if not self.link.is_sound:  # one attempt a turn, so that a pause holds back the rest
                self.link.try_to_connect()
                self._gap_began_s = time.monotonic()
            elif stage is Stage.PRACTICE:
                self._practise()
            elif stage is Stage.FOVEA and (foveal_step := outlook.foveal_step):
                outlook = self._ask(foveal_step, None) or outlook
            else:
                outlook = self._ask(step, outlook.upcoming) or outlook

    def _stage(self, outlook: Outlook) -> Stage:
        if self.controls.practice_left > 0:
            return Stage.PRACTICE
        return Stage.FOVEA if self.controls.fovea and outlook.foveal_step else Stage.TESTING

    def _wait_for_turn(self, outlook: Outlook) -> None:
        """The gap runs from the last reply, so our own work is hidden inside it."""
        while True:
            self.controls.sleep_until(self._gap_began_s + self._random.uniform(*self.gap_range_ms) / 1000)
            if not self.controls.paused:
                return
            self._note_findings()
            self.show(stage=Stage.PAUSED)
            self.recorder.event("paused")
            self.controls.wait_while_paused()
            self.show(stage=self._stage(outlook))
            self.recorder.event("continued")
            self._gap_began_s = time.monotonic()

    def _ask(self, step: Step, upcoming: Point | None) -> Outlook | None:
        """None after a device fault."""
        trial = self._present(step, upcoming)
        if trial is None:
            return None
        self.recorder.answer(trial)
        return self._learn([trial], STEP_LIMIT_S)

    def _practise(self) -> None:
        levels = self.plan.levels
        level_db = min(max(self._random.randint(*PRACTICE_DB), levels.brightest_db), levels.dimmest_db)
        point = self._random.choice(self.plan.order.pattern.points)
        self._present(Step(TrialKind.THRESHOLD, *point, level_db), None)
        self.controls.practice_left -= 1

    def _present(self, step: Step, upcoming: Point | None) -> Trial | None:
        trials = self.recorder.test.trials
        window_ms = response_window_ms(trials, self.link.connect().window_range_ms)
        self.show(stimulus=step)
        response = self.link.present(step, window_ms, upcoming)
        began_s, self._gap_began_s = self._gap_began_s, time.monotonic()
        if response is None:
            return None
        self.show(stimulus=None, message="")
        response_ms = response.response_ms if response.seen else None
        early = response_ms is not None and response_ms < TOO_EARLY_MS
        # One repeat only, so that a patient who always presses at once still reaches the end.
        repeated = bool(trials) and trials[-1].kind is TrialKind.TOO_EARLY
        void = early and not repeated and step.kind is not TrialKind.FALSE_POSITIVE
        return Trial(
            **step._replace(kind=TrialKind.TOO_EARLY if void else step.kind)._asdict(),
            seen=response.seen,
            early=early,
            response_ms=response_ms,
            window_ms=window_ms,
            shown_db=response.shown_db,
            elapsed_s=round(self.recorder.elapsed_s + self._gap_began_s - began_s, 3),
            gaze=response.gaze,
            extras=dict(response.extras),
        )

    def _learn(self, trials: list[Trial], limit_s: float) -> Outlook:
        def think() -> Outlook:
            for trial in trials:
                self.course.learn(trial)
            return self.course.outlook()

        outlook = watched(think, self.controls, limit_s)
        if outlook.step is None or time.monotonic() >= self._findings_due_s:
            self._note_findings()
        self.show(test=self.recorder.test, progress=outlook.progress)
        return outlook

    def _note_findings(self) -> None:
        self.recorder.findings(watched(self.course.findings, self.controls, STEP_LIMIT_S))
        self.show(test=self.recorder.test)
        self._findings_due_s = time.monotonic() + FINDINGS_EVERY_S
