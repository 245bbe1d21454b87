"""analyze: every finding at once, each within its share of the time."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Key
from rsql.coded.table import mixed_blocks
from rsql.commands.analyze.findings import ConflictingBlock, Findings, Leak
from rsql.commands.analyze.report import report_parts
from rsql.commands.curves import curve_points
from rsql.commands.discretize import bin_tables
from rsql.commands.learning import Induction, learn_rules
from rsql.commands.measure import measures_of
from rsql.commands.searches import named
from rsql.commands.significance import significances
from rsql.commands.witnesses import described_witnesses
from rsql.errors import InputError, TimeLimitError
from rsql.output.visuals import Part
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import equal, prefixed
from rsql.reducts.auto import auto
from rsql.reducts.curve import curve
from rsql.reducts.exhaustive import some_reducts
from rsql.reducts.robust import robust
from rsql.reducts.search import Search
from rsql.relations.measures import DEPENDENCY
from rsql.sampling.chance import impurity, signals
from rsql.sampling.sampler import Sampler
from rsql.session.job import Job
from rsql.values.names import FrozenDict, Names
from rsql.values.spelling import show

ANALYZE_SECONDS = 70  # unless a time limit is given: about as long as someone will wait for a report
# The most that is looked for, since a reader of the report takes in no more.
_ALTERNATIVES, _CURVE_POINTS, _CONFLICTS, _LEAKS, _LEADS_PER_CLASS = 12, 20, 10, 5, 2
_CONFLICT_COLUMNS = 200  # bounds the values that are looked up for each conflicting block
_LEAD_CLASSES = 5  # each class may take a search for rules of its own
_MOSTLY_MISSED = 1 / 4  # a class gets leads if the rules are right about less than this share of it
_LEAK_SHARE = 0.98  # of the decision's impurity
_ALTERNATIVES_SECONDS = 0.1  # for one pass over every column; listing reducts takes many such passes


@dataclass(frozen=True, kw_only=True, repr=False)
class Analysis(Findings):
    """A part is None where it is not defined, or was cut short; `cut_short` says which and why."""

    def parts(self) -> Sequence[Part]:
        return report_parts(self)


def analyze(job: Job, attributes: Sequence[str] | None) -> Analysis:
    return _Analyst(job, job.prepared.only(attributes)).run()


class _Analyst:
    """Each step adds its part to `found`. A step that is cut short leaves the parts before it as they are."""

    def __init__(self, job: Job, prepared: Prepared) -> None:
        self.job, self.prepared, self.seed = job, prepared, job.options.seed
        self.encoding = Encoding(prepared)
        self.search = Search(job.relation(self.encoding))
        self.reduct: AttributeSet | None = None
        measures = measures_of(job, self.encoding)
        self.found = Analysis(
            decision=Names(attribute.name for attribute in prepared.decisions),
            measure=self.search.relation.measure.name,
            conditions=Names(prepared.names),
            blocks=measures.blocks,
            dependency=measures.dependency,
            classes=measures.classes,
            has_blocks=self.search.relation.has_blocks,
            model=None,
            context=measures.context,
            outline=measures.outline,
        )

    def run(self) -> Analysis:
        limit = self.job.options.time_limit
        deadline = self.job.started + limit if limit else time.monotonic() + ANALYZE_SECONDS
        if self.prepared.decisions and not self.found.has_blocks:
            self._cut_short(f"robust columns and rules have no definition under {self.search.relation.option}")
        for name, find, share in self._steps():
            try:
                with self.prepared.backend.time_limit(max(deadline - time.monotonic(), 0) * share):
                    find()
            except TimeLimitError:
                self._cut_short(f"{name}, for lack of time (raise --time-limit)")
            except InputError as error:
                if error.sql:  # the engine failed; the others are rsql's own limits
                    raise
                self._cut_short(f"{name}, because {error}")
        return replace(self.found, context=self.job.context(self.prepared))

    def _steps(self) -> Iterator[tuple[str, Callable[[], None], float]]:
        """In order of importance, each with the share of the remaining time that it may take."""
        yield "the reduct", self._reduct, 0.5
        if self.prepared.decisions and self.found.has_blocks:
            yield "the robust columns", self._robust, 0.3
            yield "the leak check", self._leaks, 0.2
            yield "the rules", self._rules, 0.6
            yield "rules for rare classes", self._leads, 0.3
            yield "the conflicting blocks", self._conflicts, 0.2
        yield "the core", self._core, 0.6
        yield "the bins", self._bins, 0.5
        yield "significance", self._significance, 0.7
        yield "other reducts", self._alternatives, 1

    def _cut_short(self, reason: str) -> None:
        self.found = replace(self.found, cut_short=(*self.found.cut_short, reason))

    def _reduct(self) -> None:
        chosen = auto(self.search, self.seed).attributes
        proofs = described_witnesses(self.encoding, self.search.witnesses(chosen), chosen)
        self.reduct = chosen
        self.found = replace(self.found, reduct=named(self.prepared, chosen), witnesses=proofs)

    def _robust(self) -> None:
        chosen = robust(self.search, self.seed)[0].order
        self.found = replace(self.found, robust=named(self.prepared, AttributeSet.of(chosen)))
        others = list((self.reduct or EMPTY) - AttributeSet.of(chosen))
        quality = curve(self.search.table, chosen + others[: max(_CURVE_POINTS - len(chosen), 0)], self.seed)
        self.found = replace(self.found, curve=curve_points(self.prepared, quality), curve_rows=quality.rows)

    def _leaks(self) -> None:
        """The columns that alone explain nearly everything in a sample. The whole table says which do so exactly."""
        search = self.search
        sample = Sampler(search.table, search.budget.sample_size(search.width), 0).rows
        least = _LEAK_SHARE * impurity(sample)
        alone = signals(sample, EMPTY, each_alone(search.everything)) if least else []
        suspects = [
            at for at, s in enumerate(alone) if (s.paired_rows and s.excess >= least * s.paired_rows) or not s.conflicts
        ][:_LEAKS]
        losses = search.relation.losses(each_alone(suspects), DEPENDENCY)
        leaks = (Leak(self.prepared.names[at], not loss) for at, loss in zip(suspects, losses, strict=True))
        self.found = replace(self.found, leaks=tuple(leaks))

    def _rules(self) -> None:
        with self.prepared.backend.scope():
            model, finished = learn_rules(self.prepared, self.job.options, Induction())
        if not (finished or model.rules):
            self.prepared.backend.check_time()
        self.found = replace(
            self.found,
            rules=model.rules,
            default=model.default,
            default_decides=model.default_decides,
            default_right=model.default_right,
            model=model,
        )
        if not finished:
            self._cut_short("the rules are the best found in the time")

    def _leads(self) -> None:
        """A rare class may never be the best guess, and still have rows in which it is far likelier."""
        rules = self.found.rules
        if rules is None or len(self.found.classes) > _LEAD_CLASSES:
            return
        for each in self.found.classes:
            right = sum(rule.right for rule in rules if rule.decision == each.decision)
            if each.decision != self.found.default and right < _MOSTLY_MISSED * each.size:
                how = Induction(max_rules=_LEADS_PER_CLASS)
                with self.prepared.backend.scope():
                    model, finished = learn_rules(self.prepared, self.job.options, how, each.decision)
                self.found = replace(self.found, leads=(*self.found.leads, *model.rules))
                if not finished:
                    self.prepared.backend.check_time()

    def _conflicts(self) -> None:
        if self.found.dependency != 1:
            self.found = replace(self.found, conflicts=_largest_conflicts(self.encoding))

    def _core(self) -> None:
        self.found = replace(self.found, core=named(self.prepared, self.search.core(self.reduct)))

    def _bins(self) -> None:
        self.found = replace(self.found, bins=FrozenDict(bin_tables(self.encoding)))

    def _significance(self) -> None:
        if self.found.core is not None:
            core, names = self.prepared.positions(self.found.core), self.prepared.names
            worth = significances(self.search.relation, names, self.search.everything, core) if core else ()
            self.found = replace(self.found, significance=worth)

    def _alternatives(self) -> None:
        if self.reduct is None:
            return
        search, reducts, complete = self.search, [self.reduct], True
        if self.found.core != self.found.reduct:
            # Each alternative is proven on every row, which is worth a wait only when asked for.
            is_small = search.budget.fits(search.table.size * search.width, _ALTERNATIVES_SECONDS)
            if not (is_small and self.found.has_blocks):
                self._cut_short("other reducts, which take long on a table this large (run reducts)")
                return
            reducts, complete, *_ = some_reducts(search, self.reduct, _ALTERNATIVES)
        listed = tuple(named(self.prepared, reduct) for reduct in reducts)
        self.found = replace(self.found, reducts=listed, reducts_complete=complete)


def _largest_conflicts(encoding: Encoding) -> tuple[ConflictingBlock, ...]:
    table, words = encoding.table, encoding.layout.words
    cells, same_block = (
        ", ".join(prefixed("coded", [*words, "d"])),
        equal(prefixed("coded", words), prefixed("largest", words)),
    )

    def select(rows: str) -> str:
        return steps(
            mixed=mixed_blocks(rows, words, {"size": "SUM(w)"}),
            largest=f"SELECT * FROM mixed ORDER BY size DESC, {', '.join(words)} LIMIT {_CONFLICTS}",
            result=(
                f"SELECT {cells}, SUM(w) FROM {rows} AS coded JOIN largest ON {same_block} "
                f"GROUP BY {cells} ORDER BY {cells}"
            ),
        )

    sizes: dict[Key, dict[int, int]] = defaultdict(dict)
    for *key, decision, size in table.backend.query(table.read_once(select), "find the largest conflicting blocks"):
        sizes[tuple(key)][decision] = int(size)
    values = encoding.values(sizes, range(min(table.width, _CONFLICT_COLUMNS)))
    decisions = encoding.target.decode({decision for block in sizes.values() for decision in block})
    blocks = (
        ConflictingBlock(
            FrozenDict(values[key]), sum(block.values()), FrozenDict((show(decisions[d]), n) for d, n in block.items())
        )
        for key, block in sizes.items()
    )
    return tuple(sorted(blocks, key=lambda found: -found.size))
