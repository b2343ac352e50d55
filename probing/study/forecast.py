"""The time that a study still needs."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import mean

from probing.study.jobs import Job


class Forecast:
    """Expects a job to take as long as its config's other seeds, or else as the jobs so far."""

    def __init__(self, jobs: Sequence[Job], clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._waiting = list(jobs)
        self._running: dict[str, tuple[Job, float]] = {}
        self._at_once = 1
        self._taken: dict[str, list[float]] = defaultdict(list)
        # One that fails, resumes or only probes says little about a whole job.
        self._whole = {str(job) for job in jobs if job.needs_whole_training}

    def start(self, job: Job) -> None:
        self._waiting.remove(job)
        self._running[str(job)] = job, self._clock()
        self._at_once = max(self._at_once, len(self._running))

    def end(self, job: Job, failed: bool) -> None:
        _, start = self._running.pop(str(job))
        if not failed and (str(job) in self._whole or not self._whole):
            self._taken[job.name].append(self._clock() - start)

    def seconds_left(self) -> float | None:
        if not self._taken:
            return None
        usual = mean(map(mean, self._taken.values()))

        def expected(job: Job) -> float:
            return mean(self._taken.get(job.name, [usual]))

        now = self._clock()
        free_in = [max(0, start + expected(job) - now) for job, start in self._running.values()]
        free_in = sorted(free_in + [0] * (self._at_once - len(free_in)))
        for job in self._waiting:
            heapq.heapreplace(free_in, free_in[0] + expected(job))
        return max(free_in)
