"""structlog events, as JSON lines in the data folder. Log a test's ID, never a name or a birth date."""

import logging
from logging.handlers import RotatingFileHandler

import structlog

from perimeter.core.home import data_folder
from perimeter.core.text_files import MEGABYTE

_sink = logging.getLogger("perimeter")
_sink.addHandler(logging.NullHandler())  # a program that imports us decides where its logs go

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    _sink,
    wrapper_class=structlog.stdlib.BoundLogger,
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ],
)


def log_to_data_folder() -> None:
    path = data_folder("logs") / "perimeter.log"
    _sink.addHandler(RotatingFileHandler(path, maxBytes=5 * MEGABYTE, backupCount=3, encoding="utf-8", delay=True))
    _sink.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not bury its own message under the log's complaints
