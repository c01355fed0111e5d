"""Messages, which go to standard error. Users' text stays text."""

import sys

from ..tables.wording import printable


def tell(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)
