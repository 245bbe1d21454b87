"""Runs LightGBM, RuleFit, FIGS and a regression tree, in an environment of its own, and prints one line of JSON.

python models_peer.py export PACKAGE NAME SEED FILE   writes a public table as Parquet, with each row's fold
python models_peer.py classes FILE OUTCOME            each classifier's mean test AUC over those folds
python models_peer.py number FILE OUTCOME             a tuned tree's mean test R squared and leaves
python models_peer.py fit FILE TEST                   how long LightGBM's default fit takes, and its test AUC
"""

import json
import os
import sys
import time
from statistics import mean

import pandas as pd
import pyarrow.parquet as pq
from lightgbm import LGBMClassifier
from public_tables import NUMBERS, TWO_CLASSES
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeRegressor

FOLDS = 3


def export(package, name, seed, path):
    table = next(table for table in (*TWO_CLASSES, *NUMBERS) if table[:2] == (package, name))
    frame = table.frame().assign(fold=0)
    splitter = (KFold if table in NUMBERS else StratifiedKFold)(FOLDS, shuffle=True, random_state=int(seed))
    for fold, (_, test) in enumerate(splitter.split(frame, frame[table.outcome])):
        frame.loc[test, "fold"] = fold
    frame.to_parquet(f"{path}.partial")
    os.replace(f"{path}.partial", path)
    return {}


def _folds(path, outcome):
    """The features, with text as categories; the outcome; and each fold's training and test rows."""
    frame = pd.read_parquet(path)
    y, folds = frame.pop(outcome), frame.pop("fold").to_numpy()
    x = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), "category"))
    # LightGBM refuses some characters in a name.
    x.columns = [f"x{at}" for at in range(x.shape[1])]
    return x, y, [(folds != fold, folds == fold) for fold in range(FOLDS)]


def _one_hot(x, train):
    """A missing number becomes the training rows' median, beside a column that says that it was missing."""
    gaps = x.loc[:, x.isna().any()].isna().add_suffix(" missing")
    numbers = pd.get_dummies(x).join(gaps).astype(float)
    return numbers.fillna(numbers[train].median()).to_numpy()


def classes(path, outcome):
    from imodels import FIGSClassifier, RuleFitClassifier

    x, y, folds = _folds(path, outcome)
    y, scores = (y == y.value_counts().idxmin()).to_numpy(int), {}
    for train, test in folds:
        numbers = _one_hot(x, train)
        for name, model, features in (
            ("LightGBM", LGBMClassifier(verbose=-1), x),
            ("LightGBM, slower", LGBMClassifier(n_estimators=200, learning_rate=0.05, num_leaves=15, verbose=-1), x),
            ("RuleFit", RuleFitClassifier(max_rules=20, random_state=0), numbers),
            ("FIGS", FIGSClassifier(max_rules=20, random_state=0), numbers),
        ):
            model.fit(features[train], y[train])
            scores.setdefault(name, []).append(roc_auc_score(y[test], model.predict_proba(features[test])[:, 1]))
    return {name: mean(found) for name, found in scores.items()}


def number(path, outcome):
    x, y, folds = _folds(path, outcome)
    sizes, scores, leaves = {"max_leaf_nodes": [2**power for power in range(1, 12)]}, [], []
    for train, test in folds:
        numbers, inner = _one_hot(x, train), KFold(3, shuffle=True, random_state=0)
        tree = GridSearchCV(DecisionTreeRegressor(random_state=0), sizes, cv=inner).fit(numbers[train], y[train])
        scores.append(tree.score(numbers[test], y[test]))
        leaves.append(int(tree.best_estimator_.get_n_leaves()))
    return {"r2": mean(scores), "leaves": mean(leaves)}


def fit(*paths):
    x, test = (pq.read_table(path).to_pandas(strings_to_categorical=True) for path in paths)
    y, actual = x.pop("decision"), test.pop("decision")
    started = time.perf_counter()
    model = LGBMClassifier(verbose=-1).fit(x, y)
    return {"seconds": time.perf_counter() - started, "auc": roc_auc_score(actual, model.predict_proba(test)[:, 1])}


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    print(json.dumps({run.__name__: run for run in (export, classes, number, fit)}[job](*arguments)))
