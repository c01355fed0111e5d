"""`centroidal stream`."""

import contextlib
import dataclasses
import signal
import sys
import time
from typing import Any

import numpy as np

import centroidal

from ..arrays import Array
from ..estimators.saving import load_with_extras, save
from .options import ReadOptions, StreamOptions, WriteOptions
from .output import check_targets
from .preparation import Feature, describe, is_id, saved_features
from .records import Records, arriving_lines
from .spelling import find_columns
from .terminal import counted, tell

_WARM_UP = 1000  # rows that the columns and their scales are learned from
_CHECKPOINT = 1.0  # seconds
_STALEST = 1024  # rows that may be labeled by the same centers


class _Learner:
    """A model, with the features that it sees."""

    def __init__(self, model: Any, features: list[Feature], rows: int) -> None:
        self.model, self.features, self.rows = model, features, rows
        self._offsets, self._units = (
            np.array([getattr(f, part) for f in features]) for part in ("offset", "unit")
        )
        self._labeler: Any = None

    def label(self, X: Array, together: bool = False) -> list[int]:
        """Learn rows and label them. The labels do not depend on how the rows were batched."""
        X = np.clip((X - self._offsets) / self._units, -1e300, 1e300)
        if together:
            self.model.learn_many(X)
            self.rows += len(X)
            return list(self.model.predict_many(X).tolist())
        if isinstance(self.model, centroidal.OnlineKMeans):
            self.rows += len(X)
            return [self.model.learn_predict_one(dict(enumerate(row))) for row in X.tolist()]
        labels: list[int] = []
        while len(labels) < len(X):
            # The centers are fetched again after each thirty-second more of the stream.
            period = min(_STALEST, 1 << max(0, self.rows.bit_length() - 6))
            fetch = self._labeler is None or not self.rows % period
            part = X[len(labels) :][: 1 if fetch else period - self.rows % period]
            self.model.learn_many(part)
            if fetch:
                self._labeler = centroidal.OnlineKMeans(self.model.n_clusters)
                self._labeler.centers = self.model.centers
            labels += self._labeler.predict_many(part).tolist()
            self.rows += len(part)
        return labels


def _resume(options: StreamOptions) -> tuple[_Learner, dict[str, Any]]:
    model, extras = load_with_extras(str(options.model), {})
    if not hasattr(model, "learn_one") or not isinstance(extras, dict) or type(extras.get("rows")) is not int:
        raise ValueError(
            f"{options.model} was not written by `centroidal stream`, "
            "so it cannot be resumed. Choose another name."
        )
    if options.k not in (None, model.n_clusters):
        raise ValueError(
            f"{options.model} has k={model.n_clusters}, not {options.k}. Remove it to start over."
        )
    if options.halflife is not None:
        if not isinstance(model, centroidal.OnlineKMeans):
            raise ValueError(f"{options.model} was started without --halflife. Remove it to start over.")
        model.halflife = options.halflife
    tell(f"Resumed after {counted(extras['rows'], 'row')}, with the columns and scales learned then.")
    return _Learner(model, saved_features(extras), extras["rows"]), extras


def _learn_features(records: Records, parsed: list[Any], options: StreamOptions) -> list[Feature]:
    names = list({key: None for record in parsed for key in record}) if records.is_json else records.names
    named, features = find_columns(names, options.columns), []
    left_out = {names[column]: "excluded" for column in find_columns(names, options.exclude)}
    for column, (name, key) in enumerate(zip(names, records.keys(names), strict=True)):
        cells, values = [records.cells(record, [key])[0] for record in parsed], []
        for cell in cells:
            with contextlib.suppress(ValueError):
                values.append(records.number(cell, key))
        numbers = np.array([value for value in values if value == value])
        if name in left_out or (named and column not in named):
            left_out.setdefault(name, "not chosen")
        elif len(numbers) < max(1, len(cells) - len(values)):
            if named:
                raise ValueError(
                    f"Column {name!r} does not begin with numbers, and a stream takes only those."
                )
            left_out[name] = "text" if len(values) < len(cells) else "empty at first"
        elif not named and is_id(
            name, numbers, list(map(str, cells)), (numbers.min(), numbers.max(), len(numbers))
        ):
            left_out[name] = "an id"
        else:
            features.append(Feature.learn(name, numbers, options.scale))
    if not features:
        raise ValueError(f"No column of {names} can be used. Name some with --columns.")
    for note in describe(features, left_out, {}):
        tell("Missing cells are left out of their row's distances." if note.startswith("Filled") else note)
    return features


class _Session:
    def __init__(self, source: ReadOptions, options: StreamOptions) -> None:
        self.source, self.options, self.line = source, options, 0
        self.learner: _Learner | None = None
        extras: dict[str, Any] = {}
        if options.model and options.model.exists():
            self.learner, extras = _resume(options)
        self.header, self.decimal = list(map(str, extras.get("header", []))), extras.get("decimal")
        self.opening: list[tuple[int, str]] = []  # numbered lines, until the layout is clear
        if self.learner is None and options.k is None:
            raise ValueError("Give -k, or a --model to resume.")
        self.records: Records | None = None
        self.waiting: list[tuple[int, Any]] = []  # numbered lines, parsed or None
        self.saved = self.learner.rows if self.learner else 0

    def take(self, lines: list[str], last: bool = False) -> None:
        numbered = [(number, line) for number, line in enumerate(lines, self.line + 1) if line.strip()]
        self.line += len(lines)
        numbered = numbered if self.records else self._begin(numbered, last)
        for number, line in numbered:
            assert self.records is not None
            try:
                self.waiting.append((number, self.records.parse(line)))
            except ValueError as error:
                tell(f"Skipped line {number}: {error}.")
                self.waiting.append((number, None))
        if self.records is not None and (self.learner or self._start(self.records, last)):
            self._answer(self.records, len(self.waiting))

    def _begin(self, numbered: list[tuple[int, str]], last: bool) -> list[tuple[int, str]]:
        """The lines of data, once it is clear where titles and the header end."""
        seen, records = len(self.opening) - last, Records(self.source)
        self.opening += numbered
        for count in range(max(seen, 0) + 1, len(self.opening) + 1):
            first = records.begin([line for _, line in self.opening[:count]], self.header, last)
            if first is not None:
                self.records, records.decimal = records, records.decimal or self.decimal
                if first > (not records.is_json):
                    tell(f"Skipped the lines above the table, from {self.opening[0][1][:40]!r}.")
                return self.opening[first:]
        return []

    def _start(self, records: Records, last: bool) -> bool:
        options = self.options
        count = (
            _WARM_UP
            if options.scale
            else next((i + 1 for i, (_, record) in enumerate(self.waiting) if record), 1)
        )
        parsed = [record for _, record in self.waiting[:count] if record]
        if not parsed or (len(self.waiting) < count and not last):
            if not parsed and (last or len(self.waiting) >= _WARM_UP) and self.waiting:
                raise ValueError("No line could be read. A stream takes one CSV row or JSON object a line.")
            return False
        k, seed = options.k or 1, options.seed
        model = (
            centroidal.StreamKMeans(k, random_state=seed)
            if options.halflife is None
            else centroidal.OnlineKMeans(k, options.halflife, seed=seed)
        )
        records.settle_decimal(parsed)
        self.learner = _Learner(model, _learn_features(records, parsed, options), 0)
        self._answer(records, count, together=True)
        return True

    def _answer(self, records: Records, count: int, together: bool = False) -> None:
        """Print a line for each of the first `count` waiting rows. It is empty for a bad one."""
        assert self.learner is not None
        keys = records.keys([f.column for f in self.learner.features])
        taken, self.waiting, blank, rows = (
            self.waiting[:count],
            self.waiting[count:],
            [np.nan] * len(keys),
            [],
        )
        for line, record in taken:
            try:
                rows.append(blank if record is None else records.numbers(record, keys))
            except ValueError as error:
                tell(f"Skipped line {line}: {error}.")
                rows.append(blank)
        X = np.array(rows).reshape(-1, len(keys))
        usable = ~np.isnan(X).all(axis=1)
        labels = iter(self.learner.label(X[usable], together))
        sys.stdout.write("".join(f"{next(labels)}\n" if flag else "\n" for flag in usable.tolist()))
        sys.stdout.flush()

    def checkpoint(self) -> None:
        if self.options.model and self.learner and self.records and self.learner.rows > self.saved:
            features = list(map(dataclasses.asdict, self.learner.features))
            save(
                self.learner.model,
                self.options.model,
                {
                    "features": features,
                    "rows": self.learner.rows,
                    "header": self.records.names,
                    "decimal": self.records.decimal,
                },
            )
            self.saved = self.learner.rows


def run(source: ReadOptions, options: StreamOptions) -> None:
    check_targets(["-"], WriteOptions(None, False, options.model))
    session, stops, due = _Session(source, options), [], 0.0
    for number in signal.SIGINT, signal.SIGTERM:  # finish the rows in hand, and save
        signal.signal(number, lambda number, _: stops.append(number))
    try:
        for lines in arriving_lines(source.encoding, _CHECKPOINT / 4):
            session.take(lines)
            if stops:
                break
            if time.monotonic() >= due and session.learner:
                session.checkpoint()
                due = time.monotonic() + _CHECKPOINT
        session.take([], last=True)
    except BrokenPipeError:
        session.checkpoint()
        raise
    session.checkpoint()
    if stops:
        sys.exit(128 + stops[0])
