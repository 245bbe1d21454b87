"""Sections on noisy outcomes: scorecards, segments and lists. Each yields one table, header first."""

import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import shapes
from case_tables import DECISION, CaseExpression, judge, tree_errors
from harness import SEED, WORK, models_peer, remembered, subgroups_peer, verdict
from harness import rsql as command
from public_tables import NUMBERS, TWO_CLASSES
from sklearn.metrics import r2_score, roc_auc_score

import rsql

MILLION = 1_000_000


def _exported(table):
    path = WORK / f"{table.package}-{table.name}-seed{SEED}.parquet"
    if not path.exists():
        models_peer("export", table.package, table.name, SEED, path)
    return path


def _peer_scores(job, table):
    return remembered(f"{table.package}-{table.name}", lambda: models_peer(job, _exported(table), table.outcome).answer)


def _held_out(table, **options):
    """For each fold, the number of rules in a scorecard of the other folds, and its predictions."""
    frame = pd.read_parquet(_exported(table))
    folds = frame.pop("fold")
    for fold in sorted(set(folds)):
        with rsql.table(frame[folds != fold], table.outcome) as training, rsql.table(frame[folds == fold]) as test:
            scorecard = training.rules(method="scorecard")
            yield len(scorecard), test.predict(scorecard, **options).to_arrow().to_pandas()


def _calibration_error(is_case, probability):
    """The mean gap between the predicted and the actual rate, in five equal groups by probability."""
    # Ties are broken at random, since a table may be sorted by its outcome.
    order = np.lexsort((np.random.default_rng(SEED).random(len(probability)), probability))
    return mean(abs(is_case[fifth].mean() - probability[fifth].mean()) for fifth in np.array_split(order, 5))


def scorecards(tables=TWO_CLASSES):
    peers = ["LightGBM", "LightGBM, slower", "RuleFit", "FIGS"]
    yield ["table", "scorecard", *peers, "rules", "calibration error"]
    lines = []
    for table in tables:
        rare = pd.read_parquet(_exported(table))[table.outcome].value_counts().index.tolist()[-1]
        sizes, folds = zip(*_held_out(table, class_=rare), strict=True)
        pairs = [((fold[table.outcome] == rare).to_numpy(), fold["probability"].to_numpy()) for fold in folds]
        error = _calibration_error(*map(np.concatenate, zip(*pairs, strict=True)))
        aucs = [mean(roc_auc_score(*pair) for pair in pairs), *map(_peer_scores("classes", table).get, peers)]
        lines.append([*aucs, mean(sizes), error])
        yield [table.name, *(f"{auc:.3f}" for auc in aucs), f"{mean(sizes):.0f}", f"{error:.3f}"]
    *aucs, size, error = (mean(column) for column in zip(*lines, strict=True))
    yield ["mean", *(f"{auc:.4f}" for auc in aucs), f"{size:.1f}", f"{error:.3f}"]
    ours, *boosted, rulefit, figs = aucs
    close = f"within 0.005: {verdict(ours >= max(boosted) - 0.005)}"
    yield [
        "target",
        "",
        *(close if auc == max(boosted) else "" for auc in boosted),
        *(f"above it: {verdict(ours > auc)}" for auc in (rulefit, figs)),
        f"20: {verdict(size <= 20)}",
        f"0.025: {verdict(error < 0.025)}",
    ]


def numeric(tables=NUMBERS):
    yield ["table", "scorecard: R²", "tree: R²", "rules", "leaves"]
    lines = []
    for table in tables:
        sizes, folds = zip(*_held_out(table), strict=True)
        ours = mean(r2_score(fold[table.outcome], fold["prediction"]) for fold in folds)
        tree = _peer_scores("number", table)
        lines.append([ours, tree["r2"], mean(sizes), tree["leaves"]])
        yield [table.name, f"{ours:.3f}", f"{tree['r2']:.3f}", f"{mean(sizes):.0f}", f"{tree['leaves']:.0f}"]
    ours, tree, rules, leaves = (mean(column) for column in zip(*lines, strict=True))
    accurate, short = verdict(ours > tree), verdict(rules < leaves)
    yield ["mean", f"{ours:.3f}, {accurate}", f"{tree:.3f}", f"{rules:.0f}, {short}", f"{leaves:.0f}"]


def _recovered(seed, rows, overridden):
    expression = CaseExpression(seed)
    training = expression.table(rows, overridden=overridden)
    # Unpruned, a tree would learn every overridden row. To set one apart lowers its impurity by at most 2 / rows.
    pruning = 3 / rows if overridden else 0.0
    tree = remembered(
        f"case-{seed}-{rows}-{overridden}", lambda: {"errors": tree_errors(expression, training, ccp_alpha=pruning)}
    )
    with rsql.table(training, DECISION) as table:
        return judge(expression, table.rules()), tree["errors"]


def case_recovery(expressions=20, rows=300_000):
    yield ["tables", "nothing needless", "no more errors than the tree", "errors (rsql, tree)", "target", ""]
    for overridden, kind in ((0, "clean"), (0.005, "0.5% overridden")):
        found = [_recovered(seed, rows, overridden) for seed in range(SEED, SEED + expressions)]
        short = sum(ours.has_nothing_needless for ours, _ in found)
        accurate = sum(ours.errors <= tree for ours, tree in found)
        errors = f"{sum(ours.errors for ours, _ in found):,}, {sum(tree for _, tree in found):,}"
        counts = (f"{count} of {expressions}" for count in (short, accurate))
        yield [kind, *counts, errors, "all", verdict(short == accurate == expressions)]


def _coin_flip_table(seed):
    """Floats, small integers and categories of up to 50 values, which say nothing about the decision."""
    rng = np.random.default_rng(seed)
    rows, width = round(200 * 100 ** rng.random()), rng.integers(5, 31)
    makers = [
        lambda: rng.normal(size=rows),
        lambda: rng.integers(0, rng.integers(2, 10), rows),
        lambda: np.char.add("kind ", rng.integers(0, rng.integers(2, 51), rows).astype(str)),
    ]
    columns = {f"c{at}": makers[at % 3]() for at in range(width)}
    return pd.DataFrame({**columns, "decision": np.where(rng.random(rows) < (0.5, 0.1)[seed % 2], "heads", "tails")})


def coin_flips(tables=100):
    yield ["tables with", "result", "target", ""]
    kinds = {"a rule": {}, "a segment": {"class_": "heads"}, "a scorecard line": {"method": "scorecard"}}
    fooled = {kind: set() for kind in kinds}
    for seed in range(SEED, SEED + tables):
        with rsql.table(_coin_flip_table(seed), "decision") as table:
            for kind, options in kinds.items():
                if len(table.rules(**options)):
                    fooled[kind].add(seed)
    yield from ([kind, f"{len(seeds)} of {tables}", "", ""] for kind, seeds in fooled.items())
    in_all = len(set.union(*fooled.values()))
    yield ["any of these", f"{in_all} of {tables}", "at most 5 of 100", verdict(in_all <= 0.05 * tables)]


def scorecard_speed(million=MILLION):
    yield ["rows", "scorecard", "LightGBM's fit", "test AUC (rsql, peer)", "rules", "share of its time", "target", ""]
    test = shapes.shaped("risky-test", shapes.risky, million // 5, SEED + 1)
    for rows, share, target in ((million, 1, "1, 2 GB"), (10 * million, 1 / 3, "1/3, 2 GB")):
        path = shapes.shaped("risky", shapes.risky, rows)
        with tempfile.TemporaryDirectory(dir=WORK) as folder, rsql.table(test) as fresh:
            model = Path(folder, "model.json")
            ours = command("rules", path, "-d", "decision", "--method", "scorecard", "--save", model)
            predicted = fresh.predict(model, class_=1).to_arrow()
        theirs = models_peer("fit", path, test)
        theirs = theirs._replace(seconds=theirs.answer["seconds"])
        aucs = f"{roc_auc_score(predicted['decision'], predicted['probability']):.4f}, {theirs.answer['auc']:.4f}"
        taken, rules = ours.seconds / theirs.seconds, len(ours.answer["rules"])
        yield [
            f"{rows:,}",
            ours,
            theirs,
            aucs,
            rules,
            f"{taken:.2f}",
            target,
            verdict(taken <= share and ours.gigabytes <= 2),
        ]


def segments(rows=MILLION):
    yield ["check", "rsql", "pysubgroup", "target", ""]
    path = shapes.shaped("risky", shapes.risky, rows)
    rate = pq.read_table(path, columns=["decision"])["decision"].to_numpy().mean()
    ours, theirs = command("rules", path, "-d", "decision", "--class", 1), subgroups_peer(path)
    best, peers_best = ours.answer["rules"][0], theirs.answer
    own = (best["support"] - rate * best["matches"]) / rows
    other = (peers_best["cases"] - rate * peers_best["rows"]) / rows
    yield [
        "the best segment's weighted relative accuracy",
        f"{own:.5f}",
        f"{other:.5f}",
        "as high",
        verdict(own >= other),
    ]
    yield ["time", ours, theirs, "half", verdict(2 * ours.seconds <= theirs.seconds)]
