"""The commands and their options. Heavy imports wait until one runs, so that --help is quick."""

import atexit
import gc
import os
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .. import __version__
from .libraries import import_libraries
from .options import FitOptions, StreamOptions, WriteOptions
from .signals import exiting_on_signals
from .terminal import tell

if TYPE_CHECKING:
    from ..tables.table import ReadOptions

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Method(StrEnum):
    hard = "hard"
    soft = "soft"
    medoids = "medoids"


class Effort(StrEnum):
    fast = "fast"
    normal = "normal"
    best = "best"


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="CSV or TSV (also .gz, or - for standard input), Parquet, JSON Lines, xlsx or .npy.",
    ),
]
Out = Annotated[
    str | None,
    Option(
        "-o",
        "--out",
        metavar="OUT",
        help="Write the rows with their clusters: .csv, .tsv, .parquet, "
        ".jsonl, .xlsx, or - for CSV on standard output.",
    ),
]
Raw = Annotated[bool, Option("--raw", help="Do not mark text that a spreadsheet would run as a formula.")]
Columns = Annotated[list[str] | None, Option(metavar="A,B", help="Use just these columns.")]
Exclude = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")]
NoScale = Annotated[bool, Option("--no-scale", help="Do not standardize the columns.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same clusters.")]
Separator = Annotated[str | None, Option(help="The separator of a text file, if it is not found.")]
DecimalMark = Annotated[Decimal | None, Option(help="The decimal mark, where it is ambiguous.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row holds names, if that is not found."),
]
Encoding = Annotated[str | None, Option(help="The encoding of a text file.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook. By default, the largest visible one.")]


def _reading(
    separator: str | None,
    decimal: Decimal | None,
    header: bool | None,
    encoding: str | None,
    sheet: str | None = None,
) -> ReadOptions:
    from ..tables.table import ReadOptions

    return ReadOptions(separator, None if decimal is None else decimal.value, header, encoding, sheet)


@app.callback(invoke_without_command=True)
def top(
    context: typer.Context, version: Annotated[bool, Option("--version", help="Show the version.")] = False
) -> None:
    """Fast, exact k-means: from a table to explained clusters."""
    if version or context.invoked_subcommand is None:
        print(f"centroidal {__version__}" if version else context.get_help())
        raise typer.Exit


@app.command()
def fit(
    file: File,
    k: Annotated[
        int | None, Option("-k", min=1, help="The number of clusters. By default it is chosen.")
    ] = None,
    out: Out = None,
    model: Annotated[Path | None, Option(help="Save the model, for `centroidal predict`.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page about the clusters.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
    method: Method = Method.hard,
    metric: Annotated[
        str,
        Option(
            help="euclidean, cosine, manhattan, mahalanobis or haversine; for medoids, also SciPy's names."
        ),
    ] = "euclidean",
    columns: Columns = None,
    exclude: Exclude = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weigh the rows by this column.")] = None,
    no_scale: NoScale = False,
    effort: Effort = Effort.normal,
    seed: Seed = 0,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")] = None,
    raw: Raw = False,
    separator: Separator = None,
    decimal: DecimalMark = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Cluster the rows of a table, and say what sets each cluster apart."""
    import_libraries()
    from .fit import run

    options = FitOptions(
        k,
        method.value,
        metric,
        effort.value,
        seed,
        columns or [],
        exclude or [],
        weight,
        not no_scale,
        scheduler,
    )
    reading = _reading(separator, decimal, header, encoding, sheet)
    run(file, reading, options, WriteOptions(out, raw, model, report, json))


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --model wrote.")],
    file: File,
    out: Out = "-",
    raw: Raw = False,
    separator: Separator = None,
    decimal: DecimalMark = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Label the rows of a table with a saved model. Columns are matched by name."""
    import_libraries()
    from .predict import run

    run(model, file, _reading(separator, decimal, header, encoding, sheet), WriteOptions(out, raw))


@app.command()
def stream(
    k: Annotated[
        int | None, Option("-k", min=1, help="The number of clusters. A resumed model knows it.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="Checkpoint to this file every second, and resume from it.")
    ] = None,
    halflife: Annotated[
        float | None, Option(min=0, max=1, help="Follow drift: a row moves its center this share of the way.")
    ] = None,
    columns: Columns = None,
    exclude: Exclude = None,
    no_scale: NoScale = False,
    seed: Seed = 0,
    separator: Separator = None,
    decimal: DecimalMark = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Label CSV or JSON Lines rows from standard input as they arrive, learning from each."""
    import_libraries()
    from .stream import run

    options = StreamOptions(k, model, halflife, columns or [], exclude or [], not no_scale, seed)
    run(_reading(separator, decimal, header, encoding), options)


def main() -> None:
    for output in sys.stdout, sys.stderr:
        output.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make many lasting objects. Collecting among them, now or at exit, takes half a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
    try:
        with exiting_on_signals():
            sys.exit(app(prog_name="centroidal", standalone_mode=False))
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt, typer.Abort:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("CENTROIDAL_TRACEBACK"):
            raise
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        tell(f"Error: {' '.join(message.split()) or type(error).__name__}")
        sys.exit(getattr(error, "exit_code", 1))
