"""A user's predicate or SELECT in another dialect: its names resolved, and its clauses translated or refused."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from rsql.errors import InputError
from rsql.queries.dialect import Dialect
from rsql.queries.translation import arithmetic, choices, comparisons, dates, literals, strings
from rsql.queries.translation.translator import EXACT, LOCAL_TIMES, NUMERIC, Constructs, Node, Term, Translator
from rsql.queries.user_sql import exact_name, qualified_name

Describe = Callable[[str], Sequence[tuple[str, str]]]  # a table's name as SQL, to its columns' names and kinds
_PLAIN = (*NUMERIC, *LOCAL_TIMES, "text", "boolean")
_CLAUSES = ("with_", "expressions", "distinct", "from_", "joins", "where", "group", "having", "order", "limit")
_CONSTRUCTS: Constructs = {
    node: translate
    for family in (literals, comparisons, strings, arithmetic, dates, choices)
    for node, translate in family.CONSTRUCTS.items()
}


class _Field(NamedTuple):
    table: str  # in lower case
    name: str
    term: Term
    stored: str = ""  # for a stored table's column, that table's alias in the translation
    merged: bool = False  # by USING, so that only a qualified name reaches it


class _Query(NamedTuple):
    sql: str
    columns: list[tuple[str, str]]  # names and kinds


def predicate(
    text: str, read: Dialect, write: Dialect, columns: Mapping[str, tuple[str, str]], describe: Describe
) -> str:
    """`columns` gives each of the source's columns, by name: its SQL in the dialect that is written, and its kind."""
    fields = [_Field("rsql_source", name, Term(*column)) for name, column in columns.items()]
    return f"({_Scope(text, read, write, describe, {}, fields).condition(_parsed(text, read, write))})"


def relation(text: str, read: Dialect, write: Dialect, describe: Describe) -> str:
    """A table's name, or a SELECT in parentheses."""
    table = _parsed(statement := f"SELECT * FROM {text}", read, write).args["from_"].this
    scope = _Scope(statement, read, write, describe, {}, [])
    return scope.stored_name(table) if isinstance(table, exp.Table) else f"({scope.query(table).sql})"


def stored_tables(select: str, read: Dialect, describe: Describe) -> dict[str, Sequence[tuple[str, str]]]:
    """The columns of the tables that a SELECT names, so that it can be translated after its connection has closed."""
    found = {}
    with suppress(sqlglot.errors.SqlglotError):
        tree = sqlglot.parse_one(select, read=read.sqlglot_name)
        common = {table.alias.lower() for table in tree.find_all(exp.CTE)}
        for table in tree.find_all(exp.Table):
            if _is_name(table, read) and (table.db or table.name.lower() not in common):
                with suppress(InputError):  # a role may be allowed only some of the columns
                    found[qualified_name(table, read)] = describe(qualified_name(table, read))
    return found


def _is_name(table: Node, read: Dialect) -> bool:
    """Not a function, nor a file, which DuckDB also takes after FROM."""
    is_file = read.semantics and read.semantics.reads_files_by_name and set(table.name) & set("./")
    return not is_file and all(isinstance(part, exp.Identifier) for part in table.parts)


def _parsed(text: str, read: Dialect, write: Dialect) -> Node:
    try:
        return sqlglot.parse_one(text, read=read.sqlglot_name)
    except sqlglot.errors.SqlglotError as error:
        raise InputError(f"cannot translate {text!r} to {write.name}: its syntax is {read.name}'s own") from error


class _Scope(Translator):
    """One SELECT. Tables get aliases of rsql's own, so that no engine resolves a name in another way."""

    def __init__(
        self,
        text: str,
        read: Dialect,
        write: Dialect,
        describe: Describe,
        named: Mapping[str, _Query],
        fields: list[_Field],
    ) -> None:
        with_names: Constructs = {
            exp.Column: lambda _, node: self._column(node),
            exp.In: lambda _, node: self._in(node),
        }
        super().__init__(text, read, write, {**_CONSTRUCTS, **with_names})
        self.describe, self.named, self.fields = describe, dict(named), fields

    def _matching(self, node: Node, fields: Sequence[_Field]) -> list[_Field]:
        table = node.text("table").lower()
        near = [f for f in fields if (f.table == table if table else not f.merged)]
        found = [field for field in near if field.name.lower() == node.name.lower()]
        folded = self.source.lowers_names and not node.this.args.get("quoted") and any(f.stored for f in near)
        return [field for field in found if field.name == (node.name.lower() if folded else node.name)] or found

    def _column(self, node: Node) -> Term:
        found = self._matching(node, self.fields)
        self.require(len(found) == 1, node, "the name")
        [field] = found
        if field.stored and node.this.args.get("quoted"):
            return field.term._replace(sql=f"{field.stored}.{exact_name(field.name, self.write)}")
        return field.term

    def term(self, node: Node, *kinds: str) -> Term:
        if isinstance(node, exp.Count | exp.Sum | exp.Min | exp.Max):
            term = self._aggregate(node)
            self.require(not kinds or term.kind in kinds, node.parent)
            return term
        return super().term(node, *kinds)

    def _aggregate(self, node: Node) -> Term:
        self.only(node, ("this", "big_int"))
        self.require(node.this, node)
        if isinstance(node, exp.Count):
            if isinstance(node.this, exp.Distinct):
                self.require(len(node.this.expressions) == 1, node)
                return Term(f"COUNT(DISTINCT {self.term(node.this.expressions[0], *_PLAIN).sql})", "integer")
            return Term(f"COUNT({'*' if node.this == exp.Star() else self.term(node.this, *_PLAIN).sql})", "integer")
        # A sum of floats depends on the order of the rows, and the least text on the collation.
        term = self.term(node.this, *(EXACT if isinstance(node, exp.Sum) else self._ordered_kinds))
        numeric = isinstance(node, exp.Sum) and self.source.sums_to_decimal
        return Term(f"{node.key.upper()}({term.sql})", "decimal" if numeric else term.kind)

    @property
    def _ordered_kinds(self) -> tuple[str, ...]:
        """Floats only where NaN keeps its place."""
        return (*EXACT, *LOCAL_TIMES, "instant", *(("float",) if self.target.orders_nan else ()))

    def _in(self, node: Node) -> Term:
        if not node.args.get("query"):
            return comparisons.in_list(self, node)
        value, listed = self.term(node.this, *EXACT, *LOCAL_TIMES, "text"), self.query(node.args["query"])
        self.require(len(listed.columns) == 1 and listed.columns[0][1] != "float", node)
        [value, _], _ = self.alike(node, [value, Term("", listed.columns[0][1])])
        return Term(f"({value.sql} IN ({listed.sql}))", "boolean")

    def stored_name(self, table: Node) -> str:
        self.only(table, ("this", "db", "catalog", "alias"))
        self.require(_is_name(table, self.read), table)
        return qualified_name(table, self.write)

    def query(self, node: Node) -> _Query:
        if isinstance(node, exp.Subquery):
            self.only(node, ("this", "alias"))
            return self.query(node.this)
        self.require(isinstance(node, exp.Select | exp.Union), node, node.key.upper())
        scope = _Scope(self.text, self.read, self.write, self.describe, self.named, [])
        if common := node.args.get("with_"):
            self.only(common, ("expressions",))
            for table in common.expressions:
                self.require(not table.alias_column_names, table.args["alias"])
                scope.named[table.alias.lower()] = scope.query(table.this)
        return scope._select(node) if isinstance(node, exp.Select) else scope._union(node)

    def _union(self, node: Node) -> _Query:
        self.only(node, ("with_", "this", "expression", "distinct"))
        left, right = self.query(node.this), self.query(node.expression)
        self.require([kind for _, kind in left.columns] == [kind for _, kind in right.columns], node, "mixed types")
        spelled = "ALL" if not node.args.get("distinct") else "DISTINCT"
        return _Query(f"({left.sql}) UNION {spelled} ({right.sql})", left.columns)

    def _table(self, node: Node, alias: str) -> tuple[str, list[_Field]]:
        self.require(isinstance(node, exp.Table | exp.Subquery) and not node.alias_column_names, node)
        stored = ""
        if isinstance(node, exp.Subquery) or (not node.db and node.name.lower() in self.named):
            self.only(node, ("this", "alias"))
            query = self.query(node) if isinstance(node, exp.Subquery) else self.named[node.name.lower()]
            sql, columns = f"({query.sql})", query.columns
        else:
            sql, stored = self.stored_name(node), alias
            columns = list(self.describe(qualified_name(node, self.read)))
        table = node.alias_or_name.lower()
        fields = [_Field(table, n, Term(f"{alias}.{self.write.identifier(n)}", kind), stored) for n, kind in columns]
        return f"{sql} AS {alias}", fields

    def _join(self, join: Node, alias: str) -> str:
        self.only(join, ("this", "on", "using", "side", "kind"))
        self.require(join.kind in ("", "INNER", "OUTER", "CROSS"), join)
        sql, added = self._table(join.this, alias)
        tests, keys = [], []
        for name in join.args.get("using") or ():
            column = name if isinstance(name, exp.Column) else exp.Column(this=name.copy())
            pair = [*self._matching(column, self.fields), *self._matching(column, added)]
            self.require(len(pair) == 2 and join.side in ("", "LEFT"), join)
            (left, right), _ = self.alike(join, [field.term for field in pair])
            tests.append(comparisons.comparing(self, left, "=", right))
            keys.append(pair[0])
            added = [field._replace(merged=True) if field is pair[1] else field for field in added]
        if self.source.using_moves_keys:
            self.fields = [*keys, *(field for field in self.fields if field not in keys)]
        self.fields = [*self.fields, *added]
        if join.args.get("on"):
            tests.append(self.condition(join.args["on"]))
        return f" {join.side or 'INNER'} JOIN {sql} ON {' AND '.join(tests)}" if tests else f" CROSS JOIN {sql}"

    def _outputs(self, node: Node) -> list[tuple[str, Term]]:
        outputs = []
        for item in node.expressions:
            if isinstance(star := item.this if isinstance(item, exp.Column) else item, exp.Star):
                self.only(star, ())
                table = item.text("table").lower()
                outputs += [(f.name, f.term) for f in self.fields if (f.table == table if table else not f.merged)]
            elif isinstance(item, exp.Column):
                term = self.term(item)
                outputs.append((self._matching(item, self.fields)[0].name, term))
            else:
                # Each engine has its own name for an expression that has none.
                self.require(item.alias or isinstance(node.parent.parent, exp.In), item, "a column with no AS name")
                term = self.term(item.unalias())
                self.require(term.kind != "folded" and not (term.kind == "instant" and term.constant), item.unalias())
                folded = self.source.lowers_names and not (item.alias and item.args["alias"].args.get("quoted"))
                outputs.append(((item.alias.lower() if folded else item.alias) or "v", term))
        self.require(len({name.lower() for name, _ in outputs}) == len(outputs), node, "a repeated column name")
        return outputs

    def _key(self, node: Node, outputs: Sequence[tuple[str, Term]], outputs_first: bool) -> Term:
        """A key of GROUP BY or ORDER BY: a position, an output's name or an expression."""
        if node.is_int:
            return outputs[int(node.name) - 1][1]
        if isinstance(node, exp.Column) and not node.table and (outputs_first or not self._matching(node, self.fields)):
            for name, term in outputs:
                if name.lower() == node.name.lower():
                    return term
        return self.term(node)

    def _select(self, node: Node) -> _Query:
        self.only(node, _CLAUSES)
        self.require(node.args.get("from_"), node)
        tail, self.fields = self._table(node.args["from_"].this, "rsql_t0")
        tail += "".join(self._join(join, f"rsql_t{at}") for at, join in enumerate(node.args.get("joins") or (), 1))
        outputs = self._outputs(node)
        terms = [term for _, term in outputs]

        def key(term: Term, clause: Node, kinds: Sequence[str]) -> str:
            self.require(term.kind in kinds and (term in terms or term.constant is None), clause)
            return str(terms.index(term) + 1) if term in terms else term.sql

        if where := node.args.get("where"):
            tail += f" WHERE {self.condition(where.this)}"
        if group := node.args.get("group"):
            self.only(group, ("expressions",))
            keys = [self._key(item, outputs, False) for item in group.expressions]
            tail += " GROUP BY " + ", ".join(key(term, group, (*_PLAIN, "float32", "instant")) for term in keys)
        if having := node.args.get("having"):
            tail += f" HAVING {self.condition(having.this)}"
        if limit := node.args.get("limit"):  # without it, an order changes nothing
            order = node.args.get("order")
            self.require(order and isinstance(limit, exp.Limit), limit, "a choice of rows with no ORDER BY")
            self.only(limit, ("expression",))
            sort = [
                f"{key(self._key(item.this, outputs, True), order, self._ordered_kinds)} "
                f"{'DESC' if item.args.get('desc') else 'ASC'} NULLS {'FIRST' if item.args['nulls_first'] else 'LAST'}"
                for item in order.expressions
            ]
            tail += f" ORDER BY {', '.join(sort)} LIMIT {self.count(limit.expression, 0)}"
        if distinct := node.args.get("distinct"):
            self.require(not distinct.args.get("on"), distinct)
        listed = ", ".join(f"{term.sql} AS {self.write.identifier(name)}" for name, term in outputs)
        columns = [(name, term.kind) for name, term in outputs]
        return _Query(f"SELECT {'DISTINCT ' if distinct else ''}{listed} FROM {tail}", columns)
