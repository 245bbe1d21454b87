"""Runs the benchmarks, and rewrites their tables in README.md.

python benchmarks/run.py [SECTION…]
"""

import compileall
import re
import sys

import noisy
import quality
import speed
from harness import HERE

SECTIONS = {
    section.__name__: section
    for section in (
        *(speed.reduct, speed.large, speed.postgres, speed.memory, speed.search, speed.binning, speed.rules),
        *(speed.analyze, speed.sweep, quality.recovery, quality.accuracy, quality.default_binning),
        *(noisy.scorecards, noisy.numeric, noisy.case_recovery, noisy.coin_flips),
        *(noisy.scorecard_speed, noisy.segments),
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SECTIONS):
        sys.exit(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    compileall.compile_dir(HERE.parent / "rsql", quiet=1)  # as an installed package is
    for name in names or SECTIONS:
        lines = []
        for row in SECTIONS[name]():
            lines.append(f"| {' | '.join(map(str, row))} |")
            print(lines[-1], flush=True)
            if len(lines) == 1:
                lines.append("|" + " --- |" * len(row))
        page = HERE / "README.md"
        before, *after = re.split(rf"(?<=<!-- {name} -->\n)(?:\|.*\n)*", page.read_text(encoding="utf-8"))
        page.write_text("\n".join([before + "\n".join(lines), *after]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
