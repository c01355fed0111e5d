"""The sizes past which a file is refused, before it can fill the memory or the disk."""

LONGEST_ROW = 2**24  # characters: the most columns, at over 300 characters each
MOST_COLUMNS = 50_000  # more than there are genes, which make the widest tables in common use
MOST_SHEET_CELLS = 25_000_000  # a sheet is held whole, at about 100 bytes a cell
MOST_WORKBOOK_BYTES = 1_500_000_000  # of one part, unpacked: so many cells, at 60 bytes each

# Tables shrink 3 to 20 times, and one of almost only zeros 100 times. gzip itself stops near 1,000.
MOST_EXPANSION = 200
EXPANSION_STRETCH = 2**26  # bytes of text over which that is measured, so that a small file always passes


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise ValueError(f"It has more than the limit of {MOST_COLUMNS:,} columns.")


def check_row_length(length: int) -> None:
    if length > LONGEST_ROW:
        raise ValueError(f"A line is longer than the limit of {LONGEST_ROW:,} characters.")


def check_sheet(name: str, cells: int) -> None:
    if cells > MOST_SHEET_CELLS:
        raise ValueError(
            f"The sheet {name!r} spans more than the limit of {MOST_SHEET_CELLS:,} cells. "
            "Delete any cells far outside the table, or save it as CSV."
        )
