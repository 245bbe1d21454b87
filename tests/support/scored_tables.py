"""A noisy table with an outcome of each kind, and what a scorecard says of a row."""

import math
import random
from decimal import Decimal

from tests.support.rule_tables import matches

OUTCOMES = ("churn", "tier", "value")  # two classes, three classes, a number


def customers(seed, size=600):
    rng = random.Random(seed)
    rows = []
    for at in range(size):
        plan, spend = rng.choice(["free", "pro", "Pro", None]), rng.choice([None, *[rng.randrange(500) / 10] * 9])
        level = 2 * (plan == "free") + 2.5 * (spend is not None and spend < 17) - 3
        outcomes = {
            "churn": "leaves" if rng.random() < 1 / (1 + math.exp(-level)) else "stays",
            "tier": ["low", "mid", "top"][sum(level + rng.gauss(0, 1) > cut for cut in (-2, 0.5))],
            "value": round(60 + 10 * level + rng.gauss(0, 3), 2),
        }
        rows.append({"id": at, "plan": plan, "spend": spend, **outcomes})
    return rows


def by_definition(model, row):
    """The columns that predict adds."""
    matched = [(number, rule) for number, rule in enumerate(model.rules, 1) if matches(rule.conditions, row)]
    scores = {
        decision: float(sum(Decimal(str(p)) for p in [base, *(r.points for _, r in matched if r.decision == decision)]))
        for decision, base in model.base.items()
    }
    best = max(scores, key=scores.get)
    own = {number: abs(rule.points) for number, rule in matched if rule.decision == best}
    found = {"prediction": scores[best], "rule": max(own, key=own.get, default=None)}
    if model.classes:
        scores = {decision: 0 for decision in model.classes if decision not in scores} | scores
        shares = {decision: math.exp(s) / sum(map(math.exp, scores.values())) for decision, s in scores.items()}
        found |= {"prediction": max(scores, key=scores.get), "confidence": max(shares.values())}
        found |= {} if model.class_ is None else {"probability": shares[model.class_]}
    return found
