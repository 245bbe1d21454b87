"""Sections that judge answers, not time. Each yields the rows of one table, header first."""

import random
from statistics import mean

import pandas as pd
from harness import PUBLIC, SEED, peer, public, verdict
from planted import planted
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import rsql

ACCURACY_TABLES = [
    "vote",
    "kr-vs-kp",
    "tic-tac-toe",
    "soybean-large",
    "car",
    "nursery",
    "breast-cancer-ljubljana",
    "iris",
    "pima",
    "credit-german",
    "adult",
]
NUMERIC_TABLES = ["iris", "glass", "pima", "credit-german", "adult"]


def recovery():
    yield ["check", "result", "target", ""]
    rng, exact, robust = random.Random(SEED), 0, 0
    for seed in range(SEED, SEED + 20):
        rows, relevant = round(20_000 * 50 ** rng.random()), rng.randint(4, 6)
        clean, names = planted(rows, 40, relevant, 0, seed)
        exact += rsql.table(clean, "decision").reduct().attributes == names
        noisy, names = planted(rows, 40, relevant, rng.uniform(0, 0.1), seed)
        robust += rsql.table(noisy, "decision").reduct(method="robust").attributes == names
    yield ["`auto` returns the planted columns, clean tables", f"{exact} of 20", "20", verdict(exact == 20)]
    yield ["`robust` returns them, with up to 10% noise", f"{robust} of 20", "19", verdict(robust >= 19)]
    if PUBLIC.is_dir():
        tables = [
            public(path.name.split(".")[0]) for path in sorted(PUBLIC.glob("*.csv*")) if "kddcup" not in path.name
        ]
        ours = sum(len(rsql.table(path, decision, as_is=True).reduct()) for path, decision in tables)
        theirs = sum(len(peer("gini_impurity", path, repeat=False).answer["attributes"]) for path, _ in tables)
        check = f"columns in `auto`'s reducts of {len(tables)} public tables"
        yield [check, ours, f"scikit-rough's {theirs}", verdict(ours <= theirs)]


def _folds(name):
    path, decision = public(name)
    frame = pd.read_csv(path, keep_default_na=False, dtype={decision: str})
    return frame, decision, StratifiedKFold(5, shuffle=True, random_state=SEED).split(frame, frame[decision])


def accuracy():
    yield ["table", "rules: accuracy", "tree: accuracy", "rules", "leaves"]
    lines = []
    for name in ACCURACY_TABLES if PUBLIC.is_dir() else ():
        frame, decision, folds = _folds(name)
        x, y, scores = pd.get_dummies(frame.drop(columns=decision)).to_numpy(float), frame[decision], []
        for train, test in folds:
            ours = rsql.table(frame.iloc[train], decision).evaluate(test=frame.iloc[test])
            sizes = {"max_leaf_nodes": [2**power for power in range(1, 10)]}
            inner = KFold(3, shuffle=True, random_state=SEED)
            tree = GridSearchCV(DecisionTreeClassifier(random_state=SEED), sizes, cv=inner).fit(x[train], y.iloc[train])
            leaves = int(tree.best_estimator_.get_n_leaves())
            scores.append((float(ours.accuracy), tree.score(x[test], y.iloc[test]), ours.rules, leaves))
        lines.append([mean(column) for column in zip(*scores, strict=True)])
        yield [name, *(f"{value:.3f}" for value in lines[-1][:2]), *(f"{value:.0f}" for value in lines[-1][2:])]
    if lines:
        ours, tree, rules, leaves = zip(*lines, strict=True)
        accurate, short = verdict(mean(ours) >= mean(tree)), verdict(2 * sum(rules) <= sum(leaves))
        yield [
            "mean, total",
            f"{mean(ours):.4f}, {accurate}",
            f"{mean(tree):.4f}",
            f"{sum(rules):.0f}, {short}",
            f"{sum(leaves):.0f}",
        ]


def default_binning():
    """Rules are held to each method's own cuts, by saving those and passing them back."""
    methods = ["auto", "mdl", "chimerge", "frequency", "width", "kmeans"]
    yield ["table", *methods]
    lines = []
    for name in NUMERIC_TABLES if PUBLIC.is_dir() else ():
        frame, decision, folds = _folds(name)
        scores = {method: [] for method in methods}
        for train, test in folds:
            with rsql.table(frame.iloc[train], decision) as table:
                continuous = list(table.discretize().cuts)
                for method in methods:
                    cuts = table.discretize(continuous, method=method).cuts
                    scores[method].append(float(table.evaluate(test=frame.iloc[test], cuts=cuts).accuracy))
        lines.append([mean(found) for found in scores.values()])
        yield [name, *(f"{value:.3f}" for value in lines[-1])]
    if lines:
        yield ["mean", *(f"{mean(column):.3f}" for column in zip(*lines, strict=True))]
