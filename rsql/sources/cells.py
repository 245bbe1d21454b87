"""A very wide text file one cell at a time, since DuckDB takes seconds to plan thousands of columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rsql.engines.duckdb.dialect import DuckDB
from rsql.queries.steps import steps
from rsql.queries.text import aliased


class Cells(NamedTuple):
    row_id: str  # an expression over the relation: a distinct integer for each row
    texts: str  # an expression over the relation: the row's raw cells, as a VARCHAR[] with no NULL in it
    spellings: Sequence[Mapping[str, Any] | None]  # for each column with few values: raw cell to value

    def summed(
        self,
        lookup: Sequence[tuple[int, str, int, int]],
        sums: Sequence[str],
        select: Callable[[Mapping[str, str]], str],
        carried: Iterable[str],
    ) -> str:
        """A SELECT of `sums` and `carried` for each row, where each cell adds an amount to one of the sums.

        `lookup` has (a column's place, a raw cell, the place of the sum, the amount). `select` gives the rows wanted,
        with the columns that it is passed and the `carried` ones.
        """
        dialect = DuckDB()
        places, cells, targets, amounts = zip(*lookup, strict=True)
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
        entries = {"place": places, "spelling": [numbers[c] for c in cells], "target": targets, "amount": amounts}
        listed = ", ".join(map(dialect.string, numbers))
        outputs = aliased({name: f"sums[{at}]" for at, name in enumerate(sums, 1)})
        return steps(
            wide_rows=select({"row_number": self.row_id, "texts": self.texts}),
            cells="SELECT row_number, unnest(texts) AS text, generate_subscripts(texts, 1) - 1 AS place FROM wide_rows",
            spellings=f"SELECT unnest([{listed}]) AS text, unnest(range({len(numbers)})) AS number",
            summed=(
                "SELECT row_number, target, SUM(amount)::BIGINT AS amount FROM cells JOIN spellings USING (text) "
                f"JOIN {dialect.constants('lookup', entries)} USING (place) WHERE number = spelling GROUP BY ALL"
            ),
            listed="SELECT row_number, list(amount ORDER BY target) AS sums FROM summed GROUP BY row_number",
            result=f"SELECT {outputs}, {', '.join(carried)} FROM wide_rows JOIN listed USING (row_number)",
        )
