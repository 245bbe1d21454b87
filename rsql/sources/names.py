"""Column names: the user's stay as spelled, whatever DuckDB would make of them."""

from collections.abc import Sequence


def distinct_names(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name for each column, with blank and repeated ones replaced, and notices that say so."""
    taken, seen = set(given), set()
    names, changes = [], []
    for place, name in enumerate(given, 1):
        if not name or name in seen:
            new = f"{name}_{place}" if name else f"column{place}"
            while new in taken:
                new += "_"
            taken.add(new)
            changes.append(f"column {place} {f'repeats {name!r}' if name else 'has no name'} and is called {new!r}")
            name = new
        seen.add(name)
        names.append(name)
    return names, at_most_three(changes)


def fit_for_sql(names: Sequence[str]) -> bool:
    """Whether DuckDB keeps these names. It ignores case, and renames a, A, a_1 to a, A_1, a_1_1."""
    return len({name.lower() for name in names}) == len(names) and all(n and "\0" not in n for n in names)


def by_position(count: int) -> list[str]:
    return [f"c{place}" for place in range(count)]


def at_most_three(notices: list[str]) -> list[str]:
    """Keeps a table of thousands of columns from giving thousands of like notices."""
    if len(notices) <= 3:
        return notices
    return [*notices[:2], f"{notices[2]} (and {len(notices) - 3:,} more like this)"]
