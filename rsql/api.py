"""The Python interface: a database, a table, and one method for each command."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

from rsql.commands import reducts
from rsql.engines.registry import open_backend
from rsql.errors import require, without_passwords
from rsql.prepare.preparation import stated_roles
from rsql.session.job import Job, exact
from rsql.session.options import Names, Options, names
from rsql.session.session import Origin, Session

if TYPE_CHECKING:
    from rsql.commands.rules import Induction
    from rsql.results.analysis import Analysis
    from rsql.results.measures import Approximation, Discretization, Measures, Partition, Significance
    from rsql.results.reducts import Check, Core, Reduct, Reducts
    from rsql.results.rules import Evaluation, Rules
    from rsql.rules.models.model import Model
    from rsql.session.rows import RowResult

Number = float | Fraction | str
_ENGINE_OPTIONS = ("memory_limit", "threads", "show_sql")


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


def table(source: object, decision: Names | None = None, **options: Any) -> Table:
    """Open a file, folder, glob, frame or DuckDB relation in a private DuckDB."""
    database = connect(**{name: options.pop(name) for name in _ENGINE_OPTIONS if name in options})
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

    def table(self, source: object, decision: Names | None = None, **options: Any) -> Table:
        """A table, view or SELECT in this database, or files that it can read."""
        return Table(self.session, source, Options().updated({"decision": decision, **options}))

    def snapshot(self) -> AbstractContextManager[None]:
        """Makes every call inside see the same data. Otherwise each call takes a snapshot of its own."""
        return self.session.held()

    def close(self) -> None:
        """A borrowed connection stays open."""
        self.session.close()


class Table(_Closing):
    """A decision table. Each method also takes any option of `rsql.table`, for that call alone."""

    def __init__(self, session: Session, source: object, options: Options, owner: bool = False) -> None:
        self._session, self._source, self._options, self._owner = session, Origin(source), options, owner
        if owner or (session.backend.private and self._source.is_fixed):
            stated_roles(session.source(self._source, options.read), options.preparation)

    def close(self) -> None:
        if self._owner:
            self._session.close()

    def __repr__(self) -> str:
        given = self._source.given
        source = given if isinstance(given, str | os.PathLike) else type(given).__name__
        shown = without_passwords(str(source))
        return f"<rsql.Table {shown}, decision: {', '.join(self._options.preparation.decision) or 'none'}>"

    def _job(self, options: Mapping[str, Any], mode: str = "usual") -> AbstractContextManager[Job]:
        return self._session.job(self._source, self._options.updated(options), mode)

    def _reduct_job(self, options: Mapping[str, Any]) -> AbstractContextManager[Job]:
        return self._session.job(self._source, self._options.updated(options).for_reducts())

    def analyze(self, attributes: Names | None = None, **options: Any) -> Analysis:
        """How far the columns determine the decision, which of them matter, and by what rules."""
        from rsql.commands.analyze import analyze

        with self._reduct_job(options) as job:
            return analyze(job, _listed(attributes))

    def measure(self, attributes: Names | None = None, *, beta: Number = 1, **options: Any) -> Measures:
        """Every measure of a set of columns, and each class's approximations."""
        from rsql.commands.measures import measure

        with self._job(options) as job:
            return measure(job, _listed(attributes), exact(beta, "--beta"))

    def dependency(self, attributes: Names | None = None, **options: Any) -> Fraction:
        """The share of rows whose decision the columns determine."""
        from rsql.commands.measures import single_measure

        with self._job(options) as job:
            return single_measure(job, _listed(attributes), "dependency")

    def granularity(self, attributes: Names | None = None, **options: Any) -> Fraction:
        """GP(B): the chance that two rows are equal on the columns."""
        from rsql.commands.measures import granularity

        with self._job(options) as job:
            return granularity(job, _listed(attributes))

    def relative_granularity(
        self, attributes: Names | None = None, of: Names | None = None, **options: Any
    ) -> Fraction:
        """GP(`of` given `attributes`); `of` is the decision unless named."""
        from rsql.commands.measures import granularity, single_measure

        with self._job(options) as job:
            given = _listed(attributes)
            if of is None:
                return single_measure(job, given, "granularity")
            return granularity(job, given) - granularity(job, given, names(of))

    def partition(self, attributes: Names | None = None, *, limit: int = 100_000, **options: Any) -> Partition:
        """The blocks of rows that are equal on the columns, largest first."""
        from rsql.commands.measures import partition

        with self._job(options) as job:
            return partition(job, _listed(attributes), limit)

    def approximate(
        self,
        class_: Any = None,
        *,
        concept: str | None = None,
        attributes: Names | None = None,
        beta: Number = 1,
        **options: Any,
    ) -> Approximation:
        """The rows certainly and possibly in a decision class, or in a SQL predicate's concept."""
        from rsql.commands.measures import approximate

        with self._job(options) as job:
            return approximate(job, class_, concept, _listed(attributes), exact(beta, "--beta"))

    def significance(self, attributes: Names | None = None, **options: Any) -> Significance:
        """What each of the columns is worth to the set, and what each other column would add."""
        from rsql.commands.measures import significance

        with self._job(options) as job:
            return significance(job, _listed(attributes))

    def core(self, attributes: Names | None = None, **options: Any) -> Core:
        """The columns that every reduct has."""
        with self._reduct_job(options) as job:
            return reducts.core(job, _listed(attributes))

    def reduct(
        self,
        attributes: Names | None = None,
        *,
        method: str = "auto",
        epsilon: Number = 0,
        keep: Names = (),
        cost: Mapping[str, Number] | None = None,
        **options: Any,
    ) -> Reduct:
        """A set of columns that is enough, with none to spare."""
        with self._reduct_job(options) as job:
            return reducts.reduct(
                job, _listed(attributes), method, exact(epsilon, "--epsilon"), names(keep), cost or {}
            )

    def reducts(
        self,
        attributes: Names | None = None,
        *,
        method: str = "all",
        epsilon: Number = 0,
        keep: Names = (),
        max_size: int | None = None,
        limit: int = reducts.MAX_REDUCTS,
        clauses: bool = False,
        subtables: int = 20,
        share: float = 0.9,
        threshold: Number = 0.5,
        **options: Any,
    ) -> Reducts:
        """Many reducts, shortest first."""
        from rsql.commands.reducts import reducts as find

        with self._reduct_job(options) as job:
            loose, stable = exact(epsilon, "--epsilon"), exact(threshold, "--threshold")
            return find(
                job,
                _listed(attributes),
                method,
                loose,
                names(keep),
                max_size,
                limit,
                clauses,
                subtables,
                share,
                stable,
            )

    def check(self, attributes: Names, **options: Any) -> Check:
        """Whether the columns preserve the measure, whether all are needed, and how many rows they leave ambiguous."""
        from rsql.commands.reducts import check

        with self._reduct_job(options) as job:
            return check(job, names(attributes))

    def discretize(
        self, attributes: Names | None = None, *, method: str | None = None, **options: Any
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

    def rules(self, attributes: Names | None = None, **options: Any) -> Rules:
        """Decision rules. Takes method, possible, shorten, min_support, min_confidence, max_length and class_."""
        from rsql.commands.rules import rules

        how = _induction(attributes, options)
        with self._job(options) as job:
            return rules(job, how)

    def predict(
        self, model: Rules | Model | str | os.PathLike[str], *, abstain: bool = False, **options: Any
    ) -> RowResult:
        """Every row with its prediction, from rules or the path of a saved model."""
        from rsql.commands.rules import predict
        from rsql.results.rules import Rules
        from rsql.rules.models.model import Model, load_model

        if isinstance(model, str | os.PathLike):
            rules, inputs = load_model(model), [os.fspath(model)]
        else:
            require(
                isinstance(model, Model | Rules), "predict takes rules or a model's path; open the new data as a table"
            )
            rules, inputs = model if isinstance(model, Model) else model.model, []
        with self._job({"text_columns": rules.text_columns, **options}, "raw") as job:
            return predict(job, rules, abstain, inputs)

    def evaluate(
        self, attributes: Names | None = None, *, folds: int = 5, test: object = None, **options: Any
    ) -> Evaluation:
        """How well rules do in stratified folds, or on a `test` source. Takes the options of `rules`."""
        from rsql.commands.evaluate import evaluate

        how = _induction(attributes, options)
        with self._job(options) as job:
            return evaluate(job, how, folds, test)


def _listed(attributes: Names | None) -> tuple[str, ...] | None:
    return None if attributes is None else names(attributes)


def _induction(attributes: Names | None, options: dict[str, Any]) -> Induction:
    """Takes the options that say how to find rules out of `options`."""
    from rsql.commands.rules import Induction

    given = {name: options.pop(name) for name in Induction._fields if name in options}
    return Induction(_listed(attributes), **{name: value for name, value in given.items() if value is not None})
