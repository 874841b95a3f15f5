"""Files and folders into the journal. What cannot go in is named with its cause, and stops nothing else."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from perimeter.core.errors import InputError
from perimeter.exchange import duplicates
from perimeter.exchange.anonymity import is_our_pseudonym
from perimeter.exchange.formats import entries_in
from perimeter.exchange.identity import ConflictError, Identities
from perimeter.exchange.questions import Answers, Question, Source, UnansweredError
from perimeter.exchange.readers.findings import NO_ID, CompanionError, Finding, NoFieldsError
from perimeter.exchange.report import ImportReport, Progress, Remark
from perimeter.journal.store import Store, new_test_id

TESTS_A_TRANSACTION = 50  # some hundredths of a second, which a live test can wait
MAX_PROBLEMS_A_FILE = 100

PathLike = str | os.PathLike[str]


def import_files(
    paths: PathLike | Iterable[PathLike],
    answers: Mapping[str, object] | None = None,
    *,
    store: Store | None = None,
    progress: Callable[[Progress], None] | None = None,
    ask: Callable[[Question], str | None] | None = None,
) -> ImportReport:
    """Import files and whole folders.

    `answers` holds what the files do not say, by topic (`{"scale": 4000}`) or by a question's key. What is still
    open goes to `ask`, if given, and otherwise into the report.
    """
    given = dict(answers or {})
    Answers(given)  # refuses a bad answer before any work
    store = store or Store()
    report = ImportReport()
    named = dict.fromkeys(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    files = list(_files(named, report))

    def tell(path: Path, tests_read: int) -> None:
        if progress:
            so_far = report.added + report.duplicates + tests_read
            progress(Progress(file=str(path), files_done=report.files, files_total=len(files), tests_read=so_far))

    for path in files:
        report.absorb(_import_asking(_FileImport(store, path, tell, in_folder=path not in named), given, ask))
    report.patients = list(dict.fromkeys(report.patients))
    return report


def _files(paths: Iterable[Path], report: ImportReport) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        report.problems.append(Remark(file=str(error.filename), text=f"{error.filename}: {error.strerror}."))

    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, subfolders, names in os.walk(path, onerror=unreadable):  # follows no link, so meets no loop
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _import_asking(
    job: "_FileImport", given: dict[str, object], ask: Callable[[Question], str | None] | None
) -> ImportReport:
    """Questions are put between passes over the file, so that no transaction waits for a person."""
    answers = dict(given)
    report = job.run(Answers(answers))
    while ask and (new := {q.key: text for q in report.questions + report.conflicts if (text := ask(q))}):
        if new.items() <= answers.items():
            break
        answers |= new
        given |= {key: value for key, value in new.items() if key.startswith("patient:")}  # people recur in files
        report = job.run(Answers(answers)).after(report)
    return report


class _FileImport:
    def __init__(self, store: Store, path: Path, tell: Callable[[Path, int], None], *, in_folder: bool) -> None:
        self._store = store
        self._path = path
        self._tell = tell
        self._in_folder = in_folder
        self._report = ImportReport()
        self._asked: set[str] = set()

    def run(self, answers: Answers) -> ImportReport:
        self._tell(self._path, 0)
        source = Source(self._path, answers.about_file(self._path))
        identities = Identities(self._store, source, answers, sole_id=_sole_id(source))
        report = self._pass(source, identities)
        if identities.held_back:
            identities.trust_ages = not report.conflicts
            report = self._pass(source, identities).after(report)
        if report.added:
            report.notes = [self._remark(note) for note in sorted(source.notes)]
        return report

    def _pass(self, source: Source, identities: Identities) -> ImportReport:
        self._report = report = ImportReport(files=1)
        self._asked = set()
        findings = self._findings(source)
        while batch := list(islice(findings, TESTS_A_TRANSACTION)):
            with self._store.database.transaction():
                for place, found in batch:
                    with self._reported(place):
                        self._file(found, identities)
            self._tell(self._path, report.added + report.duplicates)
        if report == ImportReport(files=1):
            report.problems.append(self._remark("it holds no tests"))
        return report

    def _findings(self, source: Source) -> Iterator[tuple[str, Finding]]:
        with self._reported(""):
            for entry in entries_in(source):
                found = None
                with self._reported(entry.place):
                    found = entry.read()
                if found:
                    yield entry.place, found
                if len(self._report.problems) >= MAX_PROBLEMS_A_FILE:
                    raise InputError(f"given up after {MAX_PROBLEMS_A_FILE} problems")

    def _file(self, found: Finding, identities: Identities) -> None:
        store, mark = self._store, duplicates.fingerprint(found)
        if holder := duplicates.patient_holding(store, mark):
            identities.confirm(holder)
            self._report.duplicates += 1
            return
        patient = identities.identify(found)
        test = found.test.model_copy(update={"patient": patient.id})
        if is_our_pseudonym(store, patient.id):
            self._report.duplicates += 1
            return
        if stored := duplicates.is_stored(store, test):
            identities.confirm(patient.id)
        identities.admit(found, patient)
        if stored:
            self._report.duplicates += 1
            return
        if store.database.rows("SELECT 1 FROM tests WHERE id = ?", (test.id,)):
            test = test.model_copy(update={"id": new_test_id()})
        store.add(test, fingerprint=mark)
        self._report.tests.append(test.id)
        if self._report.patients[-1:] != [patient.id]:
            self._report.patients.append(patient.id)

    @contextmanager
    def _reported(self, place: str) -> Iterator[None]:
        report = self._report
        try:
            yield
        except UnansweredError as error:
            questions = report.conflicts if isinstance(error, ConflictError) else report.questions
            if error.question.key not in self._asked:
                self._asked.add(error.question.key)
                questions.append(error.question.model_copy(update={"file": str(self._path)}))
        except InputError as error:
            harmless = isinstance(error, NoFieldsError if self._in_folder else CompanionError)
            (report.skipped if harmless else report.problems).append(self._remark(str(error), place))
        except OSError as error:
            report.problems.append(self._remark(f"it cannot be read: {error.strerror}"))

    def _remark(self, text: str, place: str = "") -> Remark:
        name = self._path.name
        if not text.startswith((f"{name},", f"{name} ")):
            text = f"{', '.join(filter(None, (name, place)))}: {text}"
        return Remark(file=str(self._path), text=text.rstrip(".") + ".")


def _sole_id(source: Source) -> str | None:
    """The ID that the user gave, unless the file has several people who lack one."""
    people: set[str] = set()
    with suppress(InputError, UnansweredError, OSError):  # the import itself reports these
        for entry in entries_in(source) if source.choices.patient else ():
            with suppress(InputError, UnansweredError):
                if (found := entry.read()).patient.id == NO_ID:
                    people.add(found.person)
    return source.choices.patient if len(people) == 1 else None
