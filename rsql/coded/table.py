"""A relation of coded rows (k0, k1…, d, w), and the ways of slicing and grouping it that searches share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from rsql.backends.base import Backend, Row
from rsql.coded.binomial import binomial
from rsql.coded.layout import Layout, members, set_of
from rsql.queries import templates
from rsql.queries.text import aliased, batches, chained, equal, numbered, pick, prefixed, union

HASH_RANGE = 2_038_074_743  # a prime
_OTHER_PRIME = 1_999_999_973
CHEAP_ROWS = 4_000_000  # about how many rows can be grouped in the blink of an eye
_SETS_PER_QUERY = 20_000
_BRANCHES = 128


def scatter(keys: Sequence[str], seed: int = 0) -> str:
    """A hash of BIGINTs, in [0, HASH_RANGE) and the same on every engine. It picks samples and nothing else."""
    terms = [f"{key} % {HASH_RANGE} * {_factor(seed, at)}" for at, key in enumerate(keys)]
    # Four products fit a BIGINT. A second modulus breaks up the lattice that one alone would leave.
    sums = [f"({' + '.join(batch)}) % {_OTHER_PRIME}" for batch in batches(terms, 4)]
    total = f"{chained('+', sums)} % {_OTHER_PRIME}" if len(sums) > 1 else sums[0]
    return f"(({total} + {_factor(seed, -1)}) * {_factor(seed, -2)} % {HASH_RANGE})"


def _factor(seed: int, at: int) -> int:
    return 2**29 + pow(48_271, 7919 * seed + 101 * at + 1000, HASH_RANGE) % 2**29


def _uniform(hashed: str, seed: int, double: str) -> str:
    """A number strictly between 0 and 1. `scatter` is nearly linear; squaring it makes rows' draws independent."""
    mixed = f"{hashed} * ({hashed} + {_factor(seed, -3)}) % {_OTHER_PRIME} * {_factor(seed, -4)} % {HASH_RANGE}"
    return f"CAST({mixed} + 1 AS {double}) / {HASH_RANGE + 1}"


def in_slice(keys: Sequence[str], start: float, end: float, seed: int = 0) -> str:
    """A condition that keeps whole blocks of `keys`: those whose hash lies in this part of its range."""
    if start == 0 and end >= 1:
        return "TRUE"
    return f"{scatter(keys, seed)} BETWEEN {int(start * HASH_RANGE)} AND {int(min(end, 1) * HASH_RANGE) - 1}"


def merged(layout: Layout, select: str) -> str:
    """`select`'s rows with equal ones merged into one."""
    keys = ", ".join(layout.words)
    return f"SELECT {keys}, d, CAST(SUM(w) AS BIGINT) AS w FROM ({select}) AS t GROUP BY {keys}, d"


@dataclass(frozen=True)
class Fan:
    """Rows repeated for several attribute sets: the FROM clause, the set's number and its key."""

    source: str
    candidate: str
    keys: list[str]

    def select(self, prefix: str, others: Mapping[str, str]) -> tuple[str, list[str]]:
        keys = numbered(prefix, self.keys)
        return f"SELECT {aliased({'candidate': self.candidate, **keys, **others})} FROM {self.source}", list(keys)


@dataclass(frozen=True)
class Coded:
    backend: Backend
    layout: Layout
    relation: str
    size: int  # rows in the relation
    total: int  # at least the sum of their weights

    @classmethod
    def of(cls, backend: Backend, layout: Layout, select: str, total: int) -> Coded:
        relation = backend.materialize(select)
        return cls(backend, layout, relation, backend.query(f"SELECT COUNT(*) FROM {relation} AS t")[0][0], total)

    def shared(self, build: Callable[[str], str]) -> str:
        """`build(name)`, evaluating the relation once however often it is named."""
        if not self.relation.startswith("("):
            return build(self.relation)
        return f"WITH rsql_rows AS {self.relation} SELECT * FROM ({build('rsql_rows')}) AS shared"

    def derive(self, build: Callable[[str], str]) -> Coded:
        return Coded.of(self.backend, self.layout, self.shared(build), self.total)

    def drop(self) -> None:
        self.backend.drop(self.relation)

    def cells(self, attributes: int, rows: str) -> str:
        """The relation `rows` with other attributes blanked, and rows that are then equal merged."""
        masked = zip(self.layout.words, self.layout.masks(attributes), strict=True)
        words = {word: f"({word} & {mask})" for word, mask in masked}
        return merged(self.layout, f"SELECT {aliased(words)}, d, w FROM {rows} AS t")

    def projected(self, attributes: int) -> Coded:
        return self.derive(lambda rows: self.cells(attributes, rows))

    def sample(self, attributes: int, share: float, seed: int = 0) -> Coded:
        """About `share` of the blocks of `attributes`, whole."""
        kept = in_slice(self.layout.keys(attributes), 0, share, seed)
        return self.derive(lambda rows: merged(self.layout, f"SELECT * FROM {rows} AS t WHERE {kept}"))

    def thinned(self, share: float, seed: int, only: int | None = None) -> Coded:
        """Each of the user's rows is in with probability `share`, independently: a weight w counts as w rows.

        With `only`, that holds for the rows with this decision, and the others all stay.
        Equal rows that are not yet merged into one share a draw.
        """
        if share >= 1:
            return self
        words, dialect = ", ".join(self.layout.words), self.backend.dialect
        # A table that was thinned by decision may be sampled again with the same seed.
        seed = 2 * seed + (only is not None)
        hashed = scatter([*self.layout.words, "CAST(d AS BIGINT)"], seed)
        uniforms = {name: _uniform("h", 2 * seed + at, dialect.double_type) for at, name in enumerate("uv")}

        def kept(rows: str) -> str:
            weight, join = binomial(dialect, rows, share)
            weight = weight if only is None else f"CASE WHEN d = {only} THEN {weight} ELSE t.w END"
            seeded = f"SELECT t.*, {hashed} AS h FROM {rows} AS t"
            drawn = f"SELECT {words}, d, {weight} AS w FROM (SELECT t.*, {aliased(uniforms)} FROM ({seeded}) AS t) AS t"
            return merged(self.layout, f"SELECT * FROM ({drawn} {join}) AS t WHERE w > 0")

        return self.derive(kept)

    def against_the_rest(self, decision: int) -> Coded:
        """With d as 1 for this decision and 0 for every other."""
        select = f"SELECT {', '.join(self.layout.words)}, CASE WHEN d = {decision} THEN 1 ELSE 0 END AS d, w"
        return self.derive(lambda rows: merged(self.layout, f"{select} FROM {rows} AS t"))

    def thinned_to(self, size: int, seed: int) -> Coded:
        """A fair sample of the user's rows that has about `size` distinct ones."""
        shares = [size / self.size]
        while shares[-1] > 2 * size / self.total:
            shares.append(shares[-1] / 2)
        if len(shares) > 1:
            sums = ", ".join(f"SUM(LEAST(w, {math.ceil(1 / share)}))" for share in shares)
            capped = self.backend.query(f"SELECT {sums} FROM {self.relation} AS t")[0]
            shares = [
                share for share, rows in zip(shares, capped, strict=True) if int(rows) * share <= 2 * size
            ] or shares[-1:]
        return self.thinned(shares[0], seed)

    def blocks(self, attributes: int, start: float, end: float) -> Coded:
        """A slice of whole blocks. Slices that cover 0 to 1 have every row once."""
        kept = in_slice(self.layout.keys(attributes), start, end)
        return self.derive(lambda rows: f"SELECT * FROM {rows} AS t WHERE {kept}")

    def mixed(self, attributes: int, share: float = 1, seed: int = 0) -> Coded:
        """The rows in blocks with more than one decision, or in about `share` of those blocks.

        No other row matters to a superset of `attributes`.
        """
        keys = numbered("b", self.layout.keys(attributes))
        block, kept = ", ".join(keys), in_slice(list(keys.values()), 0, share, seed)
        return self.derive(
            lambda rows: (
                f"SELECT t.* FROM {rows} AS t JOIN (SELECT {block} FROM "
                f"(SELECT {aliased(keys)}, d FROM {rows} AS t WHERE {kept}) AS t GROUP BY {block} "
                f"HAVING MIN(d) <> MAX(d)) AS m ON {equal(keys.values(), prefixed('m', keys))}"
            )
        )

    def bind(self, template: str, select: str, beta: Fraction = Fraction(1), **columns: Sequence[str]) -> str:
        return templates.bind(template, self.backend.dialect, select, columns, self.total, beta)

    def fan_out(self, sets: Sequence[int], build: Callable[[Fan], str], rows: str | None = None) -> list[Row]:
        """The rows of `build` for each set; its first column must be the candidate, the set's place in `sets`.

        `rows` is a SELECT over `{rows}` to use in place of the plain relation.
        """
        # One pass over a cross join is cheapest to plan; a branch for each set keeps hash tables in cache.
        per_query = max(1, min(self.backend.rows_per_query // max(self.size, 1), _SETS_PER_QUERY))
        branching = self.size * 3 > self.backend.query_cost and min(len(sets), per_query) <= _BRANCHES
        found: list[Row] = []
        for batch in batches(list(enumerate(sets)), per_query):

            def query(name: str, batch: Sequence[tuple[int, int]] = batch) -> str:
                source = "rsql_fanned" if rows else name
                if branching or len(batch) == 1:
                    body = union([build(Fan(f"{source} AS t", str(at), self.layout.keys(s))) for at, s in batch])
                else:
                    body = build(self._crossed(source, batch))
                return f"WITH rsql_fanned AS ({rows.format(rows=name)}) SELECT * FROM ({body}) AS f" if rows else body

            found += self.backend.query(self.shared(query))
        return found

    def _crossed(self, rows: str, batch: Sequence[tuple[int, int]]) -> Fan:
        layout, common = self.layout, self.layout.everything
        for _, attributes in batch:
            common &= attributes
        constants = {"number": [at for at, _ in batch]}
        extras = [attributes & ~common for _, attributes in batch]
        depth = max(extra.bit_count() for extra in extras)
        if depth <= 2 < len(layout.words):
            # Name the word and the mask of each extra attribute, not a mask for every word of a wide row.
            keys = layout.keys(common) if common else []
            for nth in range(depth):
                fields = [layout.fields[extra.bit_length() - 1] if extra else None for extra in extras]
                extras = [extra & ~(1 << extra.bit_length() >> 1) for extra in extras]
                constants[f"word{nth}"] = [field.word if field else 0 for field in fields]
                constants[f"mask{nth}"] = [field.mask if field else 0 for field in fields]
                used = sorted(set(constants[f"word{nth}"]))
                word = pick(f"word{nth}", [str(at) for at in used[1:]], [f"k{at}" for at in used])
                keys.append(f"({word} & mask{nth})")
        else:
            by_word = zip(*(layout.masks(attributes) for _, attributes in batch), strict=True)
            constants |= {f"mask{at}": list(masks) for at, masks in enumerate(by_word) if any(masks)}
            keys = [f"(k{name.removeprefix('mask')} & {name})" for name in constants if name != "number"]
        source = f"{rows} AS t CROSS JOIN {self.backend.dialect.constants('sets', constants)}"
        return Fan(source, "number", keys or layout.keys(0))


def incomplete(table: Coded, attributes: int) -> int:
    """Those of `attributes` that are missing in some row."""
    found = 0
    for batch in batches(list(members(attributes)), 1000):
        least = ", ".join(f"MIN({table.layout.fields[at].sql()})" for at in batch)
        codes = table.backend.query(f"SELECT {least} FROM {table.relation} AS t")[0]
        found |= set_of(at for at, code in zip(batch, codes, strict=True) if code == 0)
    return found
