"""structlog events, as JSON lines in the data folder. Log a test's ID, never a name or a birth date."""

import structlog

from perimeter.core.log_file import sink

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    sink,
    wrapper_class=structlog.stdlib.BoundLogger,
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ],
)
