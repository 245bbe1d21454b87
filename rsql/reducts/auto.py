"""The default search: steered by samples, then completed, pruned and proven on every row.

1. On a small table, start from the core.
2. On a sample, add the attributes that explain the decision beyond chance. On clean data, these are the reduct.
3. Noise leaves some rows in conflict. While they are many, add the attributes that part the most pairs of them.
4. Once they are few, take their clauses (see search.py), and add the attribute in most of them, until none is left.
5. Drop the attributes that later ones made redundant.
6. On a small table, look briefly for a smaller hitting set of the clauses that all this has revealed.

Samples only choose attributes. Steps 4 and 5 test on the whole table, so the result is always a true reduct.
"""

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.table import CodedTable
from rsql.reducts.search import Search
from rsql.reducts.selection import Selection
from rsql.relations.equality import Equality
from rsql.sampling.chance import Signal, signals
from rsql.sampling.sampler import Sampler
from rsql.sampling.steering import paired_rows, significant_attributes

# Rows of more words than this are wide. A clause then has hundreds of attributes, and says little.
_NARROW_WORDS = 8
# The two optional steps are taken if grouping by each attribute once would take no longer than this.
_CORE_FIRST_SECONDS, _SHORTENING_SECONDS = 0.01, 0.025
# The chance that a step admits an irrelevant attribute. It is lax, since step 5 drops any that is not needed.
_LEVEL = 0.2
_LARGE_CORE = 1 / 2  # of the attributes; such a core leaves too little to choose for step 2 to pay
# Rows in conflict are few below this share of a sample. Scores on so few are noisy, and their clauses are cheap.
_FEW_ROWS_SHARE = 0.15
_CLAUSES_PER_TEST = 300  # enough for their counts to show the best attribute, so that few tests are needed
# Step 6 is skipped if more than this many were chosen and all beat chance: a shorter set would probably fit noise.
_FEW_ATTRIBUTES = 6

# Step 6 is a bonus, so all its limits are tight. Its tests in one round take about this long, within these bounds.
_ROUND_SECONDS, _FEWEST_PER_ROUND, _MOST_PER_ROUND = 0.005, 4, 40
_ROUNDS, _NODES_PER_ROUND, _CLAUSES_PER_TRY = 6, 2000, 12


def auto(search: Search, seed: int = 0) -> Selection:
    table, relation, budget = search.table, search.relation, search.budget
    is_narrow = len(table.layout.words) <= _NARROW_WORDS and relation.has_blocks
    cells = table.size * table.width

    found = Selection(search.keep, search.core() if is_narrow and budget.fits(cells, _CORE_FIRST_SECONDS) else EMPTY)
    still_mixed = table
    if not relation.keys_only and len(found.order) < _LARGE_CORE * table.width:
        # Duplicates tell nothing new about which attributes are needed, so each distinct row counts once.
        sampler = Sampler(table, budget.sample_size(table.width), seed, weighted=False)
        found.add(significant_attributes(sampler, found.attributes, _LEVEL, accept_if_no_conflicts=not is_narrow))
        still_mixed = sampler.table
    explaining = len(found.order)

    few_rows = round(_FEW_ROWS_SHARE * budget.sample_rows) if is_narrow else 0
    if isinstance(relation, Equality) and (table.size > few_rows or search.epsilon):
        # The other rows are settled for good, so the rest of the work is on these alone.
        in_conflict = _part_pairs(relation.unsettled(found.attributes, still_mixed), found, few_rows, seed)
        _hit_clauses(search, Search(relation.on_labelled(in_conflict)), found)
    if search.epsilon:
        found = _shortest_sufficient_start(search, found)
    else:
        _hit_clauses(search, search, found)
    fits_noise = len(found.order) > explaining

    # Late additions fix few rows each, so they are the likeliest to be redundant.
    found.drop(search.redundant(found.order[::-1]))
    is_small = is_narrow and budget.fits(cells, _SHORTENING_SECONDS)
    if is_small and not search.epsilon and (fits_noise or explaining <= _FEW_ATTRIBUTES):
        shorter, before = _shorter(search, found.attributes), found.attributes
        found.add(shorter - before)
        found.drop(before - shorter)
    return found


def _part_pairs(rows: CodedTable, found: Selection, few_rows: int, seed: int) -> CodedTable:
    """Step 3. `rows` are labelled, and in conflict under what is `found`. Returns those that still are afterwards."""
    backend = rows.backend
    while rows.size > few_rows:
        before = found.attributes
        backend.progress(f"choosing column {len(before) + 1}: {rows.size:,} rows in conflict")
        # Half the usual size, since every row of it counts: all are in conflict.
        sampler = Sampler(rows, backend.budget.sample_size(rows.width) // 2, seed, weighted=False)
        if not sampler.is_whole:
            sampler.refresh(before, paired_rows(sampler, before))
        while candidates := list(rows.everything - found.attributes):
            scores = signals(sampler.rows, found.attributes, each_alone(candidates), sampler.weight)
            best, signal = min(zip(candidates, scores, strict=True), key=lambda scored: scored[1].conflicts)
            if signal == Signal():  # no block of the sample is mixed any more
                break
            found.add([best])
            if signal.conflicts <= few_rows:
                break
        if found.attributes == before:
            break
        rows = rows.mixed(found.attributes)
    return rows


def _hit_clauses(search: Search, part: Search, found: Selection) -> None:
    """Step 4. `part` is on the whole table, or on all its rows that are still in conflict."""
    while part.table.size and not part.test([found.attributes], _CLAUSES_PER_TEST)[0]:
        while (attribute := part.clauses.most_needed(found.attributes)) is not None:
            found.add([attribute])
    if not search.epsilon:
        search.clauses.learn(list(part.clauses.conflicts()))
    search.proven.add(found.attributes)


def _shortest_sufficient_start(search: Search, found: Selection) -> Selection:
    """With ε, the first few attributes may already be enough; or, with no step 3, more may be needed."""
    found.add(search.everything - found.attributes)
    lengths = range(len(found.order) + 1)
    return found.first(next(n for n in lengths if search.test([AttributeSet.of(found.order[:n])])[0]))


def _shorter(search: Search, reduct: AttributeSet) -> AttributeSet:
    """Step 6. A minimal hitting set of the known clauses that passes the test is a reduct."""
    affordable = search.budget.passes(search.table.size, _ROUND_SECONDS)
    per_round = max(_FEWEST_PER_ROUND, min(_MOST_PER_ROUND, affordable))
    for _ in range(_ROUNDS):
        smaller, _ = search.hitting_sets().within(len(reduct) - 1, per_round, _NODES_PER_ROUND)
        if not smaller:
            break
        reduct = min([reduct, *search.sufficient(smaller, _CLAUSES_PER_TRY)], key=len)
    return reduct
