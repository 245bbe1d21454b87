"""The default search: steered by samples, then completed, pruned and proven on every row."""

from rsql.coded.conflicts import ConflictFinder
from rsql.coded.layout import members, set_of
from rsql.coded.signal import Sampler, Signal, affordable, signals
from rsql.coded.table import CHEAP_ROWS, Coded
from rsql.reducts import hitting
from rsql.reducts.search import Search, Step, opening, outcome
from rsql.reducts.steering import significant_steps

_CLAUSES_PER_ROUND = 300
_FEW_ROWS = 3000  # unsettled rows that clauses finish off better than scores do
_SHORTENING_ROUNDS = 6
_NARROW_WORDS = 8
_FEW_COLUMNS = 6


def auto(search: Search, seed: int = 0) -> list[Step]:
    table = search.table
    narrow = len(table.layout.words) <= _NARROW_WORDS and not search.tolerance
    cells = table.size * search.width
    steps = opening(search, search.core() if narrow and cells <= CHEAP_ROWS / 10 else 0)
    suspects = table
    # Duplicates tell nothing new about which columns are needed, so each distinct row counts once.
    if not search.keys_only and 2 * len(steps) < search.width:
        sampler = Sampler(table, affordable(search.width), seed, weighted=False)
        steered = significant_steps(sampler, set_of(outcome(steps)), 0.2, finish_early=not narrow)
        steps += [Step("add", attribute) for attribute in steered]
        suspects = sampler.table
    explained = len(steps)
    # Clauses finish off a few rows best, unless each is hundreds of words long.
    few = _FEW_ROWS if narrow else 0
    if not search.tolerance and (table.size > few or search.epsilon):
        chosen = set_of(outcome(steps))
        steps += _settle(search, search.unsettled(chosen, suspects), chosen, few, seed)
    if search.epsilon:
        steps = _shortest_prefix(search, steps)
    else:
        steps += _cover(search, search, set_of(outcome(steps)))
    memorised = len(steps) > explained
    # Late additions fix few rows each, so they are the likeliest to be redundant.
    steps += [Step("drop", attribute) for attribute in search.prune(outcome(steps)[::-1])]
    # Many columns that explain the decision are worth more than fewer that happen to tell its rows apart.
    if (memorised or explained <= _FEW_COLUMNS) and narrow and cells <= CHEAP_ROWS / 4 and not search.epsilon:
        steps += _shorten(search, set_of(outcome(steps)))
    return steps


def _settle(search: Search, rows: Coded, chosen: int, few: int, seed: int) -> list[Step]:
    """Adds the attributes that part the most conflicting pairs among `rows`, the ones still in conflict."""
    steps: list[Step] = []
    while rows.size > few:
        search.backend.progress(f"choosing column {chosen.bit_count() + 1}: {rows.size:,} rows in conflict")
        sampler, before = Sampler(rows, affordable(search.width) // 2, seed, weighted=False), chosen
        if not sampler.whole:
            sampler.follow(chosen, signals(sampler.rows, chosen, [0], "1")[0].paired_rows)
        while candidates := list(members(search.everything & ~chosen)):
            found = signals(sampler.rows, chosen, [1 << attribute for attribute in candidates], "1")
            best, signal = min(zip(candidates, found, strict=True), key=lambda scored: scored[1].conflicts)
            if signal == Signal():
                break
            chosen |= 1 << best
            steps.append(Step("add", best))
            if signal.conflicts <= few:
                break
        if chosen == before:
            break
        rows = rows.mixed(chosen)
    return steps + _cover(search, _among(search, rows), chosen)


def _among(search: Search, labelled: Coded) -> Search:
    within = Search(labelled, search.measure)
    within.finder = ConflictFinder(labelled)
    return within


def _cover(search: Search, within: Search, chosen: int) -> list[Step]:
    """Adds attributes that hit the clauses of `within`: the whole table, or all its rows still in conflict."""
    steps = []
    while within.table.size and not within.test([chosen], _CLAUSES_PER_ROUND)[0]:
        while missed := [clause for clause in within.clauses if not clause & chosen]:
            steps.append(Step("add", next(members(hitting.most_frequent(missed)))))
            chosen |= 1 << steps[-1].attribute
    if not search.epsilon:
        search.learn([conflict for conflict in within.clauses.values() if conflict])
    search.proven.add(chosen)
    return steps


def _shortest_prefix(search: Search, steps: list[Step]) -> list[Step]:
    order = outcome(steps)
    order += members(search.everything & ~set_of(order))
    length = next(n for n in range(len(order) + 1) if search.test([set_of(order[:n])])[0])
    return (steps + [Step("add", attribute) for attribute in order[len(steps) :]])[:length]


def _shorten(search: Search, reduct: int) -> list[Step]:
    """A bounded look for a smaller set that hits the clauses seen so far, and then the whole table's."""
    best = reduct
    per_round = max(4, min(40, CHEAP_ROWS // 20 // search.table.size))
    for _ in range(_SHORTENING_ROUNDS):
        hopefuls, _ = search.hitting_sets().within(best.bit_count() - 1, per_round, effort=2000)
        if not hopefuls:
            break
        verdicts = search.verify(hopefuls, most=12)
        best = min([best, *(s for s, good in zip(hopefuls, verdicts, strict=True) if good)], key=int.bit_count)
    added = [Step("add", attribute) for attribute in members(best & ~reduct)]
    return added + [Step("drop", attribute) for attribute in members(reduct & ~best)]
