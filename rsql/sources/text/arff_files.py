"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator

import arff

from rsql.errors import InputError, require
from rsql.sources.source import ReadOptions
from rsql.sources.text import streams
from rsql.sources.text.grid import Sheet

_DECLARATION = re.compile(
    r"""\s*@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(.*)""", re.IGNORECASE | re.DOTALL
)
_TYPED = ("numeric", "real", "integer", "date")


def read_arff(path: str, label: str, options: ReadOptions) -> Sheet:
    require(options.decimal != ",", "--decimal , does not apply to ARFF, whose decimal mark is a point")
    typed: list[bool] = []
    at = 0

    def lines() -> Iterator[str]:
        # The library truncates 1.5 in an integer column and refuses dates and ranges, so it is asked
        # for those columns' spellings instead.
        nonlocal at
        for line in streams.lines(path, label, options.encoding):
            at += 1
            if declared := _DECLARATION.match(line):
                typed.append(declared[2].lower().startswith(_TYPED))
                line = f"@attribute {declared[1]} {'string' if typed[-1] else declared[2]}"
            yield line.replace("\t", " ", 1) if line.startswith("@") else line

    def explained(error: Exception) -> InputError:
        if isinstance(error, arff.ArffException):
            error.line = at
        return InputError(f"{label}, line {at}: not valid ARFF: {' '.join(str(error).split())[:200]}")

    def rows() -> Iterator[list[str]]:
        try:
            for row in found["data"]:
                yield ["" if cell is None else cell for cell in row]
        except (arff.ArffException, ValueError) as error:
            raise explained(error) from error

    try:
        found = arff.load(lines(), return_type=arff.DENSE_GEN)
    except (arff.ArffException, ValueError) as error:
        raise explained(error) from error
    names = [name for name, _ in found["attributes"]]
    text = frozenset(name for name, is_typed in zip(names, typed, strict=True) if not is_typed)
    return Sheet(names, rows(), text=text)
