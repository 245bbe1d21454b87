"""Rules for one class alone, which need only make it much likelier than usual.

A decision list takes a rule only if it is right more often than wrong, which no rule for a rare class may be. So the
class is set against the rest, and the rest is undersampled. If a share c / (1 - c) of the other rows is kept, a rule
whose confidence was c is now right half of the time. An ordinary list, with the rest as its default, then takes the
rules whose confidence passes c.
"""

from rsql.coded.encoding import Encoding
from rsql.prepare.table import Prepared
from rsql.rules.induction.features import MaskRule
from rsql.rules.induction.rounds import LearnedList, learn_list
from rsql.rules.induction.training import RuleLimits, TrainingSample
from rsql.sampling.samples import sample_rows

_REST, _WANTED = 0, 1  # the values of d in `CodedTable.against_the_rest`
_LEAST_LIFT = 2  # the manual promises rules that make the class twice as likely as usual
_MAJORITY = 0.5  # a list takes rules of more confidence than this with no undersampling


def learn_one_class(
    encoding: Encoding, coarse: Prepared, limits: RuleLimits, seed: int, *, decision: int, size: int
) -> LearnedList | None:
    """`decision` is the class's code, and `size` its number of rows. None if there is nothing to learn from."""
    table = encoding.table
    confidence = min(_MAJORITY, max(limits.min_confidence, _LEAST_LIFT * size / table.total))
    # With a seed of its own, so that this draw is independent of the training sample's.
    undersampled = sample_rows(table.against_the_rest(decision), confidence / (1 - confidence), seed + 1, only=[_REST])
    sample = TrainingSample.draw(encoding, undersampled, coarse, seed)
    if not sample.allows_rules(limits):
        return None
    sampled_share = sample.sizes[_WANTED] / size
    learned = learn_list(sample, limits.on_sample(sampled_share), seed, classes=[_WANTED], defaults=[_REST])
    return learned._replace(rules=[MaskRule(decision, rule.mask) for rule in learned.rules], default=None)
