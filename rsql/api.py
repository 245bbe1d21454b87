"""The Python interface: a database, a table, and one method for each command.

Each method imports its command when it is called, so that no program waits for those that it does not use.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self, Unpack

from rsql.engines.registry import open_backend
from rsql.errors import without_passwords
from rsql.prepare.preparation import stated_roles
from rsql.session.job import Job
from rsql.session.options import CallOptions, Columns, Number, Options, TableOptions, exact, names
from rsql.session.session import Mode, Origin, Session
from rsql.session.signatures import taking

if TYPE_CHECKING:
    from rsql.commands.analyze import Analysis
    from rsql.commands.approximate import Approximation
    from rsql.commands.check import Check
    from rsql.commands.core import Core
    from rsql.commands.discretize import Discretization
    from rsql.commands.evaluate.results import Evaluation, NumericEvaluation
    from rsql.commands.learning import Induction
    from rsql.commands.lists import Rules
    from rsql.commands.measure import Measures
    from rsql.commands.partition import Partition
    from rsql.commands.predict import Predictions
    from rsql.commands.reduct import Reduct
    from rsql.commands.reducts import Reducts
    from rsql.commands.scorecard import Scorecard
    from rsql.commands.significance import Significance
    from rsql.rules.models.model import Model


def connect(
    target: object = None,
    *,
    memory_limit: str | None = None,
    threads: int | None = None,
    show_sql: bool | Callable[[str, float], None] = False,
) -> Database:
    """Open a URL or a DuckDB file, or borrow a DuckDB or psycopg connection or a SparkSession.

    `show_sql` traces each query to standard error, or to a function of the SQL and its seconds.
    """
    from rsql.output.trace import print_query

    backend = open_backend(target, memory_limit, threads)
    backend.on_query = show_sql if callable(show_sql) else print_query if show_sql else None
    return Database(Session(backend))


@taking(TableOptions)
def table(
    source: object,
    decision: Columns | None = None,
    *,
    memory_limit: str | None = None,
    threads: int | None = None,
    show_sql: bool | Callable[[str, float], None] = False,
    **options: Unpack[TableOptions],
) -> Table:
    """Open a file, folder, glob, frame or DuckDB relation in a private DuckDB."""
    database = connect(memory_limit=memory_limit, threads=threads, show_sql=show_sql)
    try:
        return Table(database.session, source, Options().updated({"decision": decision, **options}), owner=True)
    except BaseException:
        database.close()
        raise


class _Closing:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Database(_Closing):
    def __init__(self, session: Session) -> None:
        self.session = session

    @taking(TableOptions)
    def table(self, source: object, decision: Columns | None = None, **options: Unpack[TableOptions]) -> Table:
        """A table, view or SELECT in this database, or files that it can read."""
        return Table(self.session, source, Options().updated({"decision": decision, **options}))

    def snapshot(self) -> AbstractContextManager[None]:
        """Makes every call inside see the same data. Otherwise each call takes a snapshot of its own."""
        return self.session.held()

    def close(self) -> None:
        """A borrowed connection stays open."""
        self.session.close()


class Table(_Closing):
    """A decision table. Each method also takes the options of `Database.table`, for that call alone."""

    def __init__(self, session: Session, source: object, options: Options, owner: bool = False) -> None:
        self._session, self._source, self._options, self._owner = session, Origin(source), options, owner
        if owner or session.keeps(self._source):
            stated_roles(session.source(self._source, options.read), options.preparation)

    def close(self) -> None:
        if self._owner:
            self._session.close()

    def __repr__(self) -> str:
        given = self._source.given
        source = given if isinstance(given, str | os.PathLike) else type(given).__name__
        shown = without_passwords(str(source))
        return f"<rsql.Table {shown}, decision: {', '.join(self._options.preparation.decision) or 'none'}>"

    def _job(self, options: Mapping[str, Any], mode: Mode = "usual") -> AbstractContextManager[Job]:
        return self._session.job(self._source, self._options.updated(options), mode)

    def _reduct_job(self, options: Mapping[str, Any]) -> AbstractContextManager[Job]:
        return self._session.job(self._source, self._options.updated(options).for_reducts())

    def _learning_job(self, options: Mapping[str, Any], how: Induction) -> AbstractContextManager[Job]:
        return self._session.job(self._source, how.preparing(self._options.updated(options)))

    @taking(CallOptions)
    def analyze(self, attributes: Columns | None = None, **options: Unpack[CallOptions]) -> Analysis:
        """How far the columns determine the decision, which of them matter, and by what rules."""
        from rsql.commands.analyze import analyze

        with self._reduct_job(options) as job:
            return analyze(job, _listed(attributes))

    @taking(CallOptions)
    def measure(
        self, attributes: Columns | None = None, *, beta: Number = 1, **options: Unpack[CallOptions]
    ) -> Measures:
        """Every measure of a set of columns, and each class's approximations."""
        from rsql.commands.measure import measure

        with self._job(options) as job:
            return measure(job, _listed(attributes), exact(beta, "--beta"))

    @taking(CallOptions)
    def dependency(self, attributes: Columns | None = None, **options: Unpack[CallOptions]) -> Fraction:
        """The share of rows whose decision the columns determine."""
        from rsql.commands.measure import single_measure

        with self._job(options) as job:
            return single_measure(job, _listed(attributes), "dependency")

    @taking(CallOptions)
    def granularity(self, attributes: Columns | None = None, **options: Unpack[CallOptions]) -> Fraction:
        """GP(B): the chance that two rows are equal on the columns."""
        from rsql.commands.measure import granularity

        with self._job(options) as job:
            return granularity(job, _listed(attributes))

    @taking(CallOptions)
    def relative_granularity(
        self, attributes: Columns | None = None, of: Columns | None = None, **options: Unpack[CallOptions]
    ) -> Fraction:
        """GP(`of` given `attributes`); `of` is the decision unless named."""
        from rsql.commands.measure import granularity, single_measure

        with self._job(options) as job:
            given = _listed(attributes)
            if of is None:
                return single_measure(job, given, "granularity")
            return granularity(job, given) - granularity(job, given, names(of))

    @taking(CallOptions)
    def partition(
        self, attributes: Columns | None = None, *, limit: int = 100_000, **options: Unpack[CallOptions]
    ) -> Partition:
        """The blocks of rows that are equal on the columns, largest first."""
        from rsql.commands.partition import partition

        with self._job(options) as job:
            return partition(job, _listed(attributes), limit)

    @taking(CallOptions)
    def approximate(
        self,
        class_: Any = None,
        *,
        concept: str | None = None,
        attributes: Columns | None = None,
        beta: Number = 1,
        **options: Unpack[CallOptions],
    ) -> Approximation:
        """The rows certainly and possibly in a decision class, or in a SQL predicate's concept."""
        from rsql.commands.approximate import approximate

        with self._job(options) as job:
            return approximate(job, _listed(attributes), class_=class_, concept=concept, beta=exact(beta, "--beta"))

    @taking(CallOptions)
    def significance(self, attributes: Columns | None = None, **options: Unpack[CallOptions]) -> Significance:
        """What each of the columns is worth to the set, and what each other column would add."""
        from rsql.commands.significance import significance

        with self._job(options) as job:
            return significance(job, _listed(attributes))

    @taking(CallOptions)
    def core(self, attributes: Columns | None = None, **options: Unpack[CallOptions]) -> Core:
        """The columns that every reduct has."""
        from rsql.commands.core import core

        with self._reduct_job(options) as job:
            return core(job, _listed(attributes))

    @taking(CallOptions)
    def reduct(
        self,
        attributes: Columns | None = None,
        *,
        method: str = "auto",
        epsilon: Number = 0,
        keep: Columns = (),
        cost: Mapping[str, Number] | None = None,
        **options: Unpack[CallOptions],
    ) -> Reduct:
        """A set of columns that is enough, with none to spare."""
        from rsql.commands.reduct import reduct

        with self._reduct_job(options) as job:
            return reduct(
                job,
                _listed(attributes),
                method=method,
                epsilon=exact(epsilon, "--epsilon"),
                keep=names(keep),
                cost=cost or {},
            )

    @taking(CallOptions)
    def reducts(
        self,
        attributes: Columns | None = None,
        *,
        method: str = "all",
        epsilon: Number = 0,
        keep: Columns = (),
        max_size: int | None = None,
        limit: int = 250_000,
        clauses: bool = False,
        subtables: int = 20,
        share: float = 0.9,
        threshold: Number = 0.5,
        **options: Unpack[CallOptions],
    ) -> Reducts:
        """Many reducts, shortest first."""
        from rsql.commands.reducts import reducts

        with self._reduct_job(options) as job:
            return reducts(
                job,
                _listed(attributes),
                method=method,
                epsilon=exact(epsilon, "--epsilon"),
                keep=names(keep),
                max_size=max_size,
                limit=limit,
                clauses=clauses,
                subtables=subtables,
                share=share,
                threshold=exact(threshold, "--threshold"),
            )

    @taking(CallOptions)
    def check(self, attributes: Columns, **options: Unpack[CallOptions]) -> Check:
        """Whether the columns preserve the measure, whether all are needed, and how many rows they leave ambiguous."""
        from rsql.commands.check import check

        with self._reduct_job(options) as job:
            return check(job, names(attributes))

    @taking(CallOptions)
    def discretize(
        self, attributes: Columns | None = None, *, method: str | None = None, **options: Unpack[CallOptions]
    ) -> Discretization:
        """Cut columns into bins: `attributes`, or else those that need it. A named method cuts every ordered one."""
        from rsql.commands.discretize import discretize

        chosen = self._options.updated({**options, "binning": method or options.get("binning")})
        how = chosen.preparation
        if attributes is not None:
            chosen = chosen.updated({"bin": (*how.bin, *names(attributes))})
        everything = attributes is None and (how.binning != "auto" or (how.as_is and not how.cuts))
        with self._session.job(self._source, chosen, "bin all" if everything else "usual") as job:
            return discretize(job)

    @taking(CallOptions)
    def rules(
        self,
        attributes: Columns | None = None,
        *,
        method: str = "auto",
        possible: bool = False,
        shorten: bool = False,
        min_support: int = 1,
        min_confidence: float = 0,
        max_length: int | None = None,
        max_rules: int | None = None,
        class_: Any = None,
        **options: Unpack[CallOptions],
    ) -> Rules | Scorecard:
        """A list of rules, in the order in which they are tried; a scorecard; or the segments for a `class_`."""
        from rsql.commands.learning import Induction
        from rsql.commands.rules import rules

        how = Induction(
            _listed(attributes),
            method=method,
            possible=possible,
            shorten=shorten,
            min_support=min_support,
            min_confidence=min_confidence,
            max_length=max_length,
            max_rules=max_rules,
            class_=class_,
        )
        with self._learning_job(options, how) as job:
            return rules(job, how)

    @taking(CallOptions)
    def predict(
        self,
        model: Rules | Scorecard | Model | str | os.PathLike[str],
        *,
        abstain: bool = False,
        class_: Any = None,
        **options: Unpack[CallOptions],
    ) -> Predictions:
        """Every row with its prediction, from rules or a saved model's path, and the probability of `class_`."""
        from rsql.commands.predict import model_and_files, predict

        loaded, files = model_and_files(model)
        with self._job({"text_columns": loaded.text_columns, **options}, "raw") as job:
            return predict(job, loaded, files, abstain=abstain, class_=class_)

    @taking(CallOptions)
    def evaluate(
        self,
        attributes: Columns | None = None,
        *,
        folds: int = 5,
        test: object = None,
        method: str = "auto",
        possible: bool = False,
        shorten: bool = False,
        min_support: int = 1,
        min_confidence: float = 0,
        max_length: int | None = None,
        max_rules: int | None = None,
        class_: Any = None,
        **options: Unpack[CallOptions],
    ) -> Evaluation | NumericEvaluation:
        """How well `rules` do in stratified folds, or on a `test` source."""
        from rsql.commands.evaluate import evaluate
        from rsql.commands.learning import Induction

        how = Induction(
            _listed(attributes),
            method=method,
            possible=possible,
            shorten=shorten,
            min_support=min_support,
            min_confidence=min_confidence,
            max_length=max_length,
            max_rules=max_rules,
            class_=class_,
        )
        with self._learning_job(options, how) as job:
            return evaluate(job, how, folds=folds, test_source=test)


def _listed(attributes: Columns | None) -> tuple[str, ...] | None:
    return None if attributes is None else names(attributes)
