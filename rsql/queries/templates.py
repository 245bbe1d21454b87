"""Binds real columns into the SELECTs in sql/."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path

from rsql.queries.dialects import Dialect

# A wheel carries the folder inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parent.parent
FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_STAND_INS = re.compile(r"\b(attrs|others|decision)\b")


@cache
def _body(name: str) -> str:
    lines = (FOLDER / f"{name}.sql").read_text(encoding="utf-8").splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("--"))


def has_windows(name: str) -> bool:
    return "PARTITION BY" in _body(name)


def bind(
    name: str,
    dialect: Dialect,
    decision_table: str,
    columns: Mapping[str, Sequence[str]],
    total: int | None = None,
    beta: Fraction = Fraction(1),
) -> str:
    """The template over the SELECT `decision_table`, with each stand-in replaced by its `columns`.

    Only rsql's own aliases are substituted, and before the user's SQL is attached, so no name can collide.
    `total` bounds the sum of the weights: when its square fits, fast BIGINT replaces DECIMAL.
    """
    small = total is not None and total * max(total, beta.denominator) < 2**62
    body = _STAND_INS.sub(lambda found: ", ".join(columns.get(found[0], [found[0]])), _body(name))
    body = body.replace("DECIMAL(38, 0)", "BIGINT" if small else dialect.wide_type)
    body = body.replace("1e0", f"CAST(1 AS {dialect.double_type})")
    body = body.replace("1 AS beta_numerator", f"{beta.numerator} AS beta_numerator")
    body = body.replace("1 AS beta_denominator", f"{beta.denominator} AS beta_denominator")
    joined = ", " + body.removeprefix("WITH ") if body.startswith("WITH ") else "\n" + body
    return f"WITH decision_table AS (\n    {decision_table}\n){joined}"
