"""What work costs on an engine, so that the planner can choose between two routes to the same answer."""

from dataclasses import dataclass

# Scoring every candidate on a sample should feel instant, since a search does it at each step.
_SAMPLE_SECONDS = 0.1
# In fewer rows than this, chance hides which column is better.
_SMALLEST_SAMPLE = 1000
# A slice of a table is as large as one quick query, and large enough that a query's overhead is a small part of it.
_SLICE_SECONDS, _SLICE_OVERHEADS = 0.1, 40


@dataclass(frozen=True)
class Budget:
    """Work is counted in rows grouped. The figures are rough: they choose routes, and never decide what is true."""

    # As DuckDB groups packed rows on two cores. Engines that keep it draw equal samples, and so give equal answers.
    rows_per_second: int = 40_000_000
    # The fixed cost of one more query, as the rows that could be grouped in that time.
    query_overhead: int = 100_000
    # The most rows that one query should group, where the engine holds all its hash tables at once.
    most_rows_per_query: int = 2**62
    # Enough rows to estimate a share to within one percent.
    sample_rows: int = 20_000

    def rows_in(self, seconds: float) -> int:
        """How many rows can be grouped in this time?"""
        return round(self.rows_per_second * seconds)

    def fits(self, rows: float, seconds: float) -> bool:
        """Can these rows be grouped in this time?"""
        return rows <= self.rows_in(seconds)

    def passes(self, rows: int, seconds: float) -> int:
        """How many times can these rows be grouped in this time?"""
        return self.rows_in(seconds) // max(rows, 1)

    def queries_worth(self, rows: float) -> float:
        """How many queries' overhead does it cost to group these rows? Below 1, batching pays; above, skipping rows."""
        return rows / self.query_overhead

    def sets_per_query(self, rows: int) -> int:
        """By how many sets of attributes may one query group these rows?"""
        return max(1, self.most_rows_per_query // max(rows, 1))

    def sample_size(self, candidates: int, capped: bool = True) -> int:
        """How many rows should a sample have, if each is scored for this many candidates?"""
        affordable = self.passes(candidates, _SAMPLE_SECONDS)
        return max(_SMALLEST_SAMPLE, min(self.sample_rows, affordable) if capped else affordable)

    def slices(self, rows: int) -> int:
        """Into how many slices should a table be cut, for a search that may stop after any of them?"""
        return -(-rows // max(self.rows_in(_SLICE_SECONDS), _SLICE_OVERHEADS * self.query_overhead))
