"""An evolutionary search for many short reducts, where there are too many to list."""

import random

from rsql.coded.layout import members, set_of
from rsql.coded.table import CHEAP_ROWS
from rsql.errors import TimeLimitError
from rsql.reducts.exhaustive import Found, by_size, learn_all_if_cheaper
from rsql.reducts.hitting import HittingSets
from rsql.reducts.search import Search

_POPULATION = 60
_GENERATIONS = 150
_PATIENCE = 30  # generations without a better population


def genetic(
    search: Search, start: int, seed: int, max_size: int | None = None, limit: int | None = None
) -> tuple[Found, list[str]]:
    """The reducts, and the options whose limits were reached.

    Children are bred against the known clauses; only those that then pass on the whole table are kept.
    """
    rng = random.Random(seed)
    reducts = {start}
    # Each test reads the table, so a large one gets fewer of them.
    tests = max(40, 50 * CHEAP_ROWS // search.table.size)
    stopped_by = []
    try:
        learn_all_if_cheaper(search, _POPULATION * 10)
        solver, population, idle = search.hitting_sets(), list(reducts), 0
        for generation in range(_GENERATIONS):
            search.backend.progress(f"generation {generation + 1}; reducts found: {len(reducts):,}")
            search.backend.check_time()
            brood = _POPULATION if search.complete else max(4, min(_POPULATION, tests // 5))
            children = list(dict.fromkeys(_breed(solver, population, rng) for _ in range(brood)))
            children = [child for child in children if child not in reducts]
            verdicts = search.verify(children, most=16)
            born = [child for child, good in zip(children, verdicts, strict=True) if good]
            reducts.update(born)
            if not search.complete:
                tests -= len(children)
                solver = search.hitting_sets()
            # Newcomers win ties, which lets the population drift across a plateau.
            fitter = sorted(born + population, key=int.bit_count)[:_POPULATION]
            idle = idle + 1 if list(map(int.bit_count, fitter)) == list(map(int.bit_count, population)) else 0
            population = fitter
            if idle > _PATIENCE or tests <= 0:
                break
    except TimeLimitError:
        stopped_by.append("time_limit")
    short = [reduct for reduct in by_size(reducts) if max_size is None or reduct.bit_count() <= max_size]
    stopped_by += ["max_size"] * (len(short) < len(reducts)) + ["limit"] * (len(short[:limit]) < len(short))
    return Found(short[:limit]), stopped_by


def _breed(solver: HittingSets, population: list[int], rng: random.Random) -> int:
    """Crosses two parents, loses some genes, repairs the child to hit every clause, and trims it."""
    mother, father = (min(rng.choices(population, k=2), key=int.bit_count) for _ in range(2))
    survival = rng.random()
    genes = [a for a in members(mother | father) if rng.random() < (survival if mother & father & 1 << a else 0.4)]
    covers, uncovered = solver.covers, (1 << len(solver.clauses)) - 1
    for gene in genes:
        uncovered &= ~covers[gene]
    while uncovered:
        options = list(members(solver.clauses[(uncovered & -uncovered).bit_length() - 1]))
        entrants = rng.sample(options, rng.randint(1, len(options)))
        genes.append(max(entrants, key=lambda attribute: (covers[attribute] & uncovered).bit_count()))
        uncovered &= ~covers[genes[-1]]
    rng.shuffle(genes)
    for gene in list(genes):
        alone = covers[gene]
        for other in genes:
            if other != gene:
                alone &= ~covers[other]
        if not alone:
            genes.remove(gene)
    return set_of(genes)
