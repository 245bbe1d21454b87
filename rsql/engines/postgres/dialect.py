"""What PostgreSQL spells differently from standard SQL."""

from collections.abc import Sequence
from decimal import Decimal

from rsql.queries.dialect import Dialect
from rsql.queries.semantics import Semantics
from rsql.queries.text import chained
from rsql.values.kinds import DECIMALS, Kind
from rsql.values.times import OutOfRange

# PostgreSQL adds a join's keys to its rows, which hold 1,664 columns; a table may have 1,600. More keys go as one.
_MOST_JOIN_KEYS = 50


def _places(places: str | int) -> str | int:
    """PostgreSQL shifts by no type wider than INTEGER."""
    return places if isinstance(places, int) else f"CAST({places} AS INTEGER)"


class Postgres(Dialect):
    name = "postgres"
    text_type = "TEXT"
    fraction_type = "NUMERIC"
    evaluated_once = " OFFSET 0"
    semantics = Semantics(
        lowers_names=True,
        widens_lists=True,
        exponents_are_exact=True,
        truncates_division=True,
        sums_to_decimal=True,
        orders_text_by_locale=True,
        trim_function="BTRIM",
        extracts_fractions=True,
        greatest_skips_null=True,
        nullif_widens=True,
    )

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def comparable(self, column: str, kind: Kind) -> str:
        return self.any_number(column) if kind in DECIMALS else super().comparable(column, kind)

    def without_nan(self, number: str, then: str | None = None) -> str:
        return f"NULLIF({then or number}, 'NaN')"

    def any_number(self, number: str) -> str:
        # The cast also turns money into a number.
        return self.without_nan(f"CAST({number} AS NUMERIC)")

    def _decimal_type(self, whole: int, scale: int) -> str | None:
        return super()._decimal_type(whole, scale) or "NUMERIC"

    def _exact_number(self, number: Decimal) -> str:
        return format(number, "f") if number.is_finite() else f"CAST('{number}' AS NUMERIC)"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        is_bc = value.year < 1 and not value.is_infinite
        text = f"{1 - value.year:04}{value.after_year} BC" if is_bc else value.text.removeprefix("+")
        return self._time_constant(text, kind)

    def _microseconds(self, duration: str) -> str:
        # PostgreSQL compares intervals with years of 360 days, but its EPOCH counts 365.25: 453,600 seconds more.
        surplus = f"CASE WHEN isfinite({duration}) THEN EXTRACT(YEAR FROM {duration}) * 453600 ELSE 0 END"
        return f"((EXTRACT(EPOCH FROM {duration}) - {surplus}) * 1000000)"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS TEXT) COLLATE "C")'

    def same(self, left: Sequence[str], right: Sequence[str]) -> str:
        # IS NOT DISTINCT FROM forces a nested loop; arrays compare NULLs as equal and can be hashed.
        if len(left) > _MOST_JOIN_KEYS:
            left, right = ([f"ROW({', '.join(side)})"] for side in (left, right))
        return chained("AND", [f"ARRAY[{a}] = ARRAY[{b}]" for a, b in zip(left, right, strict=True)])

    def shift_left(self, word: str, places: str | int) -> str:
        return super().shift_left(word, _places(places))

    def shift_right(self, word: str, places: str | int) -> str:
        return super().shift_right(word, _places(places))

    def xor(self, left: str, right: str) -> str:
        return f"({left} # {right})"

    def bit_count(self, word: str) -> str:
        return f"bit_count(CAST({word} AS BIT(64)))"

    def digest(self, values: Sequence[str]) -> str:
        return f"md5(CAST(ROW({', '.join(values)}) AS TEXT))"
