#!/usr/bin/env python3
"""Writes the Vortex files of this folder from the sample table. Needs vortex-data 0.90."""

# mypy: disable-error-code="import-not-found, import-untyped"

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import vortex

HERE = Path(__file__).resolve().parent
flights = pq.read_table(HERE.parents[3] / "tests/samples/flights_january.parquet")
vortex.io.write(flights, str(HERE / "flights.vortex"))

# Other types, which Vortex gives other encodings.
first = flights.slice(0, 3000)
miles = first["distance"].cast(pa.float64())
kinds = {
    "hours": pc.round(pc.divide(first["air_time"].cast(pa.float64()), 60), 2),
    "speed": pc.divide(miles, first["air_time"]).cast(pa.float32()),
    "is_late": pc.greater(first["arr_delay"], 0),
    "date": first["time_hour"].cast(pa.date32()),
    "fare": pc.divide(miles, 8).cast(pa.decimal128(15, 3)),
    "atoms": pc.multiply(miles, 2.0**70).cast(pa.decimal128(38, 0)),
    "flight": first["flight"].cast(pa.string()),
}
vortex.io.write(pa.table(kinds), str(HERE / "kinds.vortex"))

# Enough rows that columns of different widths are cut in different places.
year = pa.concat_tables([flights] * 12).sort_by("day")
long = {"day": year["day"].cast(pa.int8()), "time_hour": year["time_hour"].sort()}
vortex.io.write(pa.table(long), str(HERE / "long.vortex"))

# One array and not a table, in an encoding that has no mapping.
vortex.io.VortexWriteOptions.compact().write(
    vortex.array(first["flight"].combine_chunks()), str(HERE / "compact.vortex")
)

# Text in each encoding that Vortex chooses for it, and nested types.
rows = first.to_pylist()
notes = [f"vol {r['flight']} prévu à {r['sched_dep_time']}, {r['distance']} miles" for r in rows]
delays = [r["arr_delay"] for r in rows]
text = {
    "carrier": [f"carrier {r['carrier_code']}" for r in rows],
    "status": [d and ("late" if d > 0 else "early") or None for d in delays],
    "note": [None if d is None else note for d, note in zip(delays, notes, strict=True)],
    "incident": [note if d is None else None for d, note in zip(delays, notes, strict=True)],
    "year": [str(r["year"]) for r in rows],
    "route": [bytes([200 + r["origin_code"], r["dest_code"]]) for r in rows],
    "times": [r["dep_time"] and [r["dep_time"], r["arr_time"]][: r["hour"] % 3] for r in rows],
    "leg": [{"miles": r["distance"], "to": f"airport {r['dest_code']}"} for r in rows],
}
vortex.io.write(pa.table(text), str(HERE / "text.vortex"))
