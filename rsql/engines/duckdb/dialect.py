"""What DuckDB spells differently from standard SQL."""

import math
from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from rsql.queries.dialect import ExcludingDialect
from rsql.queries.semantics import Semantics
from rsql.values.kinds import Kind
from rsql.values.times import OutOfRange

# DuckDB compares a long decimal as a whole number of units of this many decimal places, the most that Arrow has.
_LONG_SCALE = 76


class DuckDB(ExcludingDialect):
    name = "duckdb"
    is_embedded = True
    double_type = "DOUBLE"
    semantics = Semantics(
        reads_files_by_name=True,
        using_moves_keys=False,
        rounds_to_float32=True,
        divides_as_doubles=True,
        like_escape="",
        trims_unicode_spaces=True,
        greatest_skips_null=True,
    )

    def string(self, text: str) -> str:
        if "\0" in text:
            return "(" + " || chr(0) || ".join(map(super().string, text.split("\0"))) + ")"
        return super().string(text)

    def comparable(self, column: str, kind: Kind) -> str:
        if kind == "long decimal":
            whole, fraction = (f"split_part({column}, '.', {part})" for part in (1, 2))
            return f"CAST({whole} || rpad({fraction}, {_LONG_SCALE}, '0') AS BIGNUM)"
        return f"CAST({column} AS TIME)" if kind == "time" else super().comparable(column, kind)

    def _is_not_nan(self, number: str) -> str:
        # Not isnan or a comparison: DuckDB answers those from a Parquet file's statistics, which leave NaN out.
        return f"isfinite({number}) OR isinf({number})"

    def constant(self, value: Any, kind: Kind) -> str:
        if kind != "long decimal" or value is None:
            return super().constant(value, kind)
        exact = Decimal(str(value))
        units = math.ceil(Fraction(exact) * 10**_LONG_SCALE) if exact.is_finite() else None
        # Infinity lies beyond the 76 digits that a value may have before the point.
        return f"CAST('{int(math.copysign(1, exact)) * 1000**_LONG_SCALE if units is None else units}' AS BIGNUM)"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        if kind == "duration":
            return super()._out_of_range(value, kind)
        return self._time_constant(value.text.removeprefix("+"), kind)

    def exported(self, value: str, kind: Kind) -> str:
        return f"CAST({value} AS VARCHAR)" if kind == "long decimal" else super().exported(value, kind)

    def imported(self, fetched: Any, kind: Kind) -> Any:
        if kind == "long decimal" and fetched is not None:
            return Decimal(f"{fetched}e-{_LONG_SCALE}").normalize(Context(prec=2 * _LONG_SCALE))
        return super().imported(fetched, kind)

    def _interval(self, seconds: Decimal) -> str:
        return f"INTERVAL '{seconds:f} seconds'"  # with the unit outside the quotes, it drops the fraction

    def duration(self, microseconds: str) -> str:
        return f"to_microseconds({microseconds})"

    def _microseconds(self, duration: str) -> str:
        return f"epoch_us({duration})"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS VARCHAR) COLLATE "binary")'

    def position(self, value: str, options: Sequence[Any], kind: Kind = "other") -> str:
        if len(options) < 3:
            return super().position(value, options, kind)
        return f"COALESCE(list_position([{', '.join(self.constant(o, kind) for o in options)}], {value}), 0)"

    def constants(self, alias: str, columns: Mapping[str, Sequence[int]]) -> str:
        # A list cast from text is parsed twenty times faster than VALUES.
        lists = ", ".join(f"unnest('{list(values)}'::BIGINT[]) AS {name}" for name, values in columns.items())
        return f"(SELECT {lists}) AS {alias}"

    def xor(self, left: str, right: str) -> str:
        return f"xor({left}, {right})"

    def quotient(self, left: str, right: str) -> str:
        return f"({left} // {right})"
