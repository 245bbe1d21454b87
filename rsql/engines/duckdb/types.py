"""DuckDB's column types as kinds."""

from rsql.values.kinds import Kind

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "hugeint"), "integer"),
    **dict.fromkeys(("utinyint", "usmallint", "uinteger", "ubigint", "uhugeint"), "integer"),
    **dict.fromkeys(("time", "time_ns"), "time"),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "timestamp"),
    **dict.fromkeys(("varchar", "enum", "null"), "text"),
    **dict.fromkeys(("list", "array", "struct", "map", "union", "blob", "variant", "geometry"), "nested"),
    "float": "float32",
    "double": "float",
    "decimal": "decimal",
    "time with time zone": "zoned time",
    "interval": "duration",
    "date": "date",
    "timestamp with time zone": "instant",
    "boolean": "boolean",
}


def kind_of(type_id: str) -> Kind:
    return _KINDS.get(type_id, "other")
