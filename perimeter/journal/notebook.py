"""Small JSON values that outlive the program, such as the operator's last choices."""

import json
from typing import Any

from perimeter.journal.database import Database


class Notebook:
    def __init__(self, database: Database, topic: str) -> None:
        self._database = database
        self._topic = topic

    def get(self, key: str, default: Any = None) -> Any:
        rows = self._database.rows("SELECT value FROM notebook WHERE topic = ? AND key = ?", (self._topic, key))
        with self._database.decoding():
            return json.loads(rows[0]["value"]) if rows else default

    def items(self) -> dict[str, Any]:
        rows = self._database.rows("SELECT key, value FROM notebook WHERE topic = ? ORDER BY rowid", (self._topic,))
        with self._database.decoding():
            return {row["key"]: json.loads(row["value"]) for row in rows}

    def put(self, key: str, value: object) -> None:
        with self._database.transaction() as sql:
            sql.execute("INSERT OR REPLACE INTO notebook VALUES (?, ?, ?)", (self._topic, key, json.dumps(value)))

    def remove(self, key: str) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM notebook WHERE topic = ? AND key = ?", (self._topic, key))
