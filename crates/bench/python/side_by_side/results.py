"""Reads the benchmark's results, and picks the setting that stands for each codec."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

COPY = "copy"
# An error of up to this many bounds is taken for rounding. A larger one voids the result.
ROUNDING_LIMIT = 2


class Score(NamedTuple):
    """A ratio, and speeds in GB/s. `compress` is 0 if the GPU does not do it."""

    ratio: float
    compress: float
    decompress: float
    is_within_bound: bool = True


class Case(NamedTuple):
    """An input at one size and bound. `rel` is None if it is lossless."""

    part: str
    input: str
    rel: float | None
    n_bytes: int
    source_bytes: int


# The sound settings of each codec. A codec that was tried and has none maps to an empty list.
Settings = dict[str, list[Score]]
# One score for each codec that was tried, or None if no setting was sound.
Row = dict[str, Score | None]
Pick = Callable[[list[Score]], Score]


def fastest(scores: list[Score]) -> Score:
    return min(scores, key=round_trip_time)


def smallest(scores: list[Score]) -> Score:
    return min(scores, key=lambda score: (-score.ratio, round_trip_time(score)))


def round_trip_time(score: Score) -> float:
    return sum(1 / speed for speed in (score.compress, score.decompress) if speed)


PICKS: dict[str, Pick] = {"smallest": smallest, "fastest": fastest}


def is_ours(codec: str) -> bool:
    return codec.startswith("warpfuse")


def in_order(codecs: Iterable[str]) -> list[str]:
    """Ours from the fastest to the smallest, and then the peers."""
    return sorted(
        set(codecs) - {COPY}, key=lambda it: (not is_ours(it), it == "warpfuse max", it.lower())
    )


class Results:
    """One run of the benchmark."""

    def __init__(self, path: Path) -> None:
        self.devices: set[str] = set()
        self.cases: dict[Case, Settings] = {}
        # The inputs on which each codec went wrong in each way, once for each trial.
        self.faults: dict[tuple[str, str], list[str]] = {}
        for line in path.read_text().splitlines():
            self.add(line)

    def add(self, line: str) -> None:
        record = json.loads(line)
        codec, n_bytes = record["codec"], record["bytes"]
        case = Case(record["part"], record["input"], record["rel"], n_bytes, record["source_bytes"])
        self.devices.add(record["device"])
        scores = self.cases.setdefault(case, {}).setdefault(codec, [])
        fault = record.get("failure")
        if not fault and record["n_wrong"]:
            is_rounding = case.rel and record["max_error"] <= ROUNDING_LIMIT * record["bound"]
            fault = None if is_rounding and not is_ours(codec) else "decoded wrong values"
        if fault:
            self.faults.setdefault((codec, fault), []).append(case.input)
            return
        times = record["compress_ns"], record["decompress_ns"]
        compress, decompress = (n_bytes / max(ns, 1) for ns in times)
        ratio = n_bytes / record["packed_bytes"]
        scores.append(Score(ratio, compress, decompress, not record["n_wrong"]))

    def bounds(self) -> list[float]:
        """The fields' bounds, in the order of the run."""
        return list(dict.fromkeys(c.rel for c in self.cases if c.part == "field" and c.rel))

    def rows(self, part: str, rel: float | None, pick: Pick) -> dict[Case, Row]:
        return {
            case: {codec: pick(scores) if scores else None for codec, scores in settings.items()}
            for case, settings in self.cases.items()
            if (case.part, case.rel) == (part, rel)
        }


def shared(rows: dict[Case, Row]) -> tuple[list[str], dict[Case, dict[str, Score]]]:
    """The codecs that have any score, and the cases in which all of them have one."""
    codecs = list(dict.fromkeys(codec for row in rows.values() for codec in row if row[codec]))
    scored = {case: {codec: s for codec, s in row.items() if s} for case, row in rows.items()}
    return codecs, {case: row for case, row in scored.items() if row and len(row) == len(codecs)}


def mean(rows: dict[Case, Row]) -> tuple[Row, int]:
    """Geometric means over the cases that all codecs share, and how many those are."""

    def average(scores: list[Score]) -> Score:
        ratio, compress, decompress = (geometric_mean(s[idx] for s in scores) for idx in range(3))
        return Score(ratio, compress, decompress, all(s.is_within_bound for s in scores))

    codecs, common = shared(rows)
    return {c: average([row[c] for row in common.values()]) for c in codecs if common}, len(common)


def total(rows: dict[Case, Row]) -> tuple[Row, int]:
    """The same for a table, whose columns' sizes and times add up."""
    codecs, common = shared(rows)

    def rate(rates: Iterable[float]) -> float:
        parts = [(case.source_bytes, rate) for case, rate in zip(common, rates, strict=True)]
        cost = sum(n_bytes / rate for n_bytes, rate in parts)
        return sum(n_bytes for n_bytes, _ in parts) / cost

    def add_up(codec: str) -> Score:
        ratio, compress, decompress = (rate(r[codec][i] for r in common.values()) for i in range(3))
        return Score(ratio, compress, decompress)

    return {codec: add_up(codec) for codec in codecs if common}, len(common)
