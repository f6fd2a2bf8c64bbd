"""Seeded random SQL conditions over a table of flights, whose rows DuckDB judges."""

import datetime
import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from support import HERE

import warpfuse

SAMPLE = "tests/samples/flights_january.parquet"
COMPARISONS = ["=", "!=", "<>", "<", "<=", ">", ">="]
CARRIERS = ["9E", "AA", "AS", "B6", "DL", "EV", "F9", "FL", "HA", "MQ", "OO", "UA", "US", "VX"]
CITIES = ["", "O'Hare", "San", "San José", "San Juan", "Zürich", "a_b%", "東京", "Salt Lake City, "]


def flights():
    """The sample, with columns of text, dates, times and other numbers made from its own."""
    # The GPU bundle has the samples at another depth than the repository does.
    table = pq.read_table(next(it / SAMPLE for it in HERE.parents if (it / SAMPLE).exists()))
    rows = table.to_pylist()

    def column(make, type):
        return pa.array([make(**row) for row in rows], type)

    def tail(flight, day, **_):
        return None if flight % 17 == 0 or day == 9 else f"N{flight * 7 % 1000}{'ABC'[flight % 3]}"

    def city(dest_code, **_):
        return CITIES[dest_code % len(CITIES)] + "ab"[dest_code % 2] * (dest_code // 30)

    def remark(day, hour, flight, air_time, **_):
        return air_time and f"January {day:02}, {hour:02}h: flight {flight} took {air_time} min"

    def clock(hhmm):
        return None if hhmm is None else datetime.time(hhmm // 100 % 24, hhmm % 100)

    instants, delays = table["time_hour"], table["dep_delay"]
    derived = dict(
        carrier=column(lambda carrier_code, **_: CARRIERS[carrier_code % 14], pa.string()),
        origin=column(lambda origin_code, **_: ["EWR", "JFK", "LGA"][origin_code], pa.string()),
        tailnum=column(tail, pa.large_string()),
        dest=column(city, pa.string_view()),
        remark=column(remark, pa.string()),
        plane=column(tail, pa.string()).dictionary_encode(),
        flown=column(lambda day, **_: datetime.date(2013, 1, day), pa.date32()),
        utc_date=instants.cast(pa.date32()),
        left_at=column(lambda dep_time, **_: clock(dep_time), pa.time64("us")),
        due_at=column(lambda sched_dep_time, **_: clock(sched_dep_time), pa.time64("us")),
        local_hour=instants.cast(pa.timestamp("us", "America/New_York")),
        plain_hour=instants.cast(pa.timestamp("s")),
        hours_late=pc.divide(delays.cast(pa.float64()), 60),
        fare=pc.multiply(table["air_time"].cast(pa.decimal128(12, 2)), pa.scalar(1, pa.int8())),
        is_late=pc.greater(delays, 15),
    )
    for name, values in derived.items():
        table = table.append_column(name, values)
    return table.drop_columns(["time_hour", "carrier_code", "origin_code", "dest_code"])


def kind_of(type):
    """Columns of one kind can be compared with each other."""
    if pa.types.is_dictionary(type) or "string" in str(type):
        return "text"
    return "integer" if pa.types.is_integer(type) else str(type)


def quoted(text):
    return "'" + str(text).replace("'", "''") + "'"


class Conditions:
    """Makes conditions whose literals are at or near the values of a table."""

    def __init__(self, table, seed):
        self.table, self.random = table, random.Random(seed)
        self.kinds = {}
        for field in table.schema:
            self.kinds.setdefault(kind_of(field.type), []).append(field.name)

    def make(self, depth=3):
        roll = self.random.random()
        if depth == 0 or roll < 0.25:
            return self.test()
        if roll < 0.4:
            return f"not ({self.make(depth - 1)})"
        parts = [self.make(depth - 1) for _ in range(self.random.randint(2, 3))]
        # Some parts go without brackets, so that precedence matters.
        parts = [f"({part})" if self.random.random() < 0.7 else part for part in parts]
        return self.random.choice([" and ", " or ", " AND ", " OR "]).join(parts)

    def test(self):
        choose = self.random.choice
        kind = choose([*self.kinds, "text", "text", "text", "integer", "integer"])
        name, other = choose(self.kinds[kind]), choose(self.kinds[kind])
        how, maybe_not = choose(COMPARISONS), choose(["", "not "])
        values = [self.literal(name) for _ in range(choose([2, 3, 5, 40]))]
        tests = [
            f"{name} {how} {values[0]}",
            f'{values[0]} {how} "{name}"',
            f"{name} {how} {other}",
            f"{name} {maybe_not}between {values[0]} and {values[1]}",
            f"{name} {maybe_not}in ({', '.join(values)})",
            f"{name} {maybe_not}in ({', '.join([values[0], 'NULL', *values[2:]])})",
            choose([f"{name} is {maybe_not}null"] * 4 + [f"{name} {how} null"]),
        ]
        if kind == "bool":
            tests.append(f"{maybe_not}{name}")
        if kind == "text":
            prefix = self.prefix(self.value(name))
            tests.append(f"{maybe_not}starts_with({name}, {quoted(prefix)})")
            if not set(prefix) & set("%_"):
                tests.append(f"{name} {maybe_not}like {quoted(prefix + '%')}")
        return choose(tests)

    def value(self, name):
        while (value := self.table[name][self.random.randrange(len(self.table))].as_py()) is None:
            pass
        return value

    def prefix(self, text):
        return text[: self.random.randint(0, len(text))]

    def literal(self, name):
        value, choose = self.value(name), self.random.choice
        step = choose([0, 0, 0, -1, 1])
        match value:
            case bool():
                return str(value).lower()
            case int():
                return str(choose([value + step] * 8 + [value + 0.5, step * 10**12]))
            case float():
                return f"{value + step / 8:.17e}"
            case str():
                return quoted(choose([value, value, value, self.prefix(value), value + "é"]))
            case datetime.datetime():
                value += datetime.timedelta(seconds=step)
                return quoted(choose([value, value.replace(tzinfo=None), value.date()]))
            case datetime.date():
                return choose(["", "date "]) + quoted(value + datetime.timedelta(days=step))
            case datetime.time():
                return choose(["", "time "]) + quoted(value.replace(second=abs(step)))
            case _:
                return f"{value + type(value)(step) / 200:f}"


def assert_rows_of_duckdb(table, path, seeds, device, row_group_rows=1500):
    """Each seed's condition gives DuckDB's rows, and some columns have their values there."""
    table = table.append_column("row_idx", pa.array(np.arange(len(table))))
    warpfuse.write_table(path, table, row_group_rows=row_group_rows)
    n_partial = 0
    with duckdb.connect(config={"threads": 1}) as connection:
        # A time with no zone is in that of its column.
        connection.execute("set TimeZone = 'America/New_York'")
        # In a table of its own, DuckDB leaves no filter to PyArrow.
        connection.from_arrow(table).create("flights")
        for seed in seeds:
            conditions = Conditions(table, seed)
            where = conditions.make(depth=seed % 4)
            query = f"select row_idx from flights where {where} order by row_idx"
            expected = connection.execute(query).fetchnumpy()["row_idx"]
            name = conditions.random.choice(table.column_names[:-1])
            found = pa.table(
                warpfuse.read_table(path, ["row_idx", name], where=where, device=device)
            )
            assert np.array_equal(found["row_idx"].to_numpy(), expected), (seed, where)
            assert plain(found[name]) == plain(table[name]).take(expected), (seed, where, name)
            n_partial += 0 < len(expected) < len(table)
    # Conditions that all rows meet, or none, would show little.
    assert n_partial >= len(seeds) / 3


def plain(column):
    return column.cast(pa.string()) if kind_of(column.type) == "text" else column
