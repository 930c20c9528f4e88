"""How the inference baselines divide a batch into forward calls, and what they report.

With `--max-sequences`, each batch is first sorted by length.
"""

import argparse
import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from baselines import harness
from baselines.workload import Batch, Tokens

Forward = Callable[[list[Tokens]], NDArray[np.float32]]


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = harness.batches_parser(description)
    harness.add_tuning_flags(parser)
    parser.add_argument(
        "--max-sequences",
        type=harness.positive,
        help="the most sequences in one forward call (default: a whole pass)",
    )
    parser.add_argument(
        "--unpadded",
        action="store_true",
        help="put only sequences of equal length in a call, so that attention needs no mask",
    )
    return parser


def calls(batch: Batch, max_sequences: int | None, *, unpadded: bool) -> list[list[Tokens]]:
    """The full view's sequences, grouped for forward calls."""
    groups = [[tokens for example in each for tokens in example.full] for each in batch.passes]
    by_length = sorted(itertools.chain.from_iterable(groups), key=len)
    if unpadded:
        groups = [list(group) for _, group in itertools.groupby(by_length, key=len)]
    elif max_sequences:
        groups = [by_length]
    size = max_sequences or len(by_length)
    return [group[start : start + size] for group in groups for start in range(0, len(group), size)]


def run(batches: list[Batch], forward: Forward, flags: argparse.Namespace) -> None:
    """Times `forward`, which returns pooled outputs, and reports their mean absolute value."""

    def infer(batch: Batch) -> NDArray[np.float32]:
        groups = calls(batch, flags.max_sequences, unpadded=flags.unpadded)
        return np.concatenate([forward(sequences) for sequences in groups])

    seconds, pooled = harness.time_batches(batches, infer)
    harness.report(seconds, float(np.abs(np.concatenate(pooled)).mean(dtype=np.float64)))
