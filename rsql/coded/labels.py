"""Turns any measure into one question: do these attributes determine the label?"""

from collections.abc import Callable

from rsql.coded.table import Coded
from rsql.queries.text import equal, prefixed

MEASURES = ("dependency", "decisions", "entropy", "granularity")


def labeller(table: Coded, measure: str) -> Callable[[Coded], Coded]:
    """A function that replaces decisions by labels. `table` must hold every inconsistent row."""
    inconsistent = table.mixed(table.layout.everything) if table.size else table
    if not inconsistent.size:
        return lambda rows: rows
    words = table.layout.words
    stand_in = f"SELECT {', '.join(words)}, d AS decision, w AS weight FROM {inconsistent.relation} AS t"
    labels = table.backend.materialize(
        f"SELECT {', '.join(words)}, by_{measure} AS label FROM ({table.bind('labels', stand_in, attrs=words)}) AS t"
    )
    keys = prefixed("t", words)
    return lambda rows: rows.derive(
        lambda name: (
            f"SELECT {', '.join(keys)}, COALESCE(label, d) AS d, w FROM {name} AS t "
            f"LEFT JOIN {labels} AS l ON {equal(keys, prefixed('l', words))}"
        )
    )
