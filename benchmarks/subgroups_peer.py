"""Runs pysubgroup's depth-first search. It runs in an environment of its own, and prints one line of JSON.

python subgroups_peer.py FILE   a Parquet file whose cases are the rows with decision = 1
"""

import json
import sys

import pyarrow.parquet as pq
import pysubgroup as ps

if __name__ == "__main__":
    # It compares categories far faster than text.
    frame = pq.read_table(sys.argv[1]).to_pandas(strings_to_categorical=True)
    selectors = ps.create_selectors(frame, ignore=["decision"])
    task = ps.SubgroupDiscoveryTask(frame, ps.BinaryTarget("decision", 1), selectors, ps.WRAccQF(), 5, depth=3)
    _, best, *_ = ps.DFS(ps.BitSetRepresentation).execute(task).results[0]
    matched = frame["decision"][best.covers(frame)]
    print(json.dumps({"rows": len(matched), "cases": int(matched.sum())}))
