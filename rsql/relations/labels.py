"""Labels turn every measure into one question: do these attributes determine the label?

Rows that are equal on all the conditions can never be told apart, so each such block gets one label. If the block has
one decision, that is its label. If it has several, its label says what the measure wants kept about it, and
sql/labels.sql has those. A set of attributes preserves the measure exactly when none of its blocks has two labels.
"""

from rsql.coded.table import CodedTable, coded_row
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal
from rsql.relations.measures import Measure


def is_decision(label: int) -> bool:
    """Whether a label is the code of its block's only decision. Other labels are negative."""
    return label >= 0


class Labels:
    def __init__(self, table: CodedTable, measure: Measure) -> None:
        """`table` must hold every inconsistent row: one that equals a row with another decision."""
        inconsistent = table.mixed(table.everything) if table.size else table
        self._relation: str | None = None
        if inconsistent.size:
            words = table.layout.words
            select = steps(
                all_labels=table.bind("labels", inconsistent.as_decision_table(), attrs=words),
                result=f"SELECT {', '.join(words)}, by_{measure.name} AS label FROM all_labels",
            )
            self._relation = table.backend.materialize(select, "label the blocks with more than one decision")

    def applied_to(self, table: CodedTable) -> CodedTable:
        """With each row's label as its d. It is the same table if every row is consistent."""
        if self._relation is None:
            return table
        layout = table.layout
        words = dict(zip(layout.words, layout.words_of("coded"), strict=True))
        outputs = aliased(coded_row(layout, words, d="COALESCE(label, d)"))
        join = f"LEFT JOIN {self._relation} AS labels ON {equal(words.values(), layout.words_of('labels'))}"
        return table.derive(lambda rows: f"SELECT {outputs} FROM {rows} AS coded {join}", "give each row its label")
