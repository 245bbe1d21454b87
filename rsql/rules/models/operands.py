"""How a model's conditions read a table, whose columns may be stored otherwise than those that it learned from."""

import math
from collections.abc import Collection, Mapping, Sequence

from rsql.errors import InputError
from rsql.prepare.rows import Rows
from rsql.queries.dialect import Dialect
from rsql.rules.models.model import BOOLEAN_WORDS, Model
from rsql.sources.column import Column
from rsql.values.kinds import DECIMALS, NUMBERS, Kind, saved_kind
from rsql.values.missing import ALWAYS_MISSING, MISSING_WORDS

_WRONG_ULPS = 4  # DuckDB rounds up to four times when it turns a long decimal into a double
_EXAMPLE_LENGTH = 40  # of a value in a message

Operands = Mapping[str, tuple[str, Kind]]  # each attribute's comparable value, and the kind of that


def _family(kind: Kind) -> str:
    """Kinds of one family compare with the same constants."""
    families = {**dict.fromkeys(NUMBERS, "number"), "other": "text", "date": "timestamp"}
    return families.get(kind, kind)


def _is_compatible(column: Column, learned: Kind) -> bool:
    # Any value has a text form, which is all that "other" asks. A duration stored as a count is also that number.
    return _family(column.kind) == _family(learned) or learned == "other" or (learned in NUMBERS and bool(column.unit))


def _require_only(rows: Rows, column: Column, learned: Kind, words: Sequence[str] = ()) -> None:
    """Fails if a column has any value but these words, or a mark for missing."""
    dialect = rows.dialect
    text = dialect.comparable(rows.raw(column), "text")
    allowed = ", ".join(map(dialect.string, (*words, *ALWAYS_MISSING, *MISSING_WORDS)))
    strays = [*rows.present([column]), f"LOWER(TRIM({text})) NOT IN ({allowed})"]
    for (example,) in rows.backend.query(
        rows.select({"v": text}, only=strays) + " LIMIT 1", "look for a value that the model cannot read"
    ):
        raise InputError(
            f"column {column.name!r} is {saved_kind(column.kind)} here, "
            f"with values such as {example[:_EXAMPLE_LENGTH]!r}, but the model learned it as {learned}"
        )


def require_compatible(rows: Rows, column: Column, learned: Kind) -> None:
    if _family(column.kind) != _family(learned):
        _require_only(rows, column, learned)


def empty_columns(model: Model, rows: Rows) -> frozenset[str]:
    """Fails unless the model can read the table. Returns the columns whose type is off, since they have no value."""
    empty = set()
    for name, learned in model.columns.items():
        try:
            column = rows.source.column(name)
        except InputError as error:
            raise InputError(f"the model needs a column that the table lacks: {error}") from error
        if _is_compatible(column, learned) or (column.kind == "boolean" and name in model.flags):
            continue
        if learned == "boolean" and column.kind in ("text", "integer"):
            _require_only(rows, column, learned, [*_spellings(False), *_spellings(True)])
        else:
            _require_only(rows, column, learned)
            empty.add(name)
    return frozenset(empty)


def _spellings(truth: bool) -> tuple[str, ...]:
    return (*BOOLEAN_WORDS[truth], str(int(truth)))


def operands(model: Model, rows: Rows, empty: Collection[str] = ()) -> Operands:
    """Over a table that `empty_columns` has checked or, in printed SQL, one that is loaded like it."""
    return {
        name: ("NULL", learned) if name in empty else _operand(model, name, rows, rows.source.column(name))
        for name, learned in model.columns.items()
    }


def _operand(model: Model, name: str, rows: Rows, column: Column) -> tuple[str, Kind]:
    dialect, learned, raw = rows.dialect, model.columns[name], rows.raw(column)
    marks, padded = model.marks.get(name, ()), name in model.padded
    if not rows.reads_source:
        marks, padded = tuple(dict.fromkeys((*marks, *column.marks))), padded or column.padded
    if learned in ("text", "other"):
        text = dialect.portable(raw, "text", marks, padded)
        return (_as_learned_words(text, model.flags[name], dialect) if name in model.flags else text), "text"
    if learned == "boolean" and column.kind != "boolean":
        text = f"LOWER(TRIM({dialect.comparable(raw, 'text')}))"
        cases = (f"WHEN {text} IN {_spellings(truth)} THEN {dialect.literal(truth)}" for truth in (False, True))
        return f"CASE {' '.join(cases)} END", "boolean"
    if learned in NUMBERS and column.unit:
        return (dialect.identifier(column.name) if rows.printed else column.stored or raw), "integer"
    if learned == "float" and column.kind in DECIMALS and column.stored:
        return _as_learned_floats(f"CAST({raw} AS {dialect.double_type})", model.values_of(name), dialect), "float"
    if rows.reads_source:
        return rows.comparable(column), column.kind
    # Tomorrow's table may hold fractions or NaN where today's holds integers.
    kind = "decimal" if column.kind == "integer" else saved_kind(column.kind)
    return dialect.portable(raw, kind, marks, padded), kind


def _as_learned_words(text: str, words: Sequence[str], dialect: Dialect) -> str:
    """Text in which true and false, and the learned words in any letter case, are spelled as they were learned."""
    cases = []
    for truth, meaning in BOOLEAN_WORDS.items():
        if learned := [word for word in words if word.lower() in meaning]:
            if others := ", ".join(map(dialect.string, learned[1:])):
                cases.append(f"WHEN {text} IN ({others}) THEN {text}")
            spellings = dict.fromkeys([str(truth).lower(), *(word.lower() for word in learned)])
            listed = ", ".join(map(dialect.string, spellings))
            cases.append(f"WHEN LOWER({text}) IN ({listed}) THEN {dialect.string(learned[0])}")
    return f"CASE {' '.join(cases)} ELSE {text} END"


def _as_learned_floats(double: str, learned: Collection[float], dialect: Dialect) -> str:
    """For a decimal of over 38 digits, which a model may hold as DuckDB reads it: a double whose last bits are off."""
    branches = []
    for value in filter(math.isfinite, learned):
        low, high = (dialect.literal(value + bits * math.ulp(value)) for bits in (-_WRONG_ULPS, _WRONG_ULPS))
        branches.append((f"{double} BETWEEN {low} AND {high}", dialect.literal(value)))
    return dialect.first_of(branches, double)
