"""Where the logs go. Apart from `logs`, so that a command that logs nothing never loads structlog."""

import logging
from logging.handlers import RotatingFileHandler

from perimeter.core.home import data_folder

MAX_LOG_BYTES = 5_000_000

sink = logging.getLogger("perimeter")
sink.addHandler(logging.NullHandler())  # a program that imports us decides where its logs go


def log_to_data_folder() -> None:
    path = data_folder("logs") / "perimeter.log"
    sink.addHandler(RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=3, encoding="utf-8", delay=True))
    sink.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not bury its own message under the log's complaints
