"""A terminal line that shows how the running jobs are doing, read from their logs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from probing.study.jobs import Job

_SECONDS_BETWEEN_LOOKS = 2


class LogWatcher:
    """Logs lie in the shared folder, so this also sees the jobs of other machines."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._sizes = self._current_sizes()

    def _current_sizes(self) -> list[int]:
        logs = (job.path("log.txt") for job in self._jobs)
        return [log.stat().st_size if log.is_file() else 0 for log in logs]

    def news(self) -> list[str]:
        """The latest line of each job whose log has grown since the last look."""
        earlier, self._sizes = self._sizes, self._current_sizes()
        return [
            f"{job}: {job.last_logged}"
            for job, before, now in zip(self._jobs, earlier, self._sizes, strict=True)
            if now > before
        ]


@contextmanager
def watching(jobs: Sequence[Job]) -> Iterator[None]:
    """Only on a terminal. Meanwhile, print under `tqdm.external_write_mode`."""
    watcher, ended = LogWatcher(jobs), threading.Event()
    with tqdm(bar_format="{desc}", leave=False, disable=None, dynamic_ncols=True) as line:

        def watch() -> None:
            while not (line.disable or ended.wait(_SECONDS_BETWEEN_LOOKS)):
                if news := watcher.news():
                    line.set_description_str(news[-1])

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
