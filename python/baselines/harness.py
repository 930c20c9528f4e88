"""The flags, timing and report that the baselines share."""

import argparse
import ctypes
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from baselines.workload import Batch

Result = TypeVar("Result")

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


def positive(text: str) -> int:
    number = int(text)
    if number < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return number


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--threads", type=positive, required=True)
    parser.add_argument("--cache", type=Path, help="the folder for what --prepare makes")
    parser.add_argument(
        "--prepare",
        action="store_true",
        help="make what the timed run needs, if anything, and exit",
    )
    return parser


def batches_parser(description: str | None) -> argparse.ArgumentParser:
    parser = common_parser(description)
    parser.add_argument("--batches", type=Path, required=True, help="the JSON file of batches")
    return parser


def add_tuning_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--first-token-only",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="in the last layer, compute only the token that the pooler reads (default: on)",
    )
    parser.add_argument(
        "--keep-freed-memory",
        action="store_true",
        help="stop glibc returning memory to the system: fewer page faults, a higher peak",
    )


def keep_freed_memory() -> None:
    libc = ctypes.CDLL(None)
    if not (libc.mallopt(M_MMAP_MAX, 0) and libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)):
        sys.exit("--keep-freed-memory needs glibc's allocator")


def time_batches(
    batches: list[Batch], run: Callable[[Batch], Result]
) -> tuple[float, list[Result]]:
    """Warms up on the first batch; returns the seconds and the results of the rest."""
    if len(batches) < 2:
        sys.exit("the file needs at least two batches, since the first is the warm-up")
    run(batches[0])
    start = time.perf_counter()
    results = [run(batch) for batch in batches[1:]]
    return time.perf_counter() - start, results


def report(seconds: float, check: float) -> None:
    print(json.dumps({"seconds": seconds, "peak_mib": _peak_mib(), "check": check}))


def _peak_mib() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024
