"""What a classic session and a Spark Connect session do differently.

PySpark has no public way to stream Arrow or to free a checkpoint, so this module uses its internals.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.serializers import NoOpSerializer


class Classic:
    def __init__(self, session: Any, tag: str) -> None:
        self._context, self._tag = session.sparkContext, tag

    @property
    def stopped(self) -> bool:
        return self._context._jsc is None

    def tag_thread(self) -> None:
        self._context.addJobTag(self._tag)
        self._context.setJobDescription("rsql")
        self._context.setInterruptOnCancel(True)

    def cancel(self) -> None:
        self._context.cancelJobsWithTag(self._tag)

    def batches(self, frame: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        from pyspark.core.rdd import RDD

        # The driver holds one partition at a time.
        rdd: RDD[bytes] = RDD(frame._jdf.toArrowBatchRdd().toJavaRDD(), self._context, NoOpSerializer())
        for message in rdd.toLocalIterator():
            yield pa.ipc.read_record_batch(pa.py_buffer(message), schema)

    def checkpoint(self, frame: Any) -> Any:
        # In two steps, so that the part already stored can be freed if the job fails.
        checkpoint = frame.localCheckpoint(eager=False)
        try:
            checkpoint._jdf.logicalPlan().rdd().count()
        except Exception:
            self.free(checkpoint)
            raise
        return checkpoint

    def free(self, checkpoint: Any) -> None:
        checkpoint._jdf.logicalPlan().rdd().unpersist(True)


class Connect:
    def __init__(self, session: Any, tag: str) -> None:
        self._session, self._tag = session, tag

    def tag_thread(self) -> None:
        self._session.addTag(self._tag)
        # The client binds a checkpoint to the thread's active session, not to the one that made it.
        self._session._active_session.session = self._session

    def cancel(self) -> None:
        self._session.interruptTag(self._tag)

    def batches(self, frame: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        client = self._session.client
        for part in client.to_table_as_iterator(frame._plan.to_proto(client), {}):
            if isinstance(part, pa.Table):
                yield from part.cast(schema).to_batches()

    def checkpoint(self, frame: Any) -> Any:
        return frame.localCheckpoint()

    def free(self, checkpoint: Any) -> None:
        """The client releases a checkpoint with its last reference; the server's cleaner then frees it."""
