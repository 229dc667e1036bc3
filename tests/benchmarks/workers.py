"""Processes for simulations that are independent of each other and are not timed."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def workers():
    """A process for each core. They are spawned, since polars can hang after a fork."""
    pool = ProcessPoolExecutor(
        mp_context=multiprocessing.get_context("spawn"),
        initializer=os.putenv,
        initargs=("POLARS_MAX_THREADS", "1"),
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
