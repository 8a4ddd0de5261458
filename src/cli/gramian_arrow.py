#!/usr/bin/env python3
"""Sends a Parquet or Arrow file to the gramian command as CSV. table/arrow.cpp says in what form.

After the file, the arguments are pairs of a column's name and the time zone in which its dates are wanted.
"""

from __future__ import annotations

import csv
import signal
import sys
from collections.abc import Iterator
from typing import Any

try:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet
except ImportError:
    sys.exit(f"Parquet and Arrow files need pyarrow: {sys.executable} -m pip install pyarrow")

BATCH_ROWS = 16_384


def opened(path: str) -> tuple[Any, Iterator[Any]]:
    """The schema, and the rows in batches."""
    source = pa.memory_map(path)
    start = source.read_at(4, 0)
    if start == b"PAR1":
        file = pyarrow.parquet.ParquetFile(source)
        return file.schema_arrow, file.iter_batches(BATCH_ROWS)
    if start == b"ARRO":
        file = pa.ipc.open_file(source)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    stream = pa.ipc.open_stream(source)
    return stream.schema, iter(stream)


def sent_as(kind: Any) -> Any:
    """None for a type that is not read."""
    types = pa.types
    if types.is_dictionary(kind):
        return sent_as(kind.value_type)
    if types.is_floating(kind):
        return pa.float64()  # the shortest text of a single would be another double
    if (
        types.is_string(kind)
        or types.is_large_string(kind)
        or str(kind) == "string_view"
        or types.is_null(kind)
    ):
        return pa.large_string()
    dates = types.is_date, types.is_time, types.is_timestamp
    tests = types.is_integer, types.is_boolean, types.is_decimal, *dates
    return kind if any(test(kind) for test in tests) else None


def type_names(schema: Any) -> list[str]:
    of_pandas = (schema.pandas_metadata or {}).get("columns", [])
    declared = {each["name"] for each in of_pandas if each["pandas_type"] == "categorical"}

    indexes = (schema.pandas_metadata or {}).get("index_columns", [])

    def name_of(field: Any) -> str:
        if extension := (field.metadata or {}).get(b"ARROW:extension:name"):
            return str(extension.decode())
        if sent_as(field.type) is None:
            return str(field.type)
        if field.name in indexes:
            return "index"
        if pa.types.is_dictionary(field.type) or field.name in declared:
            return "category"
        if field.type == pa.float32():
            return "single"
        return "text" if sent_as(field.type) == pa.large_string() else "plain"

    return [name_of(field) for field in schema]


def zone_of(field: Any, wanted: dict[str, str]) -> str:
    """The named zone in which a column's dates are sent, if any. A fixed offset has no name."""
    own: str = getattr(field.type, "tz", None) or ""
    return own and wanted.get(field.name.casefold(), "" if own[0] in "+-" else own)


def plain(column: Any, zone: str) -> Any:
    if zone:
        return column.cast(pa.timestamp(column.type.unit, zone))
    if (kind := sent_as(column.type)) is None:
        return pa.nulls(len(column), pa.int8())
    if pa.types.is_dictionary(column.type):
        return column.dictionary.cast(kind).take(column.indices)
    return column.cast(kind)


def send(path: str, *pairs: str) -> None:
    schema, batches = opened(path)
    wanted = dict(zip(map(str.casefold, pairs[::2]), pairs[1::2], strict=True))
    zones = [zone_of(field, wanted) for field in schema]
    sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    header = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
    header.writerows([[*schema.names, "0"], [*type_names(schema), "0"], [*zones, "0"]])
    sys.stdout.flush()
    for batch in batches:
        columns = [*map(plain, batch.columns, zones), pa.repeat(0, batch.num_rows)]
        rows = pa.record_batch(columns, names=[""] * len(columns))
        pyarrow.csv.write_csv(rows, sys.stdout.buffer, pyarrow.csv.WriteOptions(include_header=False))
    sys.stdout.flush()


if __name__ == "__main__":
    for each in (signal.SIGPIPE, signal.SIGINT):  # the command says why it stopped
        signal.signal(each, signal.SIG_DFL)
    try:
        send(*sys.argv[1:])
    except (OSError, pa.ArrowException) as error:
        sys.exit(f"pyarrow: {error}")
