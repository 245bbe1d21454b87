"""A sample that stays informative while a search adds attributes.

What a further attribute adds shows only in rows that share a block. As attributes are added, blocks shrink, and a
sample of single rows soon has no two rows in one: a tenth of the rows has a hundredth of the pairs. So the sampler
goes through three stages. It starts with single rows. When too few of those share a block, it takes whole mixed blocks
instead, and a growing share of them as they settle. When that share would pass a half, it takes all the mixed rows as
its new table, and starts again.
"""

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.table import CodedTable
from rsql.sampling.samples import sample_of_size

_WHOLE_UP_TO = 1.5  # times the size; a sample of a table so small would save less than it costs to draw
_ENOUGH_PAIRED = 1 / 2  # of the size; with fewer rows that share a block, the sample is drawn again
_LARGEST_SHARE = 1 / 2  # of the blocks; beyond it, taking them all costs about the same
_OVERSIZED = 3  # times the size; a sample of blocks beyond it has probably caught a giant block


class Sampler:
    def __init__(self, table: CodedTable, size: int, seed: int, weighted: bool = True) -> None:
        """`size` is about how many rows to hold. Unless `weighted`, each distinct row counts once."""
        self.size, self.seed, self.weighted = size, seed, weighted
        self._start(table, None)

    def _start(self, table: CodedTable, mixed_under: AttributeSet | None) -> None:
        self.table = table  # the table given, or its rows in the mixed blocks of `_mixed_under`
        self.is_whole = table.size <= _WHOLE_UP_TO * self.size  # whether `rows` is all of `table`
        self.rows = table if self.is_whole else self._single_rows(table)
        self._mixed_under = mixed_under
        self._share, self._by_blocks = self.size / max(table.size, 1), False

    @property
    def weight(self) -> str:
        """What a row counts as, in SQL."""
        return "w" if self.weighted else "1"

    def _single_rows(self, table: CodedTable) -> CodedTable:
        if self.weighted:
            return sample_of_size(table, self.size, self.seed)
        return table.sample_of_blocks(table.everything, self.size / table.size, self.seed)

    def refresh(self, attributes: AttributeSet, paired_rows: float) -> bool:
        """Draws again if, under `attributes`, the sample has too few `paired_rows` (see `Signal`). True if it did."""
        if self.is_whole or paired_rows > _ENOUGH_PAIRED * self.size:
            return False
        while (share := self._next_share(paired_rows)) < _LARGEST_SHARE:
            self._share, self._by_blocks = share, True
            rows = self.table.mixed(attributes, share, self.seed)
            if rows.size:
                # A giant block is all or nothing; sampling its rows loses little.
                self.rows = self._single_rows(rows) if rows.size > _OVERSIZED * self.size else rows
                return True
            paired_rows = 0
        if self._mixed_under == attributes:
            return False
        self._start(self.table.mixed(attributes), attributes)
        return True

    def _next_share(self, paired_rows: float) -> float:
        """The share of the blocks that should hold `size` paired rows, going by what the last share held."""
        return self._share * (self.size / max(paired_rows, 1)) if self._by_blocks else self._share
