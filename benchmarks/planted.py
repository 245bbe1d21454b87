"""Seeded tables in which a few planted columns decide the outcome.

python benchmarks/planted.py OUT.parquet ROWS [COLUMNS [RELEVANT [NOISE [SEED]]]]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

CHUNK_ROWS = 1_000_000


class Design:
    """Independent columns of unevenly frequent values. The decision is the tercile of a sum of per-value effects."""

    def __init__(self, columns: int = 50, relevant: int = 10, noise: float = 0.0, seed: int = 0) -> None:
        self.rng, self.noise = np.random.default_rng(seed), noise
        sizes = self.rng.choice([2, 3, 4, 5, 8, 12], columns)
        self.shares = {f"c{at}": self.rng.dirichlet(np.full(size, 3.0)) for at, size in enumerate(sizes)}
        self.effects = {}
        for at in sorted(self.rng.choice(columns, relevant, replace=False)):
            shares, effect = self.shares[f"c{at}"], self.rng.normal(size=sizes[at])
            spread = np.sqrt(shares @ (effect - shares @ effect) ** 2)
            self.effects[f"c{at}"] = effect / spread * self.rng.uniform(0.5, 1.5)
        self.terciles = np.quantile(self._score(self._draw(100_000)), [1 / 3, 2 / 3])

    def _draw(self, rows: int) -> dict[str, np.ndarray]:
        return {name: self.rng.choice(len(p), rows, p=p).astype(np.int32) for name, p in self.shares.items()}

    def _score(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        return sum((effect[columns[name]] for name, effect in self.effects.items()), np.zeros(len(columns["c0"])))

    def chunks(self, rows: int) -> Iterator[pa.Table]:
        for start in range(0, rows, CHUNK_ROWS):
            columns = self._draw(size := min(CHUNK_ROWS, rows - start))
            decision = np.digitize(self._score(columns), self.terciles)
            redrawn = np.where(self.rng.random(size) < self.noise, self.rng.integers(0, 3, size), decision)
            yield pa.table({**columns, "decision": redrawn.astype(np.int32)})


def planted(
    rows: int, columns: int = 50, relevant: int = 10, noise: float = 0.0, seed: int = 0
) -> tuple[pa.Table, list[str]]:
    """The table, and the names of its planted columns."""
    design = Design(columns, relevant, noise, seed)
    return pa.concat_tables(design.chunks(rows)), list(design.effects)


def write_chunks(path: str, chunks: Iterator[pa.Table]) -> None:
    first = next(chunks)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(chunk)


if __name__ == "__main__":
    path, rows, *rest = sys.argv[1:]
    design = Design(*(kind(text) for kind, text in zip((int, int, float, int), rest, strict=False)))
    write_chunks(path, design.chunks(int(rows)))
    print("planted:", ", ".join(design.effects))
