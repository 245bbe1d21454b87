"""Counts and lists in English."""

from collections.abc import Iterable


def plural(amount: float, noun: str) -> str:
    figure = f"{amount:,}" if isinstance(amount, int) else f"{amount:,g}"
    return f"{figure} {noun}{'' if amount == 1 else 'es' if noun.endswith('s') else 's'}"


def agreeing(verb: str, amount: float) -> str:
    """A regular verb in the present tense, for a subject that is this many things."""
    return verb + "s" * (amount == 1)


def listing(names: Iterable[str], most: int = 40) -> str:
    items = list(names)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
