"""`centroidal predict`."""

from pathlib import Path

from ..estimators.saving import load
from ..estimators.segmenter import Segmenter
from ..metrics.metric import RowKind
from ..tables.labeling import Labeler, plain_preparation, result_names, row_kind
from ..tables.opening import open_table
from ..tables.table import ReadOptions
from ..tables.writing import STANDARD_OUTPUT, Added, write_table
from .options import WriteOptions
from .targets import check_targets
from .terminal import tell


def run(path: Path, file: str, reading: ReadOptions, targets: WriteOptions) -> None:
    check_targets([file, path], targets)
    model = load(path)
    if isinstance(model, Segmenter):
        survey = open_table(file, reading, model._preparation.header)
        labeler = Labeler(model.model_, model._preparation, survey)
    elif row_kind(model) is RowKind.DISTANCES:
        raise ValueError("A model of precomputed distances can only predict from Python.")
    else:
        survey = open_table(file, reading)
        labeler = Labeler(model, plain_preparation(model, survey), survey)
    added = Added(result_names(labeler.model), labeler.cells)
    written = write_table(survey, file, added, targets.out or STANDARD_OUTPUT, not targets.raw)
    for note in labeler.notes() + written:
        tell(note)
