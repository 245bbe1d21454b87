"""Writes docs/options.md from the command line's own definitions. Run `python docs/options.py`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rsql.cli import options
from rsql.cli.commands import cli

PAGE = Path(__file__).with_suffix(".md")
OPENING = """<!-- Written by docs/options.py from rsql/cli/. -->

# Options

`rsql COMMAND SOURCE [options]`. [Commands](commands.md) says what each gives, and [Python](python.md) how options are
spelled there. COLS is a list of columns: use commas, or repeat the option."""
GROUPS = {
    "Source": options.SOURCE,
    "Columns and measures": options.ROLES,
    "Output and resources": options.OUTPUT,
    "Printed SQL": options.SQL,
    "Stored rows": options.INTO,
}


def table(listed: Sequence[click.Option]) -> str:
    def row(option: click.Option) -> str:
        spelled = ", ".join(f"`{name}`" for name in option.opts)
        if isinstance(option.type, click.Choice):
            value = ", ".join(f"`{choice}`" for choice in option.type.choices)
        else:
            value = "" if option.is_flag else option.metavar or option.type.name.split()[0].upper()
        cells = [spelled, value, f"{option.help}{' Required.' if option.required else ''}"]
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join(["| Option | Value | Meaning |", "|---|---|---|", *map(row, listed)])


def takers(option: click.Option) -> str:
    commands = {name: command for name, command in cli.commands.items() if command.params}
    having = [f"`{name}`" for name, command in commands.items() if option in command.params]
    lacking = [f"`{name}`" for name, command in commands.items() if option not in command.params]
    if not lacking:
        return "For every command that has a source."
    if len(lacking) < len(having) / 2:
        return f"For every command that has a source, except {', '.join(lacking)}."
    return f"For {', '.join(having)}."


def reference() -> str:
    shared = [option for group in GROUPS.values() for option in group]
    parts = [OPENING]
    for title, group in GROUPS.items():
        parts += [f"## {title}", takers(group[0]), table(group)]
    for name, command in cli.commands.items():
        if own := [option for option in command.params if isinstance(option, click.Option) and option not in shared]:
            parts += [f"## {name}", str(command.help), table(own)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
