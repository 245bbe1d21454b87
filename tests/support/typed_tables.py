"""Seeded tables of every column type, the routes by which they reach rsql, and bins and rules by brute force.

A value is written as text. `meaning` turns that text, or whatever rsql or an engine gives back for it, into something
that Python compares exactly. Nothing here shares code with rsql.
"""

import itertools
import json
import operator
import re
import uuid
from collections.abc import Callable
from datetime import time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rsql

ROUTES = ("arrow", "pyarrow parquet", "duckdb parquet", "duckdb", "postgres")
NUMBERS, MOMENTS = ("integer", "float", "decimal"), ("date", "timestamp", "instant")
ORDERED = (*NUMBERS, *MOMENTS, "time", "duration")
MICROSECONDS = {"d": 86_400 * 10**6, "h": 3600 * 10**6, "min": 60 * 10**6, "s": 10**6, "ms": 1000, "us": 1}
_table_names = (f"typed_{n}" for n in itertools.count())


def meaning(kind, value):
    """None for missing, a number for an ordered kind (microseconds for times), and otherwise text."""
    if value is None:
        return None
    if kind in NUMBERS:
        number = Decimal(str(value))
        return None if number.is_nan() else number
    if kind in MOMENTS:
        return _moment(str(value))
    if kind == "time":
        clock = time.fromisoformat(str(value))
        return ((clock.hour * 60 + clock.minute) * 60 + clock.second) * 10**6 + clock.microsecond
    if kind == "duration":
        return value // timedelta(microseconds=1) if isinstance(value, timedelta) else _duration(value)
    return str(value).lower() if kind == "boolean" else str(value)


def _moment(text):
    if text in ("infinity", "-infinity"):
        return Decimal(text)
    local, hours, minutes = re.fullmatch(r"(.*?)(?:(?<=:\d\d)([+-]\d\d):?(\d\d)?|\+00(?::00)?|Z)?", text).groups()
    ahead = int(hours or 0) * 60 + int((hours or "+")[0] + (minutes or "0"))
    return int(np.datetime64(local, "us").astype("int64")) - ahead * MICROSECONDS["min"]


def _duration(text):
    parts = [re.fullmatch(r"([\d.]+)([a-z]+)", part) for part in text.removeprefix("-").split()]
    assert all(parts), f"{text!r} is not a duration with units"
    size = sum(int(Decimal(part[1]) * MICROSECONDS[part[2]]) for part in parts)
    return -size if text.startswith("-") else size


class Type(NamedTuple):
    name: str
    kind: str
    arrow: pa.DataType | None
    duckdb: str | None
    postgres: str | None
    values: tuple[str, ...]  # from least to greatest
    python: Callable[[str], Any] = str  # a value as PyArrow takes it, where its kind does not say

    def held_by(self, route):
        if (route, self.duckdb) == ("duckdb parquet", "HUGEINT"):
            return False  # written as a double
        return {"postgres": self.postgres, "duckdb": self.duckdb}.get(route.split()[0], self.arrow) is not None

    def values_on(self, route):
        if self.kind in MOMENTS and "arrow" in route:
            return [value for value in self.values if "infinity" not in value]
        if self.kind == "duration" and route == "duckdb parquet":
            # Parquet's intervals are unsigned, and count milliseconds.
            return [value for value in self.values if _duration(value) >= 0 and _duration(value) % 1000 == 0]
        return list(self.values)

    def gaps_on(self, route):
        has_nan = self.kind == "float" or (self.kind == "decimal" and route == "postgres")
        return [None, "NaN" if has_nan else None, None]

    def array(self, texts):
        if self.kind in (*MOMENTS, "time", "duration"):
            per_unit = MICROSECONDS["d"] if self.kind == "date" else 1
            counts = [None if text is None else meaning(self.kind, text) // per_unit for text in texts]
            exact = {"date": pa.date32(), "time": pa.time64("us"), "duration": pa.duration("us")}
            return pa.array(counts, exact.get(self.kind, pa.timestamp("us"))).cast(self.arrow)
        convert = {"integer": int, "float": float, "decimal": Decimal}.get(self.kind, self.python)
        return pa.array([None if text is None else convert(text) for text in texts], self.arrow)

    def constant(self, text, engine):
        if text is not None and self.kind == "duration":
            days, rest = divmod(abs(_duration(text)), MICROSECONDS["d"])
            sign = "-" if text.startswith("-") else ""
            text = f"{sign}{days} days {sign}{rest} microseconds"
        elif text is not None and self.name == "list" and engine == "postgres":
            text = "{" + text[1:-1] + "}"
        quoted = "NULL" if text is None else "'" + text.replace("'", "''") + "'"
        return f"CAST({quoted} AS {getattr(self, engine)})"


def _integers(name, duckdb, postgres, low, high):
    values = sorted({low, low + 1, 0, 1, 7, 50, high - 1, high})
    return Type(name, "integer", getattr(pa, name, lambda: None)(), duckdb, postgres, tuple(map(str, values)))


def _listed(text):
    return tuple(text.split("|"))


_LONG = "1" + "0" * 44
_STAMPS = _listed(
    "-infinity|0001-01-01 00:00:00|1969-12-31 23:59:59.999999|1970-01-01 00:00:00|2024-03-10 02:30:00"
    "|2024-11-03 05:30:00|2024-11-03 06:30:00|2024-11-03 06:30:00.000001|9999-12-31 23:59:59.999999|infinity"
)
_INSTANTS = tuple(stamp if "infinity" in stamp else stamp + "+00:00" for stamp in _STAMPS)
_DATES = _listed("-infinity|0001-01-01|1582-10-10|1969-12-31|1970-01-01|2024-02-29|2024-03-01|9999-12-31|infinity")
_DOUBLES = _listed(
    "-Infinity|-1.7976931348623157e308|-0.1|-0.0|0.0|5e-324|0.1|0.3|0.30000000000000004|0.7|1e40|Infinity"
)
_SINGLES = _listed("-Infinity|-3.4028235e38|-0.1|-0.0|0.0|1e-30|0.1|0.3|0.30000004|0.7|16777216|1e20|Infinity")
_DECIMALS = _listed("-9999999.99|-0.01|0|0.10|0.30|0.70|12.50|9999999.99")
_WIDE = ("-" + "9" * 28, "0", "0.0000000001", "0.1", f"{10**20}", f"{10**20}.0000000001", "9" * 28 + "." + "9" * 10)
_LONGEST = (f"-{_LONG}.5", f"-{_LONG}", "-2", "0", "0.1", "9", f"{10**20}", f"{10**20 + 1}", _LONG, f"{_LONG}.00001")
_TIMES = _listed("00:00:00|00:00:00.000001|09:30:00|10:00:00|16:05:00|16:05:00.5|23:59:59.999999")
_DURATIONS = _listed("-2d 3h|-1.5s|0s|0.000001s|1.5s|9s|10min 5s|23h|1d|2d 3h|400d")
_SECONDS = _listed("-9s|0s|9s|10s|10min 5s|1d|2d 3h")
_UUIDS = tuple(str(uuid.UUID(int=n)) for n in (0, 1, 2**127, 2**128 - 1))
_TEXTS = ("", "007", "7", "A", "NaN", "a", "a ", "it's", "温度")

TYPES = (
    _integers("int8", "TINYINT", None, -(2**7), 2**7 - 1),
    _integers("int16", "SMALLINT", "smallint", -(2**15), 2**15 - 1),
    _integers("int32", "INTEGER", "integer", -(2**31), 2**31 - 1),
    _integers("int64", "BIGINT", "bigint", -(2**63), 2**63 - 1),
    _integers("int128", "HUGEINT", None, -(2**126), 2**126),
    _integers("uint8", "UTINYINT", None, 0, 2**8 - 1),
    _integers("uint16", "USMALLINT", None, 0, 2**16 - 1),
    _integers("uint32", "UINTEGER", None, 0, 2**32 - 1),
    _integers("uint64", "UBIGINT", "numeric(20, 0)", 0, 2**64 - 1),
    Type("double", "float", pa.float64(), "DOUBLE", "double precision", _DOUBLES),
    Type("float32", "float", pa.float32(), "FLOAT", "real", _SINGLES),
    Type("decimal9", "decimal", pa.decimal128(9, 2), "DECIMAL(9, 2)", "numeric(9, 2)", _DECIMALS),
    Type("decimal38", "decimal", pa.decimal128(38, 10), "DECIMAL(38, 10)", "numeric", _WIDE),
    Type("decimal50", "decimal", pa.decimal256(50, 5), None, "numeric(50, 5)", _LONGEST),
    Type("date", "date", pa.date32(), "DATE", "date", _DATES),
    Type("timestamp", "timestamp", pa.timestamp("us"), "TIMESTAMP", "timestamp", _STAMPS),
    Type("zoned", "instant", pa.timestamp("us", "America/New_York"), "TIMESTAMPTZ", "timestamptz", _INSTANTS),
    Type("time", "time", pa.time64("us"), "TIME", "time", _TIMES),
    Type("duration", "duration", pa.duration("us"), "INTERVAL", "interval", _DURATIONS),
    Type("seconds", "duration", pa.duration("s"), None, None, _SECONDS),
    Type("nanoseconds", "duration", pa.duration("ns"), None, None, _DURATIONS),
    Type("boolean", "boolean", pa.bool_(), "BOOLEAN", "boolean", ("false", "true"), lambda text: text == "true"),
    Type("text", "text", pa.string(), "VARCHAR", "text", _TEXTS),
    Type("uuid", "other", pa.uuid(), "UUID", "uuid", _UUIDS, lambda text: uuid.UUID(text).bytes),
    Type("list", "nested", pa.list_(pa.int64()), "BIGINT[]", "bigint[]", ("[]", "[1]", "[1,2]", "[12]"), json.loads),
    Type("binary", "nested", pa.binary(), "BLOB", "bytea", ("", "A", "a", "ab"), str.encode),
)
TYPE = {type_.name: type_ for type_ in TYPES}


class Column(NamedTuple):
    type: Type
    texts: list[str | None]

    @property
    def meanings(self):
        return [meaning(self.type.kind, text) for text in self.texts]


def column(type_name, texts):
    return Column(TYPE[type_name], [None if text is None else str(text) for text in texts])


def draw(type_, route, rng):
    """Columns `id`, `x` of the type, a code `y`, and `d`, which mostly says whether x is among the greater values.

    Each value comes twice: often enough to conflict with itself, and too seldom to be taken for a category.
    """
    values = type_.values_on(route)
    step = rng.randrange(1, len(values))
    rows = [(value, "high" if at >= step else "low") for at, value in enumerate(values)] * 2
    rows += [(gap, rng.choice(["low", "high"])) for gap in type_.gaps_on(route)]
    rng.shuffle(rows)
    decisions = [None, "odd", *(decision for _, decision in rows[2:])]
    return {
        "id": column("int32", range(len(rows))),
        "x": Column(type_, [value for value, _ in rows]),
        "y": column("int32", rng.choices([0, 1, 2, None], [3, 3, 3, 1], k=len(rows))),
        "d": column("text", decisions),
    }


def records(columns, cuts=None):
    """Each row's meanings; for a column with cuts, the number of cuts that its value has reached."""
    found = {name: values.meanings for name, values in columns.items()}
    for name, listed in (cuts or {}).items():
        bounds = [meaning(columns[name].type.kind, cut) for cut in listed]
        found[name] = [None if v is None else sum(v >= bound for bound in bounds) for v in found[name]]
    return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]


def meets(record, rule, kinds):
    """Whether a row meets all the conditions of a rule from a model file."""
    for condition in rule["conditions"]:
        name, test, constant = condition["attribute"], condition["operator"], condition["value"]
        value = record[name]
        if test in ("<", "<=", ">="):
            compare = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}[test]
            holds = value is not None and compare(value, meaning(kinds[name], constant))
        else:
            listed = [meaning(kinds[name], item) for item in (constant if test.endswith("in") else [constant])]
            holds = (value in listed) == (test in ("=", "in"))
        if not holds:
            return False
    return True


def applied(model, columns):
    """Each row's prediction and rule number, from the JSON of a model with one decision."""
    kinds = {name: values.type.kind for name, values in columns.items()}
    [outcome] = model["decisions"].values()
    found = []
    for record in records(columns):
        number = next((at for at, rule in enumerate(model["rules"], 1) if meets(record, rule, kinds)), None)
        found.append((meaning(outcome, model["rules"][number - 1]["decision"] if number else model["default"]), number))
    return found


class Stored(NamedTuple):
    """A table on one route."""

    open: Callable[..., rsql.Table]
    name: str | None  # for printed SQL; None where that reads the file
    dialect: str
    run: Callable[[str], list[tuple]]  # on a connection that rsql has not set up

    def printed(self, result, outputs="*", order=""):
        return self.run(f"SELECT {outputs} FROM ({result.to_sql(self.name, self.dialect)}) AS printed {order}")


def store(columns, route, engine, folder):
    """`engine` is the PostgreSQL fixture for that route, and the DuckDB one for the others."""
    name = next(_table_names)
    path = folder / f"{name}.parquet"
    if "arrow" in route:
        data = pa.table({label: values.type.array(values.texts) for label, values in columns.items()})
    else:
        cells = [[values.type.constant(text, engine.name) for text in values.texts] for values in columns.values()]
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
        engine.run(f"CREATE TABLE {name} AS SELECT * FROM (VALUES {rows}) AS v({', '.join(columns)})")
    if route == "arrow" and not any(map(pa.types.is_decimal256, data.schema.types)):  # which DuckDB refuses
        engine.connection.register(name, data)
    elif route == "pyarrow parquet":
        pq.write_table(data, path)
    elif route == "duckdb parquet":
        engine.run(f"COPY {name} TO '{path}'")

    def opened(*decision, **options):
        if route in ("duckdb", "postgres"):
            borrowed = engine.connection if route == "postgres" else engine.target
            return rsql.connect(borrowed).table(name, *decision, **options)
        return rsql.table(data if route == "arrow" else path, *decision, threads=1, **options)

    return Stored(opened, None if "parquet" in route else name, engine.name, engine.run)


def written(result, folder):
    """A row-level result as its JSON file has it, in the order of `id`."""
    result.write(folder / "rows.json")
    return sorted(json.loads((folder / "rows.json").read_text(encoding="utf-8")), key=operator.itemgetter("id"))


def saved(result, path):
    """Saves rules or cuts, and returns the JSON."""
    result.save(path)
    return json.loads(path.read_text(encoding="utf-8"))
