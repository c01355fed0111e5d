"""`centroidal stream`."""

import signal
import sys
import time

import numpy as np

from ..tables.kinds import Selection
from ..tables.learning import learn_preparation
from ..tables.preparer import find_places
from ..tables.stored import Batch, Batches
from ..tables.survey import Survey
from ..tables.table import Part, ReadOptions
from ..tables.text import TextReader
from ..tables.totals import RunningTotals, drop_totals
from ..tables.values import BadCell, ValueReader
from ..tables.wording import counted, quoted
from .arrivals import arriving_blocks
from .learner import Learner
from .options import StreamOptions, WriteOptions
from .signals import STOPPING
from .targets import check_targets
from .terminal import tell

_WARM_UP = 1000  # rows that the columns and their scales are learned from
_CHECKPOINT = 1.0  # seconds
_TOTALS = "holds the totals of the others"
_PATIENCE = 0.5  # seconds for which lines wait for more, to show the layout or to close a quoted cell


class _Session:
    def __init__(self, reading: ReadOptions, options: StreamOptions) -> None:
        self._reading = reading
        self._options = options
        self._learner: Learner | None = None
        if options.model and options.model.exists():
            self._learner = Learner.resume(options.model, options)
            rows = counted(self._learner.rows, "row")
            tell(f"Resumed after {rows}, with the columns and scales learned then.")
        elif options.k is None:
            raise ValueError("Give -k, or a --model to resume.")
        self._saved_rows = self._learner.rows if self._learner else 0
        known = self._learner.preparation if self._learner else None
        expected = (known.header or [column.name for column in known.columns]) if known else []
        self._text = TextReader(reading, expected, is_stream=True)
        self._waiting_since: float | None = None  # for text that the reader holds back
        self._first_batches: list[Batch] = []  # until the columns are chosen
        self._values: ValueReader | None = None  # from then on
        self._totals: RunningTotals | None = None
        self._problems: dict[int, str] = {}  # of the batch in hand, by row

    def take(self, block: bytes | None) -> None:
        """An empty block ends the input. None says that nothing has come for a while."""
        if block is not None:
            self._text.add(block)
        is_overdue = self._waiting_since is not None and time.monotonic() > self._waiting_since + _PATIENCE
        if is_overdue and (self._learner or not self._options.scale):
            self._text.settle_early()
        batch = self._text.take(closes_quotes=is_overdue and block is None)
        if not self._text.waiting:
            self._waiting_since = None
        elif self._waiting_since is None or (batch and batch.n):
            self._waiting_since = time.monotonic()
        if batch and batch.n:
            if self._values:
                self._answer(batch)
            else:
                self._first_batches.append(batch)
        if self._first_batches:
            self._start(has_ended=block == b"")

    def stop(self) -> None:
        """Answer the whole lines that are in hand. One that was cut short is no row."""
        self._text.drop_unfinished_line()
        self.take(b"")

    def _start(self, has_ended: bool) -> None:
        """Choose the columns and answer the first rows, once there are enough of those."""
        batches = self._first_batches
        is_good = np.array([row not in batch.problems for batch in batches for row in range(batch.n)])
        if not is_good[:_WARM_UP].any():
            if has_ended or len(is_good) >= _WARM_UP:
                raise ValueError("No line could be read. A stream takes CSV rows, or one JSON object a line.")
            return
        count = _WARM_UP if self._options.scale and not self._learner else int(is_good.argmax()) + 1
        is_whole = has_ended and len(is_good) <= count
        if len(is_good) < count and not has_ended:
            return
        first, *later = _cut_after(batches, count)
        self._first_batches = []
        is_new = self._learner is None
        self._open(first, is_whole)
        self._answer(first, together=is_new)
        for batch in later:
            self._answer(batch)

    def _open(self, first: Batch, is_whole: bool) -> None:
        good = Batches()
        good.add(first.without_problems())
        table = self._text.table(good)
        if self._learner is None:
            survey = Survey(table)
            if is_whole:
                drop_totals(survey)
            if table.n < good.n:
                skipped = range(int(np.searchsorted(first.lines, good.line(table.n))), first.n)
                first.problems.update(dict.fromkeys(skipped, _TOTALS))
                table.notes.pop()  # they are reported as any skipped line is
            self._learner = self._new_learner(survey, is_whole)
        else:
            for note in table.notes:
                tell(note)
        learner = self._learner
        places = find_places(learner.preparation, table)
        if decimal := self._reading.decimal:
            learner.preparation = learner.preparation.with_decimal(decimal)
        columns = learner.preparation.columns
        self._values = ValueReader(table, places, columns, [column.style for column in columns], self._skip)
        self._totals = RunningTotals(len(learner.preparation.fills))

    def _new_learner(self, survey: Survey, is_whole: bool) -> Learner:
        options = self._options
        selection = Selection(options.columns, options.exclude, scale=options.scale, takes_categories=False)
        learned = learn_preparation(survey, selection, lambda _: None, is_whole)
        preparation = learned.preparation
        for note in preparation.describe(learned.left_out, None) + learned.notes:
            tell(note)
        return Learner.start(options, preparation)

    def _skip(self, cell: BadCell) -> None:
        self._problems.setdefault(cell.row, f"{quoted(cell.text)} in column {cell.column!r} {cell.reason}")

    def _answer(self, batch: Batch, together: bool = False) -> None:
        """Print a line for each row. It is empty for a bad one."""
        assert self._learner and self._values and self._totals
        self._problems = {row: f"it {problem}" for row, problem in batch.problems.items()}
        cells = {place: batch.column(place) for place in self._values.places}
        values = self._values.read(Part(0, batch.n, cells))
        usable = ~np.isnan(values).all(axis=1)
        self._problems |= dict.fromkeys(self._totals.find(values), f"it {_TOTALS}")
        for row, problem in sorted(self._problems.items()):
            tell(f"Skipped line {batch.lines[row]}: {problem}.")
            usable[row] = False
        label = self._learner.label_together if together else self._learner.label
        labels = iter(label(values[usable]))
        sys.stdout.write("".join(f"{next(labels)}\n" if flag else "\n" for flag in usable.tolist()))
        sys.stdout.flush()

    def checkpoint(self) -> bool:
        """Whether there is a model yet."""
        if self._options.model and self._learner and self._learner.rows > self._saved_rows:
            self._learner.save(self._options.model)
            self._saved_rows = self._learner.rows
        return self._learner is not None


def _cut_after(batches: list[Batch], count: int) -> list[Batch]:
    """The first so many rows as one batch, and then the others."""
    first = []
    later = []
    for batch in batches:
        taken = min(count, batch.n)
        first.append(batch.cut(0, taken))
        later.append(batch.cut(taken, batch.n))
        count -= taken
    return [Batch.joined([batch for batch in first if batch.n]), *(batch for batch in later if batch.n)]


def run(reading: ReadOptions, options: StreamOptions) -> None:
    check_targets(["-"], WriteOptions(None, False, options.model))
    session = _Session(reading, options)
    stops: list[int] = []
    for number in signal.SIGINT, *STOPPING:  # finish the rows in hand, and save
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: stops.append(number))
    due = 0.0
    try:
        for block in arriving_blocks(_PATIENCE / 4):
            session.take(block)
            if stops:
                session.stop()
                break
            if time.monotonic() >= due and session.checkpoint():
                due = time.monotonic() + _CHECKPOINT
    except BrokenPipeError:
        session.checkpoint()
        raise
    session.checkpoint()
    if stops:
        sys.exit(128 + stops[0])
