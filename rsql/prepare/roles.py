"""Default roles: which columns are categories, which need bins, and which say nothing useful."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from rsql.prepare.facts import MANY_VALUES, SCATTERED_VALUES, TWINS_SHOWN, ColumnFacts
from rsql.sources.column import Column
from rsql.sources.source import FEW_VALUES
from rsql.values.kinds import FLOATS, NUMBERS, ORDERED
from rsql.values.missing import MISSING_WORDS
from rsql.values.spelling import is_whole

# These are conventions about what columns usually hold. Each choice is reported, and an option overrides it.
_CODE_VALUES = 20  # whole numbers with at most this many values are codes, as months and ratings are
_CLASS_VALUES = 50  # the same for a decision, which is refused if it is not taken as classes
_LEVEL_VALUES = 10  # the same for fractions and dates, which are more often measurements
_ROWS_PER_LEVEL = 3  # values that repeat less than this may be few only because the rows are
_FEWEST_ID_ROWS = 5  # in fewer rows, any column may well have no repeat
_ID_SHARE = 0.9  # a column that is named like an identifier is one even if a few of its values repeat
# Drawing n values from a span repeats about n² / (2 × span) pairs. If that is this many, no repeat is no accident.
_EXPECTED_REPEATS = 20
_WIDEST_ID_STEP = 100  # row numbers may have gaps, but values further apart than this are taken as amounts
_FEWEST_GAPPED_ROWS = 50  # in fewer rows, only consecutive numbers are taken as row numbers
_ROWS_PER_CATEGORY = 10  # many categories, with fewer rows than this in each, support no rule
# The words for missing as programs write them. Others, such as "na" and "Nan", are as likely to be real text.
_WRITTEN_MISSING = (*(word.upper() for word in MISSING_WORDS if word != "nan"), "NaN", "null")
_CONSTANT = "constant"
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid|zip|zip_?code|post(al)?_?code)$|[a-z](Id|ID)$")

# Reasons for ignoring a column that are the user's own choice.
IGNORED, NOT_CHOSEN = "--ignore", "not in --attributes"
ANY_THRESHOLD = "continuous: cut where a rule needs it"  # the reason for a condition that was left without bins


class Role(NamedTuple):
    name: str
    role: str  # condition, binned, decision, id, weight or ignored
    reason: str


def default_roles(facts: ColumnFacts, columns: Sequence[Column]) -> list[Role]:
    roles = {c.name: Role(c.name, "ignored", "nested or binary values") for c in columns if c.kind == "nested"}
    ordered = [column for column in columns if column.kind in ORDERED]
    worded = [column for column in columns if column.kind not in (*ORDERED, "nested")]
    for group, verdicts in (
        (ordered, _ordered_roles(facts, ordered)),
        (worded, _text_roles(facts, worded)),
    ):
        roles.update((c.name, Role(c.name, *verdict)) for c, verdict in zip(group, verdicts, strict=True))
    # One value and some gaps is a flag, not a constant.
    single = [column for column in columns if roles[column.name].reason == _CONSTANT]
    for column, gaps in zip(single, facts.has_gaps(single), strict=True):
        if gaps:
            roles[column.name] = Role(column.name, "condition", "one value, or missing")
    return [roles[column.name] for column in columns]


def _ordered_roles(facts: ColumnFacts, columns: Sequence[Column]) -> list[tuple[str, str]]:
    ranges = facts.ranges(columns)
    # A narrow range of integers settles the matter without reading the column.
    unsure = [c for c, span in zip(columns, ranges, strict=True) if not _narrow(c, span, _CODE_VALUES)]
    few = dict(zip((c.name for c in unsure), facts.values(unsure), strict=True))
    verdicts = []
    for column, (low, high) in zip(columns, ranges, strict=True):
        if low == high:
            verdicts.append(("ignored", "always missing" if low is None else _CONSTANT))
        elif _numbers_the_rows(facts, column, low, high):
            verdicts.append(("ignored", "an identifier"))
        elif column.name not in few:
            verdicts.append(("condition", "small integer codes"))
        elif _has_levels(facts, column, few[column.name], _CODE_VALUES) or (
            few[column.name] and _ID_NAME.search(column.name)
        ):
            verdicts.append(("condition", "few distinct values"))
        else:
            verdicts.append(("binned", "continuous"))
    return verdicts


def _narrow(column: Column, span: tuple[Any, Any], limit: int) -> bool:
    return span[0] is None or (column.kind == "integer" and span[1] - span[0] <= limit)


def _has_levels(facts: ColumnFacts, column: Column, values: list[Any] | None, whole_limit: int) -> bool:
    if values is None:
        return False
    whole = column.kind in NUMBERS and all(map(is_whole, values))
    if len(values) <= 2 or (whole and values[-1] - values[0] <= _CODE_VALUES):
        return True
    return len(values) <= (whole_limit if whole else _LEVEL_VALUES) and facts.rows.total >= _ROWS_PER_LEVEL * len(
        values
    )


def _numbers_the_rows(facts: ColumnFacts, column: Column, low: Any, high: Any) -> bool:
    rows = facts.rows
    if column.kind not in NUMBERS or rows.count < _FEWEST_ID_ROWS or not (is_whole(low) and is_whole(high)):
        return False
    if _ID_NAME.search(column.name):
        return facts.distinct([column])[0] > min(FEW_VALUES, _ID_SHARE * rows.total)
    # Amounts can all differ too, but not while packed this tightly: chance would repeat some.
    span = int(high) - int(low) + 1
    widest = min(rows.count**2 / (2 * _EXPECTED_REPEATS), _WIDEST_ID_STEP * rows.count)
    packed = rows.count <= span <= (rows.count if rows.count < _FEWEST_GAPPED_ROWS else widest)
    if not packed or column.kind in FLOATS or facts.distinct([column])[0] < min(rows.count, MANY_VALUES):
        return False
    return facts.counts([column])[0][0] == rows.total


def _text_roles(facts: ColumnFacts, columns: Sequence[Column]) -> list[tuple[str, str]]:
    verdicts, scattered = {}, []
    for column, (distinct, present) in zip(columns, facts.counts(columns), strict=True):
        rows = present * facts.rows.total / facts.rows.count
        if distinct <= 1:
            verdicts[column.name] = ("ignored", _CONSTANT if distinct else "always missing")
        elif (
            distinct == rows == facts.rows.total >= _FEWEST_ID_ROWS
            or (distinct >= SCATTERED_VALUES and distinct > rows / 2)
            or (distinct > FEW_VALUES and (distinct > rows / _ROWS_PER_CATEGORY or _ID_NAME.search(column.name)))
        ):
            scattered.append((column, f"{distinct:,} different values in {round(rows):,} rows"))
        else:
            verdicts[column.name] = ("condition", f"{distinct:,} categories")
    for (column, count), wordy in zip(scattered, facts.wordy([c for c, _ in scattered]), strict=True):
        verdicts[column.name] = (
            "ignored",
            f"{'free text' if wordy else 'an identifier, or as varied as one'}: {count}",
        )
    return [verdicts[column.name] for column in columns]


def is_scattered(facts: ColumnFacts, decision: Column) -> bool:
    """Whether a text decision is an identifier, or an amount, more than a class."""
    return decision.kind == "text" and facts.counts([decision])[0][0] > max(FEW_VALUES, facts.rows.total / 2)


def is_continuous(facts: ColumnFacts, decision: Column) -> bool:
    if decision.kind not in ORDERED or _narrow(decision, facts.ranges([decision])[0], _CODE_VALUES):
        return False
    return not _has_levels(facts, decision, facts.values([decision])[0], _CLASS_VALUES)


def spelling_notices(facts: ColumnFacts, columns: Sequence[Column]) -> list[str]:
    """Names the values that may not be what they seem: one value typed two ways, or a word for missing."""
    texts = [column for column in columns if column.kind == "text"]
    notices = []
    for column, values in zip(texts, facts.values(texts), strict=True):
        if marks := [value for value in values or () if value in _WRITTEN_MISSING]:
            notices.append(f"column {column.name!r} is text, so {marks[0]!r} in it is a value, not missing")
        spellings = defaultdict(list)
        for value in facts.case_twins(column) if values is None else values:
            spellings[value.lower()].append(repr(value))
        if twins := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
            listed = "; ".join(twins[:TWINS_SHOWN]) + ("; …" if len(twins) > TWINS_SHOWN else "")
            notices.append(f"column {column.name!r} has values that differ only in case, kept apart: {listed}")
    return notices
