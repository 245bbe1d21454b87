"""Folders that look like Delta, Iceberg and Hudi tables."""

import pyarrow as pa
import pyarrow.parquet as pq

LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-5e1f.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def lake(parent, log):
    for path in (parent / "t" / log, parent / "t/data/0.parquet"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    pq.write_table(pa.table({"a": [1, 2]}), path)
    return parent
