"""Binds real columns into the SELECTs in sql/.

Each file runs as it is, on a stand-in table. Binding changes two things in it. The words attrs, others and decision
become lists of columns. And a slot, written /*name*/ some SQL /**/, gets the SQL that suits the engine or the options.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from rsql.queries.dialect import Dialect
from rsql.queries.steps import steps

# A wheel carries the folder inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parent.parent
FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_STAND_INS = re.compile(r"\b(attrs|others|decision)\b")
_SLOT = re.compile(r"/\*(\w+)\*/(.*?)/\*\*/")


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
    stand_ins: Mapping[str, Sequence[str]],
    largest_factor: int | None = None,
    slots: Mapping[str, str] | None = None,
) -> str:
    """The template over the SELECT `decision_table`, with each stand-in replaced by its columns.

    Only rsql's own aliases are substituted, and before the user's SQL is attached, so no name can collide.
    `largest_factor` bounds the numbers that are multiplied, such as N. If its square fits, fast BIGINT is used.
    """
    fits = largest_factor is not None and largest_factor**2 < 2**62
    filled = {
        "wide": "BIGINT" if fits else dialect.wide_type,
        "one": f"CAST(1 AS {dialect.double_type})",
        **(slots or {}),
    }
    body = _SLOT.sub(lambda found: filled.get(found[1], found[2]), _body(name))
    body = _STAND_INS.sub(lambda found: ", ".join(stand_ins.get(found[0], [found[0]])), body)
    return steps(decision_table=decision_table, result=body)
