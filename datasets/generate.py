"""Writes the tables that follow from published rules: python datasets/generate.py"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path

MONK_VALUES = (3, 3, 2, 3, 4, 2)
MONK_RULES: dict[int, Callable[..., bool]] = {
    1: lambda a1, a2, a3, a4, a5, a6: a1 == a2 or a5 == 1,
    2: lambda *robot: robot.count(1) == 2,
    3: lambda a1, a2, a3, a4, a5, a6: (a5 == 3 and a4 == 1) or (a5 != 4 and a2 != 3),
}
SQUARES = [f"{row}_{column}" for row in ("top", "middle", "bottom") for column in ("left", "middle", "right")]
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))


def monks(problem: int) -> str:
    robots = product(*(range(1, count + 1) for count in MONK_VALUES))
    header = [*(f"a{at}" for at in range(1, 7)), "class"]
    return as_csv(header, ([*robot, int(MONK_RULES[problem](*robot))] for robot in robots))


def has_line(board: str, player: str) -> bool:
    return any(all(board[square] == player for square in line) for line in LINES)


def tic_tac_toe() -> str:
    """Every board on which a game can end when x moves first; b is a blank square."""
    playing, ended = {"b" * 9}, set()
    for player in "xoxoxoxox":
        moved = {b[:at] + player + b[at + 1 :] for b in playing for at in range(9) if b[at] == "b"}
        ended |= {board for board in moved if has_line(board, player) or "b" not in board}
        playing = moved - ended
    rows = ([*board, "positive" if has_line(board, "x") else "negative"] for board in sorted(ended))
    return as_csv([*SQUARES, "class"], rows)


def files() -> dict[str, str]:
    return {**{f"monks-{n}.csv": monks(n) for n in MONK_RULES}, "tic-tac-toe.csv": tic_tac_toe()}


if __name__ == "__main__":
    for name, text in files().items():
        (Path(__file__).parent / name).write_text(text, newline="\n")
