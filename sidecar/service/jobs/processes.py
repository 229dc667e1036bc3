"""Evaluations and gates, each in a process of its own, so that none slows a search and any can be stopped."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Literal
from uuid import uuid4

import msgspec
from fastapi import HTTPException
from msgspec import Struct

from sidecar.masking import masked
from sidecar.model import Json
from sidecar.project.project import Project
from sidecar.service.jobs.work import JobResult, Work, carry_out, check

FINISHED_JOBS_KEPT = 50


class Job(Struct):
    """An evaluation or a gate. `result` and `report` are what the command prints as JSON and as Markdown."""

    id: str
    work: Work
    started: datetime
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    finished: datetime | None = None
    notes: list[str] = []
    error: str | None = None
    result: msgspec.Raw | None = None
    report: str | None = None


class Jobs:
    """The running and the recent jobs. `on_scores` is given the means of each job that finishes."""

    def __init__(self, project: Project, on_scores: Callable[[Mapping[str, Mapping[str, float]]], None]):
        self._project = project
        self._on_scores = on_scores
        self._jobs: dict[str, Job] = {}
        self._processes: dict[str, BaseProcess] = {}
        self._lock = threading.Lock()

    def start(self, work: Work) -> Job:
        check(self._project, work)
        settings = self._project.settings
        context = multiprocessing.get_context("spawn")
        with self._lock:
            most = settings.service.max_jobs
            if len(self._processes) >= most:
                raise HTTPException(429, f"{most} jobs are running (service.max_jobs): wait, or cancel one")
            ours, theirs = context.Pipe()
            with theirs:
                arguments = (self._project.table, self._project.file, work, theirs)
                process = context.Process(target=_run_in_child, args=arguments, daemon=True)
                process.start()
            job = Job(uuid4().hex, work, datetime.now(UTC))
            self._jobs[job.id], self._processes[job.id] = job, process
            for old in [id for id in self._jobs if id not in self._processes][:-FINISHED_JOBS_KEPT]:
                del self._jobs[old]
        threading.Thread(target=self._follow, args=(job, ours), daemon=True).start()
        return job

    def all(self) -> list[Job]:
        """The jobs that are kept, newest first."""
        with self._lock:
            return list(reversed(self._jobs.values()))

    def get(self, id: str) -> Job:
        if job := self._jobs.get(id):
            return job
        raise HTTPException(404, f"there is no job {id!r}; jobs are forgotten when the sidecar restarts")

    def cancel(self, id: str) -> Job:
        job = self.get(id)
        with self._lock:
            self._end(job, "cancelled")
        return job

    def _follow(self, job: Job, connection: Connection) -> None:
        outcome = JobResult(error="the job's process ended early; the sidecar's log may have the cause")
        with connection, suppress(EOFError, OSError):
            while isinstance(message := connection.recv(), str):
                job.notes.append(message)
            outcome = message
        with self._lock:
            if job.status == "running":
                job.error, job.report = outcome.error, outcome.markdown
                job.result = msgspec.Raw(outcome.json) if outcome.json else None
                self._on_scores(outcome.means)
                self._end(job, "failed" if outcome.error else "done")

    def _end(self, job: Job, status: Literal["done", "failed", "cancelled"]) -> None:
        if process := self._processes.pop(job.id, None):
            process.kill()
            process.join()
            job.finished, job.status = datetime.now(UTC), status


class _NoteSender(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        self._connection.send(masked(record.getMessage()))


def _run_in_child(table: Json, file: Path | None, work: Work, connection: Connection) -> None:
    def end_with_service() -> None:
        connection.poll(None)
        os._exit(1)

    threading.Thread(target=end_with_service, daemon=True).start()
    # Ctrl-C reaches the whole process group, and a job ends when the service does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    logger = logging.getLogger("sidecar")
    logger.addHandler(_NoteSender(connection))
    logger.setLevel(logging.INFO)
    _report(lambda: carry_out(Project(table, file), work), connection)


def _report(job: Callable[[], JobResult], connection: Connection) -> None:
    try:
        connection.send(job())
    except BaseException:
        # Left to multiprocessing, the traceback would be printed with its secrets.
        print(masked(traceback.format_exc()), file=sys.stderr, flush=True)
