"""What a query reads on DuckDB: its syntax tree from DuckDB's parser, followed through views and macros.

A plan would not do, since it does not name the files that it scans.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from rsql.engines.base import Row
from rsql.engines.duckdb.dialect import DuckDB
from rsql.engines.reads import Reads

Node = dict[str, Any]
_DIALECT = DuckDB()

# Table functions whose first argument is their paths, and those that read neither files nor tables.
FILE_READERS = r"read_(?:csv|json|ndjson|parquet|text|blob|xlsx)\w*|parquet_\w+|sniff_csv"
_FILE_NAME = re.compile(r"(?i)[/\\*]|\.([ct]sv|parquet|\w*json\w*|xlsx|gz|zst)$")
_GENERATORS = re.compile(r"range|generate_series|unnest|repeat(_row)?|json_(each|tree)")
_IN_MEMORY = re.compile(r"\w*arrow_scan\w*|pandas_scan|duckdb_\w+|pragma_\w+|glob")
_RANDOM = {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval"}
_CLOCKS = re.compile(r"(?i)(get_)?current_\w+|localtime(stamp)?|transaction_timestamp|now|today|age")
_CLOCK_WORDS = re.compile(r"(?i)current_(date|time|timestamp)|localtime(stamp)?")  # parsed as columns
# Aggregates that give the same value whatever the order of the rows. A sum of floats does not.
_ORDER_FREE = {"count", "count_star", "min", "max", "bool_and", "bool_or"}
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""

_RELATIONS = """SELECT database_name, schema_name, name, sql, in_search_path(database_name, schema_name) FROM (
    SELECT database_name, schema_name, table_name AS name, NULL AS sql FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal
)"""
_FUNCTIONS = """SELECT lower(function_name), function_type, stability, internal, macro_definition, parameters
FROM duckdb_functions()"""


class CatalogEntry(NamedTuple):
    database: str
    schema: str
    name: str
    view: str | None  # its CREATE statement
    in_search_path: bool

    @property
    def qualified(self) -> str:
        return ".".join(map(_DIALECT.identifier, self[:3]))


class Catalog:
    def __init__(self, look_up: Callable[[str], list[Row]]) -> None:
        self.look_up = look_up

    @cached_property
    def relations(self) -> list[CatalogEntry]:
        return [CatalogEntry(*row) for row in self.look_up(_RELATIONS)]

    @cached_property
    def functions(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for name, *facts in self.look_up(_FUNCTIONS):
            found.setdefault(name, []).append(tuple(facts))
        return found

    def parse(self, select: str) -> Node | None:
        [(text,)] = self.look_up(f"SELECT json_serialize_sql({_DIALECT.string(select)}, skip_null := true)")
        tree: Node = json.loads(text)
        return None if tree["error"] else tree

    def named(self, parts: Sequence[str], view: CatalogEntry | None = None) -> list[CatalogEntry]:
        """Every relation that a name may mean, in a query or inside a view."""
        *qualifiers, name = (part.lower() for part in parts)

        def fits(found: CatalogEntry) -> bool:
            database, schema = found.database.lower(), found.schema.lower()
            if qualifiers:
                return qualifiers in ([database, schema], [schema], [database])
            beside = view is not None and found[:2] in (view[:2], (view.database, "main"))
            return found.in_search_path or beside

        return [found for found in self.relations if found.name.lower() == name and fits(found)]

    def parts(self, table: str) -> list[str]:
        """A table's name, as SQL, split at its dots."""
        return [_unquoted(part) for part in re.findall(rf"{_QUOTED}|[^.]+", table)]


class Lineage:
    """Everything that one query depends on."""

    def __init__(self, catalog: Catalog, select: str) -> None:
        self._catalog = catalog
        self.relations: list[CatalogEntry] = []  # each after those that it reads
        self.macros: dict[str, str] = {}  # by name, a CREATE statement; each after those that it calls
        self.paths: set[str] = set()
        self.unknown = ""
        self.random = False
        self.repeatable = True  # whether it gives the same rows each time, if its tables do not change
        self._texts: set[str] = set()
        self._seen: set[object] = set()
        self._follow(select, None)
        if self.unknown:
            self.paths |= self._texts  # such as the argument of a macro that builds a path from it
        self.repeatable &= not (self.paths or self.unknown or self.random)

    @property
    def reads(self) -> Reads:
        folders = [""]
        if self.paths:
            folders += filter(
                None, self._catalog.look_up("SELECT current_setting('file_search_path')")[0][0].split(",")
            )
        paths = frozenset(_absolute(folder, path) for path in self.paths if path for folder in folders)
        tables = frozenset(relation.qualified for relation in self.relations)
        return Reads(paths, tables, self.unknown, bool(self.unknown), self.random)

    def _follow(self, select: str, view: CatalogEntry | None) -> None:
        tree = self._catalog.parse(select)
        if tree is None:
            # A PIVOT with no IN list, which is really two statements. Any word may be a table.
            self.unknown = "DuckDB cannot describe the query"
            for word in map(_unquoted, re.findall(rf"{_QUOTED}|\w+", select)):
                self._table([word], view)
            return
        for node in _nodes(tree):
            kind = node.get("type")
            if kind == "BASE_TABLE":
                self._table(node["qualified_name"]["path"], view)
            elif kind == "TABLE_FUNCTION":
                self._table_function(node["function"], view)
            elif kind == "FUNCTION":
                self._function(node["function_name"].lower(), view)
            elif (text := _text(node)) is not None:
                self._texts.add(text)
            self.random |= "sample" in node
            self.repeatable &= not _depends_on_order_or_time(node)

    def _table(self, parts: list[str], view: CatalogEntry | None) -> None:
        found = self._catalog.named(parts, view)
        path = ".".join(parts)
        if not found and (_FILE_NAME.search(path) or os.path.isfile(path)):
            self.paths.add(path)
        for relation in found:
            if relation not in self._seen:
                self._seen.add(relation)
                if relation.view is not None:
                    self._follow(re.sub(rf"^(?:{_QUOTED}|[^'\"])*? AS ", "", relation.view, count=1), relation)
                self.relations.append(relation)

    def _table_function(self, call: Node, view: CatalogEntry | None) -> None:
        name, arguments = call["function_name"].lower(), _arguments(call)
        first = arguments[0] if arguments else {}
        given = [_text(item) for item in (_arguments(first) if first.get("function_name") == "list_value" else [first])]
        constants = [text for text in given if text is not None]
        if any(not internal for _, _, internal, *_ in self._catalog.functions.get(name, ())):
            return  # a macro, which is followed like any other call
        if re.fullmatch(FILE_READERS, name) and constants == given:
            self.paths.update(constants)
        elif name == "query_table" and constants == given:
            for table in constants:
                self._table(self._catalog.parts(table), view)
        elif _IN_MEMORY.fullmatch(name):
            self.repeatable = False  # a stream can be read only once
        elif not _GENERATORS.fullmatch(name):
            self.unknown = f"the query calls {name}()"

    def _function(self, name: str, view: CatalogEntry | None) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        for kind, stability, internal, definition, parameters in self._catalog.functions.get(name, ()):
            if kind == "macro" or (kind == "table_macro" and not internal):
                self._follow(definition if kind == "table_macro" else f"SELECT {definition}", view)
                if not internal:
                    self.macros[name] = (
                        f"CREATE MACRO {_DIALECT.identifier(name)}({', '.join(map(_DIALECT.identifier, parameters))}) "
                        f"AS {'TABLE ' * (kind == 'table_macro')}{definition}"
                    )
            elif kind in ("scalar", "aggregate") and name != "error":
                self.random |= name in _RANDOM
                varies = stability == "VOLATILE" or not internal or _CLOCKS.fullmatch(name)
                self.repeatable &= not varies and (kind == "scalar" or name in _ORDER_FREE)


def _nodes(tree: Node) -> Iterator[Node]:
    waiting: list[Any] = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def _depends_on_order_or_time(node: Node) -> bool:
    return (
        str(node.get("type")).startswith("LIMIT")
        or node.get("class") == "WINDOW"
        or node.get("ref_type") in ("ASOF", "POSITIONAL")
        or bool(node.get("distinct_on_targets"))
        or any(map(_CLOCK_WORDS.fullmatch, node.get("column_names", ())))
    )


def _arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call.get("arguments", ())]


def _text(node: Node) -> str | None:
    literal = node.get("literal", {})
    return str(literal.get("text", "")) if literal.get("kind") == "STRING" else None


def _unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in "'\"" else word


def _absolute(folder: str, path: str) -> str:
    path = re.sub(r"^file:(//localhost|//)?(?=/)", "", path)
    return path if "://" in path else os.path.abspath(os.path.join(folder, os.path.expanduser(path)))
