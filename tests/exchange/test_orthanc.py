"""A real PACS and worklist: Debian's Orthanc, which the test starts and holds to the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydicom import dcmread

from perimeter.journal.store import Store
from tests.exchange.conftest import PATIENT, STARTED_AT
from tests.exchange.files import data_set, imported, saved
from tests.support import program, run_command, unavailable

WORKLIST_PLUGIN = Path("/usr/share/orthanc/plugins/libModalityWorklists.so")
LISTEN = "0A"
LOOPBACK = "0100007F"


def listening_addresses(pid):
    """As the kernel lists them: address and port in hexadecimal."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            sockets.add(descriptor.readlink().name)
    tables = (table for name in ("tcp", "tcp6") if (table := Path(f"/proc/{pid}/net/{name}")).exists())
    rows = (line.split() for table in tables for line in table.read_text("ascii").splitlines()[1:])
    return [row[1] for row in rows if row[3] == LISTEN and f"socket:[{row[9]}]" in sockets]


def confining_environment(folder):
    shim = folder / "loopback_only.so"
    source = Path(__file__).with_name("loopback_only.c")
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
    environment = os.environ | {"LD_PRELOAD": str(shim)}
    proof = "import socket; s = socket.socket(); s.bind(('', 0)); assert s.getsockname()[0] == '127.0.0.1'"
    subprocess.run([sys.executable, "-c", proof], env=environment, check=True)
    return environment


@pytest.fixture
def orthanc(tmp_path):
    executable = program("Orthanc")
    if not WORKLIST_PLUGIN.exists():
        unavailable("needs Orthanc's worklist plug-in")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    storage, worklists = tmp_path / "storage", tmp_path / "worklists"
    worklists.mkdir()
    configuration = {
        "StorageDirectory": str(storage),
        "IndexDirectory": str(tmp_path / "index"),
        "HttpServerEnabled": False,
        "DicomAet": "ORTHANC",
        "DicomPort": port,
        "DicomCheckCalledAet": True,
        "DefaultEncoding": "Latin1",
        "DicomModalities": {"perimeter": ["PERIMETER", "127.0.0.1", port]},
        "Plugins": [str(WORKLIST_PLUGIN)],
        "Worklists": {"Enable": True, "Database": str(worklists)},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(configuration), encoding="utf-8")
    command = [executable, f"--logfile={tmp_path / 'orthanc.log'}", tmp_path / "orthanc.json"]
    with subprocess.Popen(command, env=confining_environment(tmp_path)) as server:
        try:
            while server.poll() is None and not listening_addresses(server.pid):
                time.sleep(0.05)
            assert server.poll() is None, (tmp_path / "orthanc.log").read_text("utf-8")
            assert listening_addresses(server.pid) == [f"{LOOPBACK}:{port:04X}"]
            yield SimpleNamespace(port=port, storage=storage, worklists=worklists)
        finally:
            server.kill()


def schedule(orthanc, patient_id, name, born, day, clock, modality="OPV"):
    step = data_set(Modality=modality, ScheduledProcedureStepStartDate=day, ScheduledProcedureStepStartTime=clock)
    entry = data_set(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID="1.2.840.10008.5.1.4.31",
        SOPInstanceUID="2.25.1",
        PatientID=patient_id,
        PatientName=name,
        PatientBirthDate=born,
        AccessionNumber=f"A{clock}",
        StudyInstanceUID=f"2.25.7{clock}",
        ScheduledProcedureStepSequence=[step],
    )
    saved(entry, orthanc.worklists / f"{patient_id}.wl")


def test_a_clinic_day_from_the_worklist_to_the_archive(orthanc, store, examined, tmp_path):
    day = f"{STARTED_AT:%Y%m%d}"
    schedule(orthanc, PATIENT.id, "Ångström^Zoë", "19610409", day, "1400")
    schedule(orthanc, "early", "Okafor^Ben", "19500101", day, "0900")
    schedule(orthanc, "tomorrow", "Lee^Ann", "19500101", "20240306", "0900")
    schedule(orthanc, "scan", "Roy^Mia", "19500101", day, "1000", modality="CT")

    run_command("pacs", "--host", "127.0.0.1", "--port", orthanc.port, "--ae-title", "ORTHANC", "--check")
    worklist = json.loads(run_command("worklist", "--day", STARTED_AT.date(), "--json").stdout)
    assert [entry["patient"]["id"] for entry in worklist["appointments"]] == ["early", PATIENT.id]
    admitted = store.patients.get(PATIENT.id)
    assert (admitted.name, admitted.birth_date) == ("Ångström, Zoë", date(1961, 4, 9))

    tests = [examined(eye="OD", trials=[]), examined(eye="OS", trials=[])]
    delivery = json.loads(run_command("send", *(test.id for test in tests), "--json").stdout)
    assert delivery == {"sent": [test.id for test in tests], "waiting": []}

    stored = [dcmread(path) for path in orthanc.storage.rglob("*") if path.is_file()]
    assert {(dataset.AccessionNumber, dataset.StudyInstanceUID) for dataset in stored} == {("A1400", "2.25.71400")}
    assert sum(dataset.get("EncapsulatedDocument", b"").startswith(b"%PDF") for dataset in stored) == 2
    assert sorted(imported(Store(tmp_path / "elsewhere"), orthanc.storage), key=lambda test: test.eye) == tests
