import csv
import json


def comparable(json_lines):
    """The result maps without what differs from run to run."""
    return [json.loads(line) | {"latency_ms": None} for line in json_lines.splitlines()]


def statuses(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return {row["file"]: row["status"] for row in csv.DictReader(file)}
