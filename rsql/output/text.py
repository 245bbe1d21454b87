"""Documents as terminal text and as Markdown."""

import io
import os
import re
from collections.abc import Sequence
from typing import IO

from rsql.output.document import Block, Grid, Text, cell, is_figure, visible

_STYLES = {"heading": "bold", "body": "", "note": "dim"}
_MARKDOWN_SPECIAL = re.compile(r"([\\`*_\[\]<>|&#~$!])")


def _right_aligned(grid: Grid) -> list[bool]:
    columns = ([row[at] for row in grid.rows if row[at] != ""] for at in range(len(grid.headers)))
    return [bool(column) and all(map(is_figure, column)) for column in columns]


def print_terminal(blocks: Sequence[Block], file: IO[str]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text as RichText

    sized = file.isatty() or "COLUMNS" in os.environ
    console = Console(file=file, width=None if sized else 120, force_jupyter=False, highlight=False)
    for before, block in zip([None, *blocks], blocks, strict=False):
        follows_heading = isinstance(before, Text) and before.style == "heading"
        same_paragraph = isinstance(before, Text) and isinstance(block, Text) and before.style == block.style
        if before and not follows_heading and not same_paragraph:
            console.print()
        if isinstance(block, Text):
            console.print(RichText(visible(block.text), _STYLES[block.style]), soft_wrap=not sized)
            continue
        table = Table(box=None, pad_edge=False, header_style="underline")
        for header, right in zip(block.headers, _right_aligned(block), strict=True):
            table.add_column(RichText(visible(header)), justify="right" if right else "left", overflow="fold")
        for row in block.rows:
            table.add_row(*(RichText(cell(value)) for value in row))
        console.print(table)


def terminal(blocks: Sequence[Block]) -> str:
    buffer = io.StringIO()
    print_terminal(blocks, buffer)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def markdown(blocks: Sequence[Block]) -> str:
    def escaped(value: object) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\1", cell(value))

    def render(block: Block) -> str:
        if isinstance(block, Text):
            return ("## " if block.style == "heading" else "") + escaped(block.text)
        ruler = ["---:" if right else "---" for right in _right_aligned(block)]
        lines = [map(escaped, block.headers), ruler, *(map(escaped, row) for row in block.rows)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    return "\n\n".join(map(render, blocks)) + "\n"
