"""discretize: the bins, and what they cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple, Self

from rsql.coded.attribute_sets import each_alone
from rsql.coded.candidates import CandidateRows, query_each
from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable, mixed_blocks
from rsql.coded.targets import Classes
from rsql.errors import require
from rsql.output import data, files
from rsql.output.document import Block, Grid, Text, count, number, percent
from rsql.output.result import hidden
from rsql.output.visuals import SERIES, Bar, Group, HtmlTable, Legend, Part, omitted
from rsql.prepare.bins import Bins
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.queries import templates
from rsql.queries.select import Select
from rsql.queries.steps import steps
from rsql.queries.text import equal, numbered, prefixed
from rsql.relations.equality import Equality
from rsql.relations.measures import DEPENDENCY, ENTROPY
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.session.rows import ResultWithRows
from rsql.values import stored
from rsql.values.names import FrozenDict, Names
from rsql.values.spelling import show
from rsql.values.wording import listing, plural

_SCREENING_COLUMNS = 3  # few enough to group quickly; on so many varied columns, few rows agree by chance
_SHOWN_COLUMNS, _SHOWN_BINS = 50, 60  # a page that is still quick to read and to draw; the JSON form has all


class Bin(NamedTuple):
    label: str | None  # None is the bin of missing values
    size: int
    decisions: Mapping[str, int]


@dataclass(frozen=True, kw_only=True, repr=False)
class Discretization(ResultWithRows):
    title = "Discretization"
    method: str
    cuts: Mapping[str, Sequence[Any]]
    labels: Mapping[str, Sequence[str]]
    gridded: Names  # the columns whose candidate cuts came from a grid
    dependency_before: Fraction | None
    dependency_after: Fraction | None
    entropy_before: float | None
    entropy_after: float | None
    bins: Mapping[str, Sequence[Bin]]
    binned: Mapping[str, Bins] = hidden()  # rows that are read later are cut as they were then

    def save(self, path: files.Path) -> None:
        """Write the cuts as a file that `cuts=` reads."""
        document = {
            "format": "rsql-cuts",
            "version": stored.CUTS_VERSION,
            "cuts": self.cuts,
            "labels": self.labels,
        }
        with files.replacing(path, self.context.files) as file:
            file.write(data.to_json(data.plain(document)).encode())

    def summary(self) -> list[Block]:
        blocks: list[Block] = [
            Text(f"{plural(sum(map(len, self.cuts.values())), 'cut')} in {plural(len(self.cuts), 'column')}.")
        ]
        if self.dependency_before is not None and self.dependency_after is not None:
            rows = [
                [
                    "rows whose decision is certain (dependency)",
                    percent(self.dependency_before),
                    percent(self.dependency_after),
                ],
                [
                    "bits of doubt (entropy)",
                    number(self.entropy_before or 0),
                    number(self.entropy_after or 0),
                ],
            ]
            blocks.append(Grid(["", "before", "after"], rows))
        blocks += [bin_grid(name, bins) for name, bins in list(self.bins.items())[:_SHOWN_COLUMNS]]
        return blocks + (
            [Text("The other columns are in --format json.", "note")] if len(self.bins) > _SHOWN_COLUMNS else []
        )

    def parts(self) -> Sequence[Part]:
        return self.illustrated(bin_picture(self.bins), tables_kept=0 if self.dependency_before is None else 1)

    def select_rows(self, table: Prepared) -> Select:
        rows, binned = replace(table.rows, required=(), weight=None), self.binned
        outputs = [
            rows.value(Attribute(c, binned[c.name]), labelled=True) if c.name in binned else rows.passed_through(c)
            for c in rows.source.columns
        ]
        return Select([column.name for column in rows.source.columns], outputs, rows.origin())


class _Certainty(NamedTuple):
    dependency: Fraction | None = None
    entropy: float | None = None

    @classmethod
    def of(cls, dependency_loss: int, entropy_loss: int, total: int) -> Self:
        return cls(Fraction(DEPENDENCY.value(dependency_loss, total)), float(ENTROPY.value(entropy_loss, total)))


def discretize(job: Job) -> Discretization:
    prepared = job.prepared
    binned = FrozenDict((a.name, a.bins) for a in (*prepared.conditions, *prepared.decisions) if a.bins)
    require(bool(binned), f"{prepared.rows.source.name} has no continuous column to bin; name one with -a")
    encoding, before, after = Encoding(prepared), _Certainty(), _Certainty()
    if prepared.decisions:
        with prepared.backend.scope():
            before = _before_binning(prepared)
        after = _after_binning(encoding.table)
    return Discretization(
        method=job.options.preparation.binning,
        cuts=FrozenDict((name, bins.cuts) for name, bins in binned.items()),
        labels=FrozenDict((name, bins.names) for name, bins in binned.items() if bins.names),
        gridded=Names(name for name, bins in binned.items() if bins.gridded),
        dependency_before=before.dependency,
        dependency_after=after.dependency,
        entropy_before=before.entropy,
        entropy_after=after.entropy,
        bins=FrozenDict(bin_tables(encoding)),
        binned=binned,
        context=job.context(),
        outline=Outline.of(prepared),
        handle=job.handle(),
    )


def _before_binning(prepared: Prepared) -> _Certainty:
    """On the raw values.

    Coding every continuous value would cost more than the binning. Rows that conflict agree on the most
    varied columns too, and few rows do, so only those are grouped by all the columns.
    """
    rows, columns = prepared.rows, [attribute.column for attribute in prepared.conditions]
    keys = numbered("b", map(rows.comparable, columns))
    backend, (decision, joins) = rows.backend, Classes.of(prepared).code()
    select = rows.select({"candidate": "0", **keys, "d": decision, "weight": rows.weight_sql}, joins)
    if backend.budget.queries_worth(rows.count) > 1 and columns:
        variety = dict(zip(keys, prepared.facts.distinct(columns), strict=True))
        varied = sorted(keys, key=lambda key: -variety[key])[:_SCREENING_COLUMNS]
        mixed = backend.materialize(
            steps(raw_rows=select, result=mixed_blocks("raw_rows", varied)),
            "find the blocks of the most varied columns that have more than one decision",
        )
        # A row with a gap joins no block, so it is kept.
        gaps = " OR ".join(f"raw_rows.{key} IS NULL" for key in varied)
        select = (
            f"SELECT raw_rows.* FROM ({select}) AS raw_rows "
            f"LEFT JOIN {mixed} AS mixed ON {equal(prefixed('raw_rows', varied), prefixed('mixed', varied))} "
            f"WHERE mixed.{varied[0]} IS NOT NULL OR {gaps}"
        )
    stored = f"SELECT * FROM {backend.materialize(select, 'keep the raw rows that may conflict')} AS raw_rows"
    measures, entropy = (
        templates.bind(name, rows.dialect, stored, {"attrs": list(keys), "decision": ["d"]}, rows.total)
        for name in ("measures", "entropy")
    )
    losses = steps(counts=measures, result=f"SELECT {DEPENDENCY.loss_sql} FROM counts")
    ambiguous = sum(int(loss) for (loss,) in backend.query(losses, "measure the dependency before binning"))
    terms = backend.query(entropy, "measure the entropy before binning") if ambiguous else []
    return _Certainty.of(ambiguous, ENTROPY.loss_of_terms(row[1:] for row in terms), rows.total)


def _after_binning(table: CodedTable) -> _Certainty:
    mixed = Equality(table).narrowed(table.everything)
    [ambiguous], [entropy_loss] = (mixed.losses([table.everything], measure) for measure in (DEPENDENCY, ENTROPY))
    return _Certainty.of(ambiguous, entropy_loss, table.total)


def bin_tables(encoding: Encoding) -> dict[str, tuple[Bin, ...]]:
    """For each binned condition, the rows and decisions in every bin, and last those with no value."""
    prepared, layout = encoding.prepared, encoding.layout
    binned = [(at, a.name, a.bins) for at, a in enumerate(prepared.conditions) if a.bins]

    def build(rows: CandidateRows) -> str:
        select, keys = rows.select("b", {"d": "d" if prepared.decisions else "0", "w": "w"})
        bits = layout.dialect.bit_or(*keys)
        groups = ", ".join(["candidate", *keys, "d"])
        return f"SELECT candidate, {bits} AS bits, d, SUM(w) AS c FROM ({select}) AS keyed GROUP BY {groups}"

    found = sorted(query_each(encoding.table, each_alone(at for at, *_ in binned), build, "count the rows in each bin"))
    decisions = encoding.target.decode({d for _, _, d, _ in found}) if prepared.decisions else {}
    counts: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    for candidate, bits, decision, size in found:
        counts[candidate, bits >> layout.fields[binned[candidate][0]].shift][decision] = int(size)

    def described(label: str | None, sizes: dict[int, int]) -> Bin:
        return Bin(
            label,
            sum(sizes.values()),
            FrozenDict({show(decisions[d]): n for d, n in sizes.items() if decisions}),
        )

    return {
        name: (
            *(described(label, counts[candidate, code]) for code, label in enumerate(bins.labels, 1)),
            described(None, counts[candidate, 0]),
        )
        for candidate, (_, name, bins) in enumerate(binned)
    }


def bin_grid(name: str, bins: Sequence[Bin]) -> Grid:
    def mix(found: Bin) -> str:
        commonest = sorted(found.decisions.items(), key=lambda item: -item[1])
        return listing((f"{decision} {percent(Fraction(size, found.size))}" for decision, size in commonest), 4)

    return Grid([name, "rows", "decisions"], [[b.label or "Missing", count(b.size), mix(b)] for b in bins])


def bin_picture(columns: Mapping[str, Sequence[Bin]]) -> list[Part]:
    """A bar's length is the bin's rows, and its colours are their decisions."""
    shown = {name: [b for b in found if b.size or b.label] for name, found in list(columns.items())[:_SHOWN_COLUMNS]}
    sizes: Counter[str] = Counter()
    for found in next(iter(shown.values()), ()):
        sizes.update(found.decisions)
    tones = dict(zip(SERIES, (decision for decision, _ in sizes.most_common()), strict=False))

    def panel(name: str, found: Sequence[Bin]) -> Part:
        largest, grid = max(b.size for b in found) or 1, bin_grid(name, found[:_SHOWN_BINS])
        rows = []
        for b, (label, size, mix) in zip(found, grid.rows, strict=False):
            split = {tone: b.decisions.get(decision, 0) for tone, decision in tones.items()}
            split["minor"] = b.size - sum(split.values())
            rows.append([label, size, Bar({tone: n / largest for tone, n in split.items()}), mix])
        headers = [*grid.headers[:2], "", *(grid.headers[2:] if tones else [])]
        table = HtmlTable(Grid(["bin", *headers[1:]], [row[: len(headers)] for row in rows]), "bins")
        return Group([Text(name, "heading"), table, *omitted(len(rows), len(found), "bin")])

    others = {"minor": "other decisions"} if len(sizes) > len(tones) else {}
    return [
        *([Legend(tones | others)] if tones else []),
        *(panel(name, found) for name, found in shown.items()),
        *omitted(len(shown), len(columns), "binned column"),
    ]
