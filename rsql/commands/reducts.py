"""reducts: all the reducts, or many, or the stable ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, combinations
from typing import Any

from rsql.coded.attribute_sets import AttributeSet
from rsql.commands.core import core_sentence
from rsql.commands.searches import named, search_seconds, start_search
from rsql.errors import choose, require
from rsql.output.document import Block, Grid, Text, count, percent, shortened
from rsql.output.result import Result
from rsql.output.visuals import Dot, HtmlTable, Legend, Part, omitted
from rsql.reducts.auto import auto
from rsql.reducts.dynamic import stabilities
from rsql.reducts.exhaustive import all_reducts
from rsql.reducts.genetic import genetic
from rsql.session.job import Job
from rsql.values.names import FrozenDict, Names
from rsql.values.wording import agreeing, listing, plural

REDUCTS_METHODS = ("all", "genetic", "dynamic")
# Substitutes are a hint beside the list. These bound the work of pairing columns, and the length of the answer.
_SUBSTITUTES_AMONG, _RIVALS_PAIRED, _MOST_SUBSTITUTES = 2000, 50, 500
# So much fits on a page; the JSON form has everything.
_SHOWN_REDUCTS, _SHOWN_USES, _SHOWN_CLAUSES, _MATRIX_COLUMNS = 20, 40, 100, 60

_LIMITS = {"limit": "--limit", "max_size": "--max-size", "time_limit": "the time limit (--time-limit)"}
_IN_JSON = "the JSON form has"


@dataclass(frozen=True, kw_only=True, repr=False)
class Reducts(Result):
    title = "Reducts"
    method: str
    measure: str
    reducts: tuple[Names, ...]
    core: Names
    complete: bool
    complete_up_to: int | None  # no reduct of this size or less is missing
    stopped_by: tuple[str, ...]  # the limits that were reached: limit, max_size or time_limit
    frequency: Mapping[str, int]
    substitutes: tuple[Names, ...]  # pairs of columns that replace each other in some short reduct
    clauses: tuple[Names, ...] | None = None
    stability: tuple[Fraction, ...] | None = None
    subtables: int | None = None

    def __iter__(self) -> Iterator[Names]:
        return iter(self.reducts)

    def __len__(self) -> int:
        return len(self.reducts)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if value is not None}

    def grid(self) -> Grid:
        rows = [[len(reduct), ", ".join(reduct)] for reduct in self.reducts]
        if self.stability is None:
            return Grid(["size", "reduct"], rows)
        return Grid(["size", "reduct", "stability"], [[*r, s] for r, s in zip(rows, self.stability, strict=True)])

    def _extent(self) -> str:
        found = plural(len(self), "reduct")
        if self.subtables:
            found += f" that {agreeing('hold', len(self))} in enough of {plural(self.subtables, 'subtable')}"
        if self.complete:
            return f"{found}; the list is complete."
        cause = "a genetic search cannot show that it has found all"
        if self.stopped_by:
            cause = f"{' and '.join(_LIMITS[name] for name in self.stopped_by)} stopped the list"
        sure = f" No reduct of {plural(size, 'column')} or fewer was missed." if (size := self.complete_up_to) else ""
        return f"{found}; there may be more, since {cause}.{sure}"

    def summary(self) -> list[Block]:
        blocks: list[Block] = [Text(self._extent()), Text(core_sentence(self.core))]
        if self.reducts:
            grid = self.grid()
            rows = [[*row[:2], *map(percent, row[2:])] for row in grid.rows[:_SHOWN_REDUCTS]]
            blocks += shortened(Grid(grid.headers, rows), _SHOWN_REDUCTS, len(self))
            uses = [[name, count(n), percent(Fraction(n, len(self)))] for name, n in self.frequency.items()]
            blocks += shortened(Grid(["column", "in reducts", "share"], uses), _SHOWN_USES, complete_in=_IN_JSON)
        if self.substitutes:
            blocks.append(Text(f"Can stand in for each other: {listing(map(' ↔ '.join, self.substitutes), 10)}."))
        if self.clauses is not None:
            grid = Grid(
                ["every reduct has one of (the clauses)"], [[listing(c)] for c in self.clauses[:_SHOWN_CLAUSES]]
            )
            blocks += shortened(grid, _SHOWN_CLAUSES, len(self.clauses), _IN_JSON)
        return blocks

    def parts(self) -> Sequence[Part]:
        document = self.document()
        if not any(self.reducts):
            return document
        first_table = next(at for at, block in enumerate(document) if isinstance(block, Grid))
        return [*document[:first_table], *reduct_matrix(self.reducts, self.core), *document[first_table:]]


def reducts(
    job: Job,
    attributes: Sequence[str] | None,
    *,
    method: str,
    epsilon: Fraction,
    keep: Sequence[str],
    max_size: int | None,
    limit: int,
    clauses: bool,
    subtables: int,
    share: float,
    threshold: Fraction,
) -> Reducts:
    choose("method", method, REDUCTS_METHODS)
    require(limit > 0 and (max_size or 0) >= 0, "--limit must be positive, and --max-size not negative")
    require(
        subtables > 0 and 0 < share <= 1 and 0 <= threshold <= 1,
        "--subtables must be positive; --share and --threshold, from 0 to 1",
    )
    encoding, search = start_search(job, attributes, epsilon, keep)
    prepared, backend, seed = encoding.prepared, search.backend, job.options.seed
    seconds, notices = search_seconds(job), []
    stability = used = minimal_clauses = None
    # One reduct first: from then on there is an answer, however soon time runs out.
    start = auto(search, seed).attributes
    with backend.overtime():
        indispensable = search.core(start)
    with backend.time_limit(seconds):
        with backend.time_limit(seconds / 2 if method == "dynamic" else None):
            if method == "genetic":
                found = genetic(search, start, seed, max_size, limit)
            else:
                found = all_reducts(search, start, max_size, limit)
        listed, stopped_by = found.reducts, list(found.stopped_by)
        if method == "dynamic":
            shares, used = stabilities(search, listed, subtables, share, seed)
            listed, stability = _stable(dict(zip(listed, shares, strict=True)), threshold)
            if used < subtables:
                notices.append(f"time ran out after {used} of {subtables} subtables")
                stopped_by.append("time_limit")
    if clauses and (found.complete or search.clauses.complete):
        minimal_clauses = tuple(named(prepared, clause) for clause in search.clauses.minimal())
    elif clauses:
        notices.append("the clauses are known only once the list of reducts is complete")
    names = tuple(named(prepared, attributes) for attributes in listed)
    return Reducts(
        method=method,
        measure=search.relation.measure.name,
        reducts=names,
        core=named(prepared, indispensable),
        complete=found.complete and not stopped_by,
        complete_up_to=found.complete_up_to,
        stopped_by=tuple(dict.fromkeys(stopped_by)),
        frequency=FrozenDict(Counter(chain.from_iterable(names)).most_common()),
        substitutes=tuple(named(prepared, pair) for pair in _substitutes(listed[:_SUBSTITUTES_AMONG])),
        clauses=minimal_clauses,
        stability=stability,
        subtables=used,
        context=job.context(prepared, notices),
    )


def _substitutes(listed: Sequence[AttributeSet]) -> list[AttributeSet]:
    """Pairs of attributes such that swapping them turns one reduct into another, the most often first."""
    completing = defaultdict(list)
    for attributes in listed:
        for attribute in attributes:
            completing[attributes.minus(attribute)].append(attribute)
    pairs = (pair for rivals in completing.values() for pair in combinations(rivals[:_RIVALS_PAIRED], 2))
    swaps = Counter(map(AttributeSet.of, pairs))
    return [pair for pair, _ in swaps.most_common(_MOST_SUBSTITUTES)]


def _stable(
    stability: Mapping[AttributeSet, Fraction], threshold: Fraction
) -> tuple[list[AttributeSet], tuple[Fraction, ...]]:
    """The reducts that reach the threshold, shortest and then most stable first; and their stabilities."""
    kept = [reduct for reduct, share in stability.items() if share >= threshold]
    kept.sort(key=lambda reduct: (len(reduct), -stability[reduct]))
    return kept, tuple(stability[reduct] for reduct in kept)


def reduct_matrix(reducts: Sequence[Names], core: Sequence[str]) -> list[Part]:
    """A reduct is a column of the matrix, so that long names need not be turned on their side."""
    shown = sorted(reducts, key=len)[:_SHOWN_REDUCTS]
    uses = Counter(name for reduct in shown for name in reduct)
    rows: list[list[object]] = [
        [name, *(Dot("minor" if core and name not in core else "main") if name in reduct else "" for reduct in shown)]
        for name, _ in uses.most_common(_MATRIX_COLUMNS)
    ]
    headers = ["reduct", *(str(at) for at in range(1, len(shown) + 1))]
    sizes = ["columns in all", *map(len, shown)]
    return [
        *([Legend({"main": "in every reduct (the core)", "minor": "replaceable"})] if core else []),
        HtmlTable(Grid(headers, [*rows, sizes]), "matrix", marked=[len(rows)]),
        *omitted(len(shown), len(reducts), "reduct"),
        *omitted(len(rows), len(uses), "column"),
    ]
