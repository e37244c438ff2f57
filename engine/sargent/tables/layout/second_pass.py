"""The second pass over a table, which drops its totals. A table without a suspect row never has one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from sargent.arrays import Indexes
from sargent.tables.batches import Batch, BatchStream


def iter_batches(stream: BatchStream) -> Iterator[Batch]:
    """Yield the batches of `stream` up to the end of its table, parsing them on this thread."""
    for task in stream.parse_tasks:
        yield (batch := task())
        if batch.ends_table:
            return


def exclude_lines(stream: BatchStream, line_numbers: Mapping[str, Indexes]) -> BatchStream:
    """Return `stream` without the rows that start on `line_numbers`, whose keys are diagnostic codes."""

    def run_task(task: Callable[[], Batch]) -> Batch:
        batch = task()
        for code, lines in line_numbers.items():
            batch = batch.drop_rows(np.flatnonzero(np.isin(batch.line_numbers, lines)), code)
        return batch

    return replace(stream, parse_tasks=(partial(run_task, task) for task in stream.parse_tasks))
