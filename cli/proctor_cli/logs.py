"""The service's log: a JSON object a line, or words on a terminal. No keys, and no samples."""

import json
import logging
import sys
from datetime import UTC, datetime

_CONTEXT = ("run", "team", "chunk", "chunks", "samples")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        context = {name: getattr(record, name) for name in _CONTEXT if hasattr(record, name)}
        if record.exc_info:
            context["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
            return json.dumps(head | context)
        details = "".join(f" {name}={value}" for name, value in context.items())
        return f"{time[11:19]} {record.getMessage()}{details}"


def start_logging() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log = logging.getLogger("proctor")
    for logger in (log, logging.getLogger("proctor_api")):
        logger.setLevel(logging.INFO)
    return log
