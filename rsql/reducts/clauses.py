"""The clauses known so far. A sufficient set has at least one attribute of each."""

from collections.abc import Iterable, Iterator

from rsql.coded.attribute_sets import AttributeSet
from rsql.reducts import hitting
from rsql.reducts.hitting import Bits
from rsql.relations.conflicts import Conflict


class Clauses:
    def __init__(self) -> None:
        self._evidence: dict[Bits, Conflict | None] = {}  # each clause, with two rows that show it if any are known
        self.complete = False  # whether they imply every other clause, so that hitting them all is a proof

    def __len__(self) -> int:
        return len(self._evidence)

    @property
    def bits(self) -> list[Bits]:
        return list(self._evidence)

    def conflicts(self) -> Iterator[Conflict]:
        return filter(None, self._evidence.values())

    def conflict_for(self, clause: AttributeSet) -> Conflict | None:
        return self._evidence.get(clause.bits)

    def add(self, clause: AttributeSet) -> None:
        self._evidence.setdefault(clause.bits, None)

    def learn(self, conflicts: Iterable[Conflict]) -> None:
        for conflict in conflicts:
            self._evidence[conflict.clause.bits] = self.conflict_for(conflict.clause) or conflict

    def are_hit_by(self, attributes: AttributeSet) -> bool:
        return all(map(attributes.bits.__and__, self._evidence))

    def most_needed(self, attributes: AttributeSet) -> int | None:
        """The earliest attribute that is in most of the clauses that a set misses; None if it misses none."""
        missed = [clause for clause in self._evidence if not clause & attributes.bits]
        return hitting.first(hitting.most_frequent(missed)) if missed else None

    def minimal(self) -> list[AttributeSet]:
        """Those that contain no other, shortest first."""
        return list(map(AttributeSet, hitting.minimal(self._evidence)))

    def simplify(self) -> None:
        """Keeps only the minimal ones, shortest first."""
        if not self.complete:
            self._keep(self._evidence)

    def complete_with(self, every_clause: Iterable[AttributeSet]) -> None:
        self._keep({clause.bits for clause in every_clause})
        self.complete = True

    def _keep(self, clauses: Iterable[Bits]) -> None:
        self._evidence = {clause: self._evidence.get(clause) for clause in hitting.minimal(list(clauses))}
