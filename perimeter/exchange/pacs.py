"""Where the PACS and the worklist are, and the association with either. Nothing is dialled until a host is set."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StringConstraints

from perimeter.core.errors import InputError, PerimeterError
from perimeter.core.settings import Settings, checked
from perimeter.journal.store import Store

if TYPE_CHECKING:
    from pynetdicom.association import Association

Host = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=253, pattern=r"^[\w.:-]+$")]
Port = Annotated[int, Field(ge=1, le=65535)]
AeTitle = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^[ -\[\]-~]+$")
]
_TOPIC = "pacs"


class PacsError(PerimeterError):
    """The other system could not be reached, or said no."""


@dataclass(frozen=True)
class Peer:
    host: str
    port: int
    ae_title: str

    def __str__(self) -> str:
        return f"{self.ae_title} at {self.host}:{self.port}"


class PacsSettings(Settings):
    host: Host
    """The PACS's name or address."""
    port: Port = 104
    """Its DICOM port."""
    ae_title: AeTitle = "ANY-SCP"
    """Its AE title."""
    our_ae_title: AeTitle = "PERIMETER"
    """The AE title that it knows this computer by."""
    send_report: bool = True
    """Send the printout as well as the values."""
    timeout_s: float = Field(15, gt=0, le=600)
    """How long to wait for each reply."""
    worklist_host: Host | None = None
    """The worklist's server, if it is not the PACS."""
    worklist_port: Port | None = None
    """The worklist's port, if it is not the PACS's."""
    worklist_ae_title: AeTitle | None = None
    """The worklist's AE title, if it is not the PACS's."""
    modality: Annotated[str, StringConstraints(pattern=r"^[A-Z0-9_]{0,16}$")] = "OPV"
    """The modality whose appointments are ours; empty for all."""

    @property
    def archive(self) -> Peer:
        return Peer(self.host, self.port, self.ae_title)

    @property
    def worklist(self) -> Peer:
        return Peer(
            self.worklist_host or self.host, self.worklist_port or self.port, self.worklist_ae_title or self.ae_title
        )


def load_settings(store: Store) -> PacsSettings | None:
    saved = store.notebook(_TOPIC).get("settings")
    return checked(PacsSettings, saved, "The PACS's settings") if saved else None


def require_settings(store: Store) -> PacsSettings:
    if settings := load_settings(store):
        return settings
    raise InputError("No PACS is set. Name one with `perimeter pacs --host HOST --port PORT --ae-title TITLE`.")


def save_settings(store: Store, settings: PacsSettings) -> None:
    store.notebook(_TOPIC).put("settings", settings.model_dump(mode="json"))


def echo(settings: PacsSettings) -> None:
    """Raises `PacsError` unless the PACS answers a C-ECHO."""
    with associated(settings, settings.archive, ["1.2.840.10008.1.1"]) as association:
        if association.send_c_echo().get("Status") != 0:
            raise PacsError(f"{settings.archive} accepted the connection, but did not answer an echo.")


@contextmanager
def associated(settings: PacsSettings, peer: Peer, sop_classes: Sequence[str]) -> Iterator["Association"]:
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
    from pynetdicom import AE

    entity = AE(settings.our_ae_title)
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = settings.timeout_s
    entity.network_timeout = None  # we are the idle party while a printout is drawn
    for sop_class in sop_classes:
        entity.add_requested_context(sop_class, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    try:
        association = entity.associate(peer.host, peer.port, ae_title=peer.ae_title)
    except (socket.gaierror, UnicodeError) as error:
        raise PacsError(f"There is no computer called {peer.host}.") from error
    if not association.is_established:
        raise PacsError(_refusal(association, peer, settings))
    # Each request ends in a small packet, which TCP would otherwise hold back for 40 ms.
    if (link := association.dul.socket) and link.socket:
        link.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        yield association
    except BaseException:
        association.abort()
        raise
    association.release()


def _refusal(association: "Association", peer: Peer, settings: PacsSettings) -> str:
    if association.is_rejected:
        return f"{peer} refused us. Check its AE title, and that it knows this computer as {settings.our_ae_title}."
    if association.rejected_contexts:
        return f"{peer} does not offer {association.rejected_contexts[0].abstract_syntax.name}."  # type: ignore[union-attr]
    return f"{peer} did not answer. Check the address, and that it is running."
