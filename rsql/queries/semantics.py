"""What an engine means by the SQL that users write, in the places where engines disagree."""

from typing import NamedTuple


class Semantics(NamedTuple):
    """Translation reads these for the engine that it translates from, and for the one that it translates to.

    A default is what most engines do. Check every one against a new engine before giving its dialect a `Semantics`.
    """

    # Names and clauses.
    lowers_names: bool = False  # a name without quotes is folded to lower case
    reads_files_by_name: bool = False  # FROM 'sales.csv'
    using_moves_keys: bool = True  # the keys of JOIN … USING come first in SELECT *

    # Numbers.
    orders_nan: bool = True  # NaN is the greatest number, and equal to itself; if not, IS_NAN and IF must exist
    has_float32: bool = True
    rounds_to_float32: bool = False  # an exact constant is rounded to the float32 that it meets
    widens_lists: bool = False  # the constants of an IN list take one type with the value that is tested
    exponents_are_exact: bool = False  # 1e3 is a decimal, not a double
    truncates_division: bool = False  # 1 / 2 is 0
    divides_as_doubles: bool = False  # whatever the operands' types, and by zero to give an infinity
    ieee_division: str | None = None  # of the doubles {0} and {1}, giving an infinity for zero, if it has that
    floors_to_bigint: bool = False  # FLOOR and CEIL of a float give a BIGINT
    sums_to_decimal: bool = False  # a SUM of BIGINT is no integer

    # Text.
    orders_text_by_locale: bool = False
    like_escape: str = "\\"  # the escape of a LIKE that names none
    has_escape_clause: bool = True
    expands_case: bool = False  # İ and ß change case to two letters
    trims_unicode_spaces: bool = False  # and not only the plain space
    trim_function: str = "TRIM"  # takes a text and the characters to trim from both its ends
    trims_with_from: bool = False  # one end is trimmed by TRIM(LEADING … FROM …), not by LTRIM

    # Dates.
    interval: str = "'{count}' {unit}"  # what follows INTERVAL
    shifts_dates_as_dates: bool = False  # a date plus an interval is a date, not a timestamp
    extracts_fractions: bool = False  # EXTRACT gives a decimal, and date_part a double

    # NULL.
    greatest_skips_null: bool = False
    nullif_widens: bool = False  # the result has the type of both arguments, not that of the first
