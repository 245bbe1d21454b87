"""The attributes that predict the decision on rows not seen: an approximate reduct that ignores noise.

1. On a sample, add attributes while they help beyond chance; when no single one does, try pairs.
2. Drop each attribute that no longer helps given the others, since an early one may only have stood in for later ones.
3. Drop attributes from the end while held-out accuracy is clearly below its peak. An effect that is real but slight can
   split the blocks so finely that it costs more than it gives.

Where one class is far commoner than the rest, steps 1 and 2 work on a table with fewer of its rows.
"""

import math
from copy import copy

from rsql.coded.attribute_sets import AttributeSet, each_alone
from rsql.reducts.curve import Curve, curve
from rsql.reducts.search import Search
from rsql.reducts.selection import Selection
from rsql.sampling.chance import critical_z, impurity, signals
from rsql.sampling.sampler import Sampler
from rsql.sampling.samples import balanced
from rsql.sampling.steering import best_pair, significant_attributes

_ADDING_LEVEL = 0.002  # the chance that a step admits an irrelevant attribute: about 2% over ten steps
_STAYING_LEVEL = 0.05  # laxer, since the attribute has passed the strict test once
_LEAST_GAIN = 0.003  # of the decision's impurity: in a large table, even useless effects are beyond chance
_SLACK = 2  # standard errors by which held-out accuracy may fall below its peak


def robust(search: Search, seed: int) -> tuple[Selection, Curve]:
    found = _significant(search, seed) if search.width else Selection(search.keep)
    order, points, rows = curve(search.table, list(found.order), seed)
    accuracy = [point.held_out for point in points]
    peak = max(range(len(search.keep), len(points)), key=accuracy.__getitem__)
    least = accuracy[peak] - _SLACK * math.sqrt(accuracy[peak] * (1 - accuracy[peak]) / rows)
    # The longest start of the order that is still within the slack: every attribute in it did beat chance.
    length = max(n for n in range(peak, len(points)) if accuracy[n] >= least)
    found.drop(order[length:])
    return found, Curve(order[:length], points[: length + 1], rows)


def _significant(search: Search, seed: int) -> Selection:
    table, found, size = search.table, Selection(search.keep), search.budget.sample_size(search.width)
    rows = balanced(table, seed)
    is_imbalanced = rows is not table
    first_sampler = Sampler(rows, size, seed)
    least_gain = _LEAST_GAIN * impurity(first_sampler.rows)

    def balanced_within(attributes: AttributeSet) -> Sampler:
        # Balancing the whole table discards most of the common class's rows, those that resemble the rare class among
        # them. Balancing only the mixed blocks keeps many more of those, and it is they that show what else matters.
        return Sampler(balanced(table.mixed(attributes), seed), size, seed)

    sampler = copy(first_sampler)
    while True:
        before = found.attributes
        found.add(significant_attributes(sampler, before, _ADDING_LEVEL, least_gain))
        if is_imbalanced and found.attributes != before:
            sampler = balanced_within(found.attributes)
        elif pair := best_pair(sampler, found.attributes, search.everything, least_gain):
            found.add(pair)
        else:
            break

    # The last one was tested given all the others already.
    for attribute in [attribute for attribute in found.order[:-1] if attribute not in search.keep]:
        others = found.attributes.minus(attribute)
        if not _still_helps(balanced_within(others) if is_imbalanced else copy(first_sampler), attribute, others):
            found.drop([attribute])
    return found


def _still_helps(sampler: Sampler, attribute: int, others: AttributeSet) -> bool:
    [signal] = signals(sampler.rows, others, each_alone([attribute]))
    # A weak signal may be the sample's fault, so it gets a second look on rows that share blocks.
    if signal.z < critical_z(_ADDING_LEVEL, 1) and sampler.refresh(others, signal.paired_rows):
        [signal] = signals(sampler.rows, others, each_alone([attribute]))
    return signal.z >= critical_z(_STAYING_LEVEL, 1)
