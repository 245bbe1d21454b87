"""Spark's column types as kinds."""

from pyspark.sql import types

from rsql.values.kinds import Kind

_KINDS: list[tuple[type | tuple[type, ...], Kind]] = [
    (types.IntegralType, "integer"),
    (types.DecimalType, "decimal"),
    (types.FloatType, "float32"),
    (types.FractionalType, "float"),
    (types.TimeType, "time"),
    (types.DayTimeIntervalType, "duration"),
    (types.DateType, "date"),
    (types.TimestampNTZType, "timestamp"),
    (types.TimestampType, "instant"),
    (types.BooleanType, "boolean"),
    ((types.StringType, types.CharType, types.VarcharType, types.NullType), "text"),
    ((types.ArrayType, types.MapType, types.StructType, types.BinaryType, types.VariantType), "nested"),
]


def kind_of(data_type: types.DataType) -> Kind:
    return next((kind for classes, kind in _KINDS if isinstance(data_type, classes)), "other")
