"""analyze: every finding at once, each within its share of the time."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.encoding import Encoding
from rsql.commands.discretize import bin_tables
from rsql.commands.evidence import quality_curve, witnesses
from rsql.commands.measures import figures, significances
from rsql.commands.rules import Induction, learn
from rsql.errors import InputError, TimeLimitError, without_passwords
from rsql.output.result import Printer
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.text import equal, prefixed
from rsql.reducts.auto import auto
from rsql.reducts.curve import curve
from rsql.reducts.exhaustive import some_reducts
from rsql.reducts.robust import robust
from rsql.relations.measures import (
    DEPENDENCY,
)
from rsql.results.analysis import Analysis, ConflictingBlock, Leak
from rsql.rules.models.prediction import deployed
from rsql.sampling.chance import impurity, signals
from rsql.sampling.sampler import Sampler
from rsql.session import printable
from rsql.session.job import Job, named
from rsql.values.names import Names
from rsql.values.spelling import show

ANALYZE_SECONDS = 70
_ALTERNATIVES = 12
_CURVE_POINTS = 20
_CONFLICTS = 10
_LEAD_CLASSES = 5
_LEAK_SHARE = 0.98  # of the decision's impurity


def analyze(job: Job, attributes: Sequence[str] | None) -> Analysis:
    return _Analyst(job, attributes).run()


class _Analyst:
    def __init__(self, job: Job, attributes: Sequence[str] | None) -> None:
        self.job, self.attributes, self.prepared = job, attributes, job.prepared.only(attributes)
        self.encoding = Encoding(self.prepared)
        self.search = job.search(self.encoding)
        self.found: dict[str, Any] = {"bins": {}}
        self.cut_short: list[str] = []
        self.sql: dict[str, Callable[[Prepared], Select | str]] = {"dependency": printable.measures}
        self.reduct: AttributeSet | None = None
        self.robust: list[int] = []

    def run(self) -> Analysis:
        prepared, relation, decided = self.prepared, self.search.relation, bool(self.prepared.decisions)
        measured = figures(self.encoding)
        self.found |= {key: measured[key] for key in ("blocks", "dependency", "classes") if key in measured}
        limit = self.job.options.time_limit
        deadline = self.job.started + limit if limit else time.monotonic() + ANALYZE_SECONDS
        # In order of importance, each with the share of the remaining time that it may take.
        parts: list[tuple[str, Callable[[], None], float]] = [("the reduct", self._reduct, 0.5)]
        if decided and not relation.has_blocks:
            self.cut_short.append(f"robust columns and rules have no definition under {relation.option}")
        elif decided:
            self.sql |= {"classes": printable.classes, "conflicts": printable.conflicts}
            parts += [("the robust columns", self._robust, 0.3), ("the leak check", self._leaks, 0.2)]
            parts += [
                ("the rules", self._rules, 0.6),
                ("rules for rare classes", self._leads, 0.3),
                ("the conflicting blocks", self._conflicts, 0.2),
            ]
        parts += [
            ("the core", self._core, 0.6),
            ("the bins", self._bins, 0.5),
            ("significance", self._significance, 0.7),
        ]
        for name, find, share in [*parts, ("other reducts", self._alternatives, 1)]:
            try:
                with prepared.backend.time_limit(max(deadline - time.monotonic(), 0) * share):
                    find()
            except TimeLimitError:
                self.cut_short.append(f"{name}, for lack of time (raise --time-limit)")
            except InputError as error:
                if error.sql:  # the engine failed; the others are rsql's own limits
                    raise
                self.cut_short.append(f"{name}, because {error}")
        self._add_comparisons()
        printers = {name: self._printer(build) for name, build in self.sql.items() if relation.has_blocks}
        return Analysis(
            decision=Names(attribute.name for attribute in prepared.decisions),
            measure=self.search.relation.measure.name,
            conditions=Names(prepared.names),
            **self.found,
            cut_short=tuple(self.cut_short),
            statements=lambda: {name: without_passwords(printer(None, None)) for name, printer in printers.items()},
            printer=printers.get("rules"),
            context=self.job.context(prepared),
        )

    def _add_comparisons(self) -> None:
        """SQL for the figures that compare sets of columns."""
        names, found = self.prepared.names, self.found
        order = [point.attribute for point in found.get("curve", ())[1:]]
        compared: dict[str, dict[str, Sequence[str]]] = {
            "curve": {f"+ {name}": order[:length] for length, name in enumerate(order, 1)},
            "reducts": {", ".join(reduct): reduct for reduct in found.get("reducts", ())},
            "significance": {f"without {name}": [n for n in names if n != name] for name in found.get("core", ())},
        }
        for field, sets in compared.items():
            if sets:
                self.sql[field] = partial(printable.measures_by_set, sets={"all columns": set(names), **sets})
        if found["bins"]:
            self.sql["bins"] = printable.bin_counts

    def _printer(self, build: Callable[[Prepared], Select | str]) -> Printer:
        attributes = self.attributes
        return self.job.printer(lambda table: build(table.only(attributes)))

    def _reduct(self) -> None:
        chosen = auto(self.search, self.job.options.seed).attributes
        proofs = witnesses(self.encoding, self.search.witnesses(chosen), chosen)
        names, measure = named(self.prepared, chosen), self.search.relation.measure.name
        self.reduct = chosen
        self.found |= {"reduct": names, "witnesses": proofs}
        self.sql["reduct"] = lambda table: printable.violations(table, names, measure)

    def _core(self) -> None:
        self.found["core"] = named(self.prepared, self.search.core(self.reduct))

    def _significance(self) -> None:
        if "core" in self.found:
            core = self.prepared.positions(self.found["core"])
            self.found["significance"] = (
                significances(self.search, self.prepared.names, self.search.everything, core) if core else ()
            )

    def _robust(self) -> None:
        chosen = robust(self.search, self.job.options.seed)[0].order
        self.found["robust"] = named(self.prepared, AttributeSet.of(chosen))
        others = list((self.reduct or EMPTY) - AttributeSet.of(chosen))
        order = chosen + others[: max(_CURVE_POINTS - len(chosen), 0)]
        self.found |= quality_curve(self.prepared, curve(self.search.table, order, self.job.options.seed))

    def _leaks(self) -> None:
        search = self.search
        sample = Sampler(search.table, search.budget.sample_size(search.width), 0).rows
        bar = _LEAK_SHARE * impurity(sample)
        alone = signals(sample, EMPTY, each_alone(search.everything)) if bar else []
        suspects = [
            at for at, s in enumerate(alone) if (s.paired_rows and s.excess >= bar * s.paired_rows) or not s.conflicts
        ][:5]
        losses = search.relation.losses(each_alone(suspects), DEPENDENCY)
        self.found["leaks"] = tuple(
            Leak(self.prepared.names[at], not loss) for at, loss in zip(suspects, losses, strict=True)
        )

    def _rules(self) -> None:
        with self.prepared.backend.scope():
            model, finished = learn(self.prepared, self.job.options, Induction())
        if not (finished or model.rules):
            self.prepared.backend.check_time()
        self.found |= {"rules": model.rules, "default": model.default}
        self.sql["rules"] = lambda table: deployed(model, table.rows)
        if not finished:
            self.cut_short.append("the rules are the best found in the time")

    def _leads(self) -> None:
        """A rare class may never be the best guess, and still have rows in which it is far likelier."""
        rules = self.found.get("rules")
        if rules is None or not self.found.get("robust") or len(self.found["classes"]) > _LEAD_CLASSES:
            return
        for decision, size, *_ in self.found["classes"]:
            told = sum(rule.support for rule in rules if rule.decision == decision)
            if decision != self.found["default"] and told < size / 4:
                with self.prepared.backend.scope():
                    model, finished = learn(self.prepared, self.job.options, Induction(self.found["robust"]), decision)
                broadest = sorted(model.rules, key=lambda rule: -rule.support)[:2]
                self.found["leads"] = (*self.found.get("leads", ()), *broadest)
                if not finished:
                    self.prepared.backend.check_time()

    def _bins(self) -> None:
        self.found["bins"] = MappingProxyType(bin_tables(self.encoding))

    def _conflicts(self) -> None:
        if self.found["dependency"] == 1:
            return
        table, words = self.encoding.table, self.encoding.layout.words
        block = ", ".join(words)
        largest = (
            f"SELECT {block} FROM {table.relation} AS t GROUP BY {block} HAVING MIN(d) <> MAX(d) "
            f"ORDER BY SUM(w) DESC, {block} LIMIT {_CONFLICTS}"
        )
        cells = ", ".join(prefixed("t", [*words, "d"]))
        mixes: dict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        for *key, decision, size in table.backend.query(
            f"SELECT {cells}, SUM(w) FROM {table.relation} AS t JOIN ({largest}) AS m "
            f"ON {equal(prefixed('t', words), prefixed('m', words))} GROUP BY {cells} ORDER BY {cells}"
        ):
            mixes[tuple(key)][decision] = int(size)
        values = self.encoding.values(mixes, range(min(self.search.width, 200)))
        decisions = self.encoding.target.decode({decision for mix in mixes.values() for decision in mix})
        blocks = (
            ConflictingBlock(
                MappingProxyType(values[key]),
                sum(mix.values()),
                MappingProxyType({show(decisions[d]): n for d, n in mix.items()}),
            )
            for key, mix in mixes.items()
        )
        self.found["conflicts"] = tuple(sorted(blocks, key=lambda found: -found.size))

    def _alternatives(self) -> None:
        if self.reduct is None:
            return
        reducts, complete = [self.reduct], True
        if self.found.get("core") != self.found["reduct"]:
            # Each alternative is proven on every row, which is worth a wait only when asked for.
            if not (
                self.search.budget.fits(self.search.table.size * self.search.width, 0.1)
                and self.search.relation.has_blocks
            ):
                self.cut_short.append("other reducts, which take long on a table this large (run reducts)")
                return
            reducts, complete, *_ = some_reducts(self.search, self.reduct, _ALTERNATIVES)
        self.found |= {
            "reducts": tuple(named(self.prepared, r) for r in reducts),
            "reducts_complete": complete,
        }
