"""Grzymala-Busse's LEM2: a minimal covering of each class's approximation. All classes advance in one query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rsql.coded.attribute_sets import EMPTY
from rsql.coded.table import CodedTable
from rsql.errors import require
from rsql.queries.text import aliased, chained, equal, pick, prefixed
from rsql.rules.induction.blocks import Pattern, matching

MAX_ROWS_TIMES_CLASSES = 2_000_000
_ROUNDS_PER_SCOPE = 50

Pair = tuple[int, int]  # an attribute, and its code in place in its word


def lem2(table: CodedTable, classes: Sequence[int], upper: bool) -> list[Pattern]:
    require(
        table.size * len(classes) <= MAX_ROWS_TIMES_CLASSES,
        f"LEM2 takes at most {MAX_ROWS_TIMES_CLASSES:,} distinct rows x classes; use --method auto",
    )
    return _Covering(table, classes, upper).run()


class _Covering:
    def __init__(self, table: CodedTable, classes: Sequence[int], upper: bool) -> None:
        self.table, self.backend, self.layout, self.classes = table, table.backend, table.layout, classes
        words, dialect = ", ".join(self.layout.words), table.backend.dialect
        inside = f"{'MAX' if upper else 'MIN'}(CASE WHEN d = class THEN 1 ELSE 0 END)"
        blocks = self.backend.materialize(
            f"SELECT class, {words}, CAST(SUM(w) AS BIGINT) AS w, {inside} AS inside FROM {table.relation} AS t "
            f"CROSS JOIN {dialect.constants('classes', {'class': classes})} GROUP BY class, {words}"
        )
        self.concept, self.outside = (
            self.backend.materialize(f"SELECT class, {words}, w FROM {blocks} AS t WHERE inside = {flag}")
            for flag in (1, 0)
        )
        fields = self.layout.fields
        constants = {
            "a": range(len(fields)),
            "word": [f.word for f in fields],
            "mask": [f.mask for f in fields],
        }
        self.attributes = dialect.constants("attributes", constants) if fields else ""
        self.word = pick("word", [str(at) for at in range(1, len(self.layout.words))], self.layout.words)
        sizes = self._pair_counts(f"(SELECT 0 AS class, t.* FROM {table.relation} AS t)", "TRUE")
        self.sizes = {(a, bits): int(size) for _, a, bits, size in self.backend.query(sizes)} if fields else {}

    def _pair_counts(self, rows: str, where: str) -> str:
        return (
            f"SELECT class, a, {self.word} & mask AS bits, SUM(w) AS size FROM {rows} AS t "
            f"CROSS JOIN {self.attributes} WHERE {where} GROUP BY 1, 2, 3"
        )

    def _pattern(self, decision: int, pairs: Iterable[Pair]) -> Pattern:
        attributes, key = EMPTY, [0] * len(self.layout.words)
        for attribute, bits in pairs:
            attributes = attributes.plus(attribute)
            key[self.layout.fields[attribute].word] |= bits
        return Pattern(attributes, tuple(key), decision)

    def _where(self, patterns: Iterable[Pattern]) -> str:
        def test(pattern: Pattern) -> str:
            masked = zip(self.layout.words, self.layout.masks(pattern.attributes), pattern.key, strict=True)
            return " AND ".join([f"class = {pattern.decision}", *(f"({k} & {m}) = {v}" for k, m, v in masked if m)])

        return chained("OR", [test(pattern) for pattern in patterns])

    def run(self) -> list[Pattern]:
        found = self.backend.query(f"SELECT DISTINCT class FROM {self.concept} AS t ORDER BY class")
        classes = [decision for (decision,) in found]
        if not self.layout.fields:
            return [self._pattern(decision, []) for decision in classes]
        rules: list[Pattern] = []
        while classes:
            # PostgreSQL frees temporary tables last in, first out, so each run of rounds starts from the concept.
            with self.backend.scope():
                goal = self._uncovered(rules)
                for _ in range(_ROUNDS_PER_SCOPE):
                    grown = self._grow(goal, classes)
                    if not (classes := list(grown)):
                        break
                    finished = self._minimize(grown)
                    rules += finished
                    self.backend.progress(f"rules found: {len(rules):,}")
                    earlier = goal
                    goal = self.backend.materialize(f"SELECT * FROM {goal} AS t WHERE NOT {self._where(finished)}")
                    self.backend.drop(earlier)
        return self._without_redundant(sorted(rules, key=lambda rule: rule.decision))

    def _uncovered(self, rules: Sequence[Pattern]) -> str:
        select, block = f"SELECT * FROM {self.concept} AS c", ["class", *self.layout.words]
        if rules:
            covered = f"({matching(self.table, self.concept, rules)}) AS t"
            same = equal(prefixed("t", block), prefixed("c", block))
            select += f" WHERE NOT EXISTS (SELECT 1 FROM {covered} WHERE t.class = claim AND {same})"
        return self.backend.materialize(select)

    def _grow(self, goal: str, classes: Sequence[int]) -> dict[int, list[Pair]]:
        """For each class with rows left to cover, conditions that match some of them and nothing outside."""
        chosen: dict[int, list[Pair]] = {decision: [] for decision in classes}
        growing = list(classes)
        while growing:
            where = self._where(self._pattern(decision, chosen[decision]) for decision in growing)
            strays = f"SELECT class, -1, 0, COUNT(*) FROM {self.outside} AS t WHERE {where} GROUP BY class"
            counts: dict[int, dict[Pair, int]] = defaultdict(dict)
            for decision, attribute, bits, size in self.backend.query(
                f"{self._pair_counts(goal, where)} UNION ALL {strays}"
            ):
                counts[decision][attribute, bits] = size
            for decision in list(growing):
                pure = counts[decision].pop((-1, 0), None) is None
                if not counts[decision]:
                    del chosen[decision]
                if pure or not counts[decision] or not self._extend(chosen[decision], counts[decision]):
                    growing.remove(decision)
        return chosen

    def _extend(self, chosen: list[Pair], counts: dict[Pair, int]) -> bool:
        """Adds the pair that keeps most of the goal; on a tie the rarer pair, then the earlier. False at the end."""
        goal = sum(size for (attribute, _), size in counts.items() if attribute == 0)
        options = sorted(counts.keys() - chosen, key=lambda pair: (-counts[pair], self.sizes[pair], pair))
        # A pair that keeps the whole goal leaves these counts valid, so the next needs no query.
        for pair in options:
            chosen.append(pair)
            if counts[pair] < goal:
                return True
        return False

    def _minimize(self, grown: dict[int, list[Pair]]) -> list[Pattern]:
        """Stops each rule where it first fits its concept, then drops conditions that it can do without."""
        layout, xor = self.layout, self.backend.dialect.xor
        patterns = [self._pattern(decision, pairs) for decision, pairs in grown.items()]
        branches = []
        for at, word in enumerate(layout.words):
            cases = (
                f"WHEN {p.decision} THEN {xor(word, str(p.key[at]))} & {layout.masks(p.attributes)[at]}"
                for p in patterns
            )
            branches.append(f"CASE class {' '.join(cases)} END")
        apart = {f"x{at}": branch for at, branch in enumerate(branches)}
        flags = ", ".join(layout.nonzero_flags(at, bits) for at, bits in enumerate(apart))
        misses = defaultdict(list)
        for decision, *words in self.backend.query(
            f"SELECT DISTINCT class, {flags} FROM (SELECT class, {aliased(apart)} FROM {self.outside} AS t "
            f"WHERE class IN ({', '.join(map(str, grown))})) AS t"
        ):
            misses[decision].append(layout.nonzero(words).bits)
        finished = []
        for decision, pairs in grown.items():
            kept = 0
            for attribute, _ in pairs:
                if all(map(kept.__and__, misses[decision])):
                    break
                kept |= 1 << attribute
            for attribute, _ in pairs:
                if all(map((kept & ~(1 << attribute)).__and__, misses[decision])):
                    kept &= ~(1 << attribute)
            finished.append(self._pattern(decision, (pair for pair in pairs if kept >> pair[0] & 1)))
        return finished

    def _without_redundant(self, rules: list[Pattern]) -> list[Pattern]:
        """Drops, in order, each rule whose rows the others cover."""
        if not rules:
            return rules
        covers = self.backend.query(
            f"SELECT DISTINCT ARRAY_AGG(pattern) FROM ({matching(self.table, self.concept, rules)}) AS t "
            f"WHERE class = claim GROUP BY class, {', '.join(self.layout.words)}"
        )
        sharing = defaultdict(list)
        for (numbers,) in covers:
            together = set(numbers)
            for number in numbers:
                sharing[number].append(together)
        kept = []
        for number, rule in enumerate(rules):
            if any(len(together) == 1 for together in sharing[number]):
                kept.append(rule)
            else:
                for together in sharing[number]:
                    together.remove(number)
        return kept
