"""Run one suite of benchmarks, on its usual workloads or on those named."""

import argparse

from . import (
    against,
    commands,
    cores,
    data,
    doors,
    gpu,
    large,
    lloyd,
    many_clusters,
    medoids,
    online,
    search,
    tables,
    variants,
)

SUITES = {
    suite.__name__: suite
    for module in (
        lloyd,
        search,
        cores,
        many_clusters,
        variants,
        medoids,
        online,
        tables,
        commands,
        large,
        gpu,
        doors,
        against,
    )
    for suite in module.SUITES
}

if __name__ == "__main__":
    listing = "\n".join(f"  {name:<13}{suite.__doc__.splitlines()[0]}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", choices=SUITES, metavar="suite")
    parser.add_argument(
        "workloads", nargs="*", help=f"{', '.join(data.SIX)}, or a shape such as blobs-50000x16x40"
    )
    arguments = parser.parse_args()
    SUITES[arguments.suite](arguments.workloads)
