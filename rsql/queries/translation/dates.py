"""Parts of dates, and dates moved by an interval."""

from sqlglot import exp

from rsql.queries.translation.translator import LOCAL_TIMES, Constructs, Node, Term, Translator

_DATE_PARTS, _TIME_PARTS = ("YEAR", "QUARTER", "MONTH", "DAY"), ("HOUR", "MINUTE")
_INTERVAL_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")


def _today(translator: Translator, node: Node) -> Term:
    translator.require(not node.this, node)
    return Term("CURRENT_DATE", "date")


def _date_part(translator: Translator, node: Node) -> Term:
    extract = isinstance(node, exp.Extract)
    part, moment = (node.this.name.upper(), node.expression) if extract else (node.key.upper(), node.this)
    translator.require(part in (*_DATE_PARTS, *_TIME_PARTS), node)
    if isinstance(moment, exp.TsOrDsToDate) and "start" not in moment.meta:  # sqlglot adds it in Spark
        moment = moment.this
    term = translator.term(moment, *(LOCAL_TIMES if part in _DATE_PARTS else ("timestamp",)))
    kind = "integer"
    if translator.source.extracts_fractions:  # so that dividing it keeps the fraction
        kind = "float" if node.args.get("date_part") else "decimal"
    cast = translator.write.double_type if kind == "float" else "BIGINT"
    return Term(f"CAST(EXTRACT({part} FROM {term.sql}) AS {cast})", kind)


def shifted(translator: Translator, node: Node, operator: str) -> Term:
    moment, interval = translator.term(node.this, *LOCAL_TIMES), node.expression
    count, unit = interval.name, interval.text("unit").upper().removesuffix("S")
    translator.require(isinstance(interval.this, exp.Literal) and count.isdigit() and unit in _INTERVAL_UNITS, interval)
    span = translator.target.interval.format(count=count, unit=unit)
    moved = f"(CAST({moment.sql} AS {translator.write.timestamp_type}) {operator} INTERVAL {span})"
    if translator.source.shifts_dates_as_dates and moment.kind == "date":
        translator.require(unit in _DATE_PARTS, node)
        return Term(f"CAST({moved} AS DATE)", "date")
    return Term(moved, "timestamp")


CONSTRUCTS: Constructs = {
    exp.CurrentDate: _today,
    **dict.fromkeys([exp.Extract, exp.Year, exp.Quarter, exp.Month, exp.Day, exp.Hour, exp.Minute], _date_part),
}
