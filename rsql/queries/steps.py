"""Statements built from named steps, so that each reads from top to bottom."""


def steps(*, result: str, **named: str) -> str:
    """WITH each of the `named` SELECTs, in order, and then the `result`.

    A step's name hides any table of that name from the steps after it. So only the first may read a user's table.
    (A materialized relation is safe in any step: see `Backend.unambiguous`.)
    Engines inline a step that is used once, and may store one that is used more often.
    """
    if not named:
        return result
    defined = ", ".join(f"{name} AS (\n    {select}\n)" for name, select in named.items())
    if result.startswith("WITH "):
        return f"WITH {defined}, {result.removeprefix('WITH ')}"
    return f"WITH {defined}\n{result}"
