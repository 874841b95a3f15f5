"""Every command and public function, at the usual size and at ten times that.

    python -m benchmarks.everything DATA_FOLDER [--only testing records research]

The baseline is a Python that only imports numpy. Commands include their start-up; functions are timed warm.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path

from pydicom import Dataset
from pynetdicom import AE, AllStoragePresentationContexts, evt, sop_class

import perimeter
from benchmarks.exchange import write_fields
from perimeter.device.registry import build_emulator
from perimeter.device.trace import TraceEvent
from perimeter.examination.examination import Examination
from perimeter.journal.records import Patient
from perimeter.progression.eye import progression

Job = tuple[str, Callable[[], object]]
COMMAND = [sys.executable, "-m", "perimeter"]
GROUPS = ["testing", "records", "research"]
QUICK_NORMALS = ["--set", 'strategies=["zest"]']
AT_ONCE = ["--gap-ms", 0, "--yes"]


def command(*arguments: object) -> Callable[[], object]:
    return partial(subprocess.run, [*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def server(*arguments: object) -> Callable[[], object]:
    """Until it prints where it listens."""

    def start() -> None:
        with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as program:
            assert any("127.0.0.1" in line for line in program.stdout)
            program.kill()

    return start


def enlarged(source: Path, times: int) -> Path:
    """The same eyes again under new IDs."""
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with Path(source.name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([f"{row[0]}-{copy}", *row[1:]] for copy in range(times) for row in rows)])
    return Path(source.name)


def answer(strategy: str) -> None:
    test = perimeter.start(strategy, pattern="pattern.csv", age=60, seed=1)
    while (ask := test.propose()) is not None:
        test.update(seen=ask.db < 28)


def present(count: int) -> None:
    with perimeter.open_device("sim-henson", eye="OD", instant=True) as device:
        for _ in range(count):
            device.present(perimeter.StaticStimulus(9, 9, 25))


def testing(size: int) -> Iterator[Job]:
    """Usually 52 locations."""
    grid = sorted(((x, y) for x in range(-25, 26, 2) for y in range(-25, 26, 2)), key=lambda point: hash(point) % 997)
    Path("pattern.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in grid[: 52 * size]), encoding="utf-8")
    who = ["--eye", "OS", "--patient", "live", "--age", 60, "--pattern", "pattern.csv", "--seed", 1]
    store, pattern = perimeter.Store(), perimeter.load_pattern("pattern.csv")
    order = perimeter.Order(
        patient="live", eye="OS", age_years=60, pattern=pattern, profile=perimeter.load_profile("sim-henson")
    )
    yield "--help", command("--help")
    yield "devices", command("devices")
    yield "emulate (start)", server("emulate", "compass", "--port", 0)
    yield "run", command("run", "--device", "sim-henson", *who, *AT_ONCE)
    yield "run --strategy joint", command("run", "--device", "sim-henson", "--strategy", "joint", *who, *AT_ONCE)
    with build_emulator("octopus900", eye="OS") as emulator:
        wired = ["--device", "octopus900", "--address", emulator.address]
        yield "check", command("check", *wired)
        yield "run over TCP", command("run", *wired, *who, *AT_ONCE, "--trace", "trace.jsonl")
    yield "replay", command("replay", "trace.jsonl")

    def stop_near_the_end(event: TraceEvent) -> None:
        if event.kind == "returned" and (halted.snapshot.progress or 0) > 0.9:
            halted.command("stop")

    halted = Examination(order, gap_ms=0, trace=stop_near_the_end)
    halted.run()
    yield "resume", command("resume", halted.test_id, *AT_ONCE)
    test = Examination(order, gap_ms=0).run()
    yield "show", command("show", test.id)
    yield "analyse", command("analyse", test.id)
    yield "report", command("report", test.id, "--out", "page.pdf")
    yield "export dicom", command("export", test.id, "--format", "dicom", "--out", "field.dcm")
    yield "start('zest')", partial(answer, "zest")
    yield "start('joint')", partial(answer, "joint")
    yield "open_device()", partial(present, 300 * size)
    yield "Examination.run()", lambda: Examination(order, gap_ms=0).run()
    yield "write_report()", lambda: perimeter.write_report(test, store.patients.require("live"), "page.pdf")


@contextmanager
def archive(appointments: int) -> Iterator[int]:
    def schedule(_event: object) -> Iterator[tuple[int, Dataset]]:
        for number in range(appointments):
            entry = Dataset()
            entry.PatientID, entry.PatientName = f"booked {number}", f"Number^{number}"
            yield 0xFF00, entry

    entity = AE("ARCHIVE")
    entity.supported_contexts = AllStoragePresentationContexts
    entity.add_supported_context(sop_class.Verification)
    entity.add_supported_context(sop_class.ModalityWorklistInformationFind)
    handlers = [(evt.EVT_C_STORE, lambda _: 0), (evt.EVT_C_FIND, schedule)]
    listening = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    try:
        yield listening.server_address[1]
    finally:
        listening.shutdown()


def records(size: int) -> Iterator[Job]:
    """Usually 3,000 stored fields, 12 visits of one eye, 10 tests to send and 30 appointments."""
    write_fields(Path("fields.csv"), 3000 * size)
    yield "import", command("import", "fields.csv")
    store = perimeter.Store()
    ids = [summary.id for summary in store.summaries(limit=100 * size)]
    for number, test in enumerate(map(store.test, ids[: 12 * size])):
        visit = {"id": f"visit{number}", "patient": "live", "eye": perimeter.Eye.OD, "day": None, "started_at": None}
        store.add(test.model_copy(update=visit | {"age_years": 50 + number / 4}))
    yield "exams", command("exams")
    yield "console (start)", server("console", "--port", 0, "--no-browser")
    yield "progression", command("progression", "--patient", "live", "--eye", "OD", "--out", "trend.pdf")
    yield "export --all", command("export", "--all", "--format", "csv", "--pattern", "24-2", "--out", "all.csv")
    yield "backup", command("backup", "copy.zip")
    with archive(30 * size) as port:
        yield "pacs --check", command("pacs", "--host", "127.0.0.1", "--port", port, "--ae-title", "ARCHIVE", "--check")
        yield "worklist", command("worklist")
        yield "send", command("send", *ids[: 10 * size])
    yield "import_files()", lambda: perimeter.import_files(["fields.csv"], store=perimeter.Store(new_folder()))
    yield "analyse()", lambda: [perimeter.analyse(store.test(test_id)) for test_id in ids]
    yield "progression()", lambda: progression(store, "live", "OD")
    yield "export_file()", lambda: perimeter.export_file(ids, "json", "some.json")
    yield "back_up()", lambda: perimeter.back_up(".")
    yield "restore()", lambda: perimeter.restore("copy.zip", home=new_folder())
    yield "restore", partial(command("restore", "copy.zip"), env=os.environ | {"PERIMETER_HOME": str(new_folder())})


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir="."))


def research(size: int, data: Path) -> Iterator[Job]:
    """Usually the public data as they are, and 100,000 simulated tests."""
    names = ("uwhvf_24d2", "lei_paired_24d2", "sunyiu_healthy_24d2", "halifax_retest_24d2")
    clinic, paired, healthy, retests = (enlarged(data / f"{name}.csv", size) for name in names)
    yield "simulate", command("simulate", "--fields", clinic, "--strategy", "zest", "--repeats", 41)
    yield "paper", command("paper", "aize", "--data", data, "--repeats", 10 * size)
    yield "progression-experiment", command("progression-experiment", "--set", f"series={3000 * size}")
    yield "fit priors", command("fit", "priors", "--fields", clinic, "--healthy", healthy, "--out", "model.json")
    yield "fit structure", command("fit", "structure", "--fields", paired, "--out", "model.json")
    yield "fit retest", command("fit", "retest", "--fields", retests, "--out", "model.json")
    yield "fit normals", command("fit", "normals", "--healthy", healthy, "--out", "model.json", *QUICK_NORMALS)
    yield "simulate()", lambda: perimeter.simulate(clinic, ["zest"], repeats=41)
    study = perimeter.Study(cohorts=[{"fields": paired}], strategies=["zest", "aize"], repeats=40)
    yield "run_study()", lambda: perimeter.run_study(study)


def seconds(job: Callable[[], object]) -> float:
    began_s = time.perf_counter()
    job()
    return time.perf_counter() - began_s


def times_s(size: int, data: Path, only: list[str]) -> dict[str, float]:
    groups = {"testing": testing(size), "records": records(size), "research": research(size, data)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["PERIMETER_HOME"] = str(Path(folder, "home"))
        perimeter.Store().patients.admit(Patient(id="live"))
        return {
            name: min(seconds(job) for _ in range(2 if name.endswith(")") else 1))
            for group in only
            for name, job in groups[group]
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    options = parser.parse_args()
    baseline_s = min(seconds(partial(subprocess.run, [sys.executable, "-c", "import numpy"])) for _ in range(5))
    usual, large = (times_s(size, options.data.resolve(), options.only) for size in (1, 10))
    print(f"Baseline: {baseline_s:.2f} s\n\n| | Usual, s | × baseline | Ten times, s | Growth |\n|---|---|---|---|---|")
    for name, usual_s in usual.items():
        ratio, growth = usual_s / baseline_s, large[name] / usual_s
        print(f"| `{name}` | {usual_s:.3f} | {ratio:.1f} | {large[name]:.3f} | {growth:.1f} |")


if __name__ == "__main__":
    main()
