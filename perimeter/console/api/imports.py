"""Importing: the page opens a job, sends its files one by one, has them read, and answers what they leave open."""

from pydantic import Field
from starlette.requests import Request

from perimeter.console.desk import Desk
from perimeter.console.endpoints import Api, read_form
from perimeter.console.import_job import MAX_FILES, ImportJob, Phase
from perimeter.console.refusals import blaming
from perimeter.console.uploads import receive_file
from perimeter.console.views import View
from perimeter.core.errors import InputError
from perimeter.core.settings import Settings
from perimeter.exchange.formats import MAX_FILE_MB
from perimeter.exchange.questions import Answers, Question
from perimeter.exchange.report import Remark

LISTED = 100  # of each kind of remark

api = Api()


class AboutJob(Settings):
    job: str


class Upload(AboutJob):
    name: str = Field(max_length=4096)


class Reading(AboutJob):
    answers: dict[str, str | bool | float] = Field(default_factory=dict)
    shared: list[str] = Field(default_factory=list)
    """The keys of answers that hold for every file with the same question."""
    unsent: list[Remark] = Field(default_factory=list)


@api.get("/import")
def state(desk: Desk) -> View:
    job = desk.import_job
    return {"limits": {"file_mb": MAX_FILE_MB, "files": MAX_FILES}, "job": job and _job_view(desk, job)}


@api.post("/import/open")
def open_job(desk: Desk) -> str:
    if desk.import_job and desk.import_job.phase is Phase.READING:
        raise InputError("Another import is still running. Wait for it to finish.")
    close_job(desk)
    desk.import_job = ImportJob(desk.store, must_wait=desk.station.is_testing, on_done=desk.note_change)
    return desk.import_job.id


@api.upload("/import/file")
async def add_file(request: Request) -> None:
    form: Upload = await read_form(request, Upload)
    await receive_file(request, _job(request.app.state.desk, form).place_for(form.name), MAX_FILE_MB)


@api.post("/import/read")
def read(desk: Desk, form: Reading) -> None:
    job = _job(desk, form)
    for key, answer in form.answers.items():
        with blaming(key):
            Answers({key: answer})
    job.unsent += form.unsent
    job.read(_spread(form, job.report.questions) | form.answers)


@api.post("/import/close")
def close_job(desk: Desk) -> None:
    if desk.import_job:
        desk.import_job.discard()
    desk.import_job = None


def _spread(form: Reading, questions: list[Question]) -> dict[str, object]:
    """Only to the files that asked: an answer for all would also rescale those that follow a convention."""
    by_topic = {key.partition(":")[0]: answer for key, answer in form.answers.items() if key in form.shared}
    return {asked.key: by_topic[topic] for asked in questions if (topic := asked.key.partition(":")[0]) in by_topic}


def _job(desk: Desk, form: AboutJob) -> ImportJob:
    if desk.import_job is None or desk.import_job.id != form.job:
        raise InputError("This import was cancelled, perhaps in another tab. Choose the files again.")
    return desk.import_job


def _job_view(desk: Desk, job: ImportJob) -> View:
    def listed(items: list[Remark] | list[Question]) -> View:
        named = [{**dict(item), "file": job.given_names.get(item.file, item.file)} for item in items[:LISTED]]
        return {"items": named, "count": len(items)}

    report = job.report
    return {
        "id": job.id,
        "phase": job.phase,
        "failure": job.failure,
        "progress": job.progress and job.progress.model_dump(exclude={"file"}),
        **report.model_dump(include={"files", "added", "duplicates"}),
        "patients": {
            "items": [desk.store.patients.get(patient_id) for patient_id in report.patients[:LISTED]],
            "count": len(report.patients),
        },
        "problems": listed(job.unsent + report.problems),
        **{kind: listed(getattr(report, kind)) for kind in ("skipped", "notes", "questions", "conflicts")},
    }
