"""A progress bar on standard error."""

import contextlib
from collections.abc import Callable, Iterator

Progress = Callable[[str, float, float], None]  # a stage, how much of it is done, and its size


def silent(stage: str, done: float, total: float) -> None:
    """The progress report that shows nothing."""


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    from rich import console, progress

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def progress_bar(verbose: int) -> contextlib.AbstractContextManager[Progress]:
    return _bar() if verbose else contextlib.nullcontext(silent)
