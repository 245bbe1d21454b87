"""Runs scikit-rough's greedy reduct. It runs in an environment of its own, and prints one line of JSON.

python peer.py MEASURE FILE                   a CSV or Parquet file whose last column is the decision
python peer.py MEASURE postgresql://… TABLE   exports the table first
"""

import io
import json
import sys
import time

import pandas as pd
from skrough import disorder_measures
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic


def reduct(frame, measure):
    # The peer codes the values itself.
    x, y = frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()
    return get_approx_reduct_greedy_heuristic(x, y, getattr(disorder_measures, measure), epsilon=0.0, seed=0)[0].attrs


def load(source, table=None):
    if table:
        import psycopg

        exported = io.BytesIO()
        with psycopg.connect(source) as db, db.cursor().copy(f"COPY {table} TO STDOUT (FORMAT csv, HEADER)") as copy:
            for chunk in copy:
                exported.write(chunk)
        exported.seek(0)
        return pd.read_csv(exported)
    return pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source, keep_default_na=False)


if __name__ == "__main__":
    measure, *where = sys.argv[1:]
    # The peer compiles its kernels at every start. That is timed here, to be subtracted.
    started = time.perf_counter()
    reduct(pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "d": [0, 1, 1, 0]}), measure)
    warm_up = time.perf_counter() - started
    print(json.dumps({"attributes": [int(at) for at in reduct(load(*where), measure)], "warm_up": warm_up}))
