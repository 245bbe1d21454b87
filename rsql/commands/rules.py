"""rules: a list, a scorecard or segments, as text, data or SQL."""

from contextlib import suppress
from typing import Any

from rsql.commands.classes import find_class
from rsql.commands.learning import Induction, learn, learn_points
from rsql.commands.lists import Rules, Segments
from rsql.commands.scorecard import Scorecard
from rsql.errors import TimeLimitError
from rsql.rules.models.model import ListModel, ScorecardModel
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.values.names import FrozenDict
from rsql.values.spelling import show

_TRIAL_RULES = 3  # it takes only one to show that a scorecard would help, and a short search is quick


def rules(job: Job, how: Induction) -> Rules | Scorecard:
    # Even an answer with no rule needs the class, so the time limit does not stop the look for it.
    with job.prepared.backend.overtime():
        wanted = None if how.class_ is None else find_class(job.prepared, how.class_)
    model, finished = learn(job.prepared, job.options, how, wanted)
    may_advise = how.method == "auto" and wanted is None and finished
    helps = may_advise and isinstance(model, ListModel) and _scorecard_helps(job, how, model)
    shared: dict[str, Any] = {
        "method": how.method,
        "rules": model.rules,
        "complete": finished,
        "model": model,
        "context": job.context(),
        "outline": Outline.of(job.prepared.only([])),  # the model has all that its SQL needs of the conditions
        "handle": job.handle(),
    }
    if isinstance(model, ScorecardModel):
        if len(model.base) > 1:
            return Scorecard(**shared, class_=None, base=FrozenDict((show(d), b) for d, b in model.base.items()))
        [(class_, base)] = model.base.items()
        return Scorecard(**shared, class_=class_, base=base)
    assert isinstance(model, ListModel)
    shared |= {"default": model.default, "default_decides": model.default_decides, "default_right": model.default_right}
    return Segments(**shared, class_=wanted) if how.finds_segments else Rules(**shared, scorecard_helps=helps)


def _scorecard_helps(job: Job, how: Induction, model: ListModel) -> bool:
    """Whether the list is no better than a guess, while some rule changes the odds beyond chance."""
    from rsql.rules.scorecards.learning import MAX_CLASSES  # numpy is slow to import

    if not model.beats_guessing and 1 < len(model.classes) <= MAX_CLASSES:
        trial = how._replace(method="scorecard", min_confidence=0, max_rules=_TRIAL_RULES)
        with suppress(TimeLimitError):
            return bool(learn_points(job.prepared, job.options, trial)[0].rules)
    return False
