"""Prints the SciPy intervals that are written into the tests of cvcqa-metrics.

They belong in crates/metrics/tests/intervals.rs.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

PASSAGES = 120


def totals(stride: int, *, every: int = 1) -> NDArray[np.float64]:
    """Each passage's sum of scores and number of questions; `uneven_set` in the Rust tests."""
    table = np.zeros((2, PASSAGES))
    for passage in range(0, PASSAGES, every):
        scores = [(passage * stride % 7 + question % 4) / 9 for question in range(1 + passage % 5)]
        table[:, passage] = sum(scores), len(scores)
    return table


def print_bootstrap(name: str, signed_sets: list[tuple[float, NDArray[np.float64]]]) -> None:
    """Prints the weighted sum of the sets' means, with its interval over passages."""

    def statistic(drawn: NDArray[np.int64], axis: int = -1) -> NDArray[np.float64]:
        means = [
            weight * sums[drawn].sum(axis) / counts[drawn].sum(axis)
            for weight, (sums, counts) in signed_sets
        ]
        return 100 * np.stack(means).sum(0)

    passages = np.arange(PASSAGES)
    low, high = stats.bootstrap(
        (passages,), statistic, n_resamples=200_000, batch=10_000, method="percentile", rng=0
    ).confidence_interval
    print(f"{name}: {statistic(passages):.6f} [{low:.3f}, {high:.3f}]")


def main() -> None:
    print_bootstrap("mean", [(1, totals(3))])
    print_bootstrap("gain on one set", [(1, totals(3)), (-1, totals(5))])
    third = [(0.5, totals(2, every=3)), (-0.5, totals(0, every=3))]
    print_bootstrap("gain on two sets", [(0.5, totals(3)), (-0.5, totals(5)), *third])
    print("binomial, 280 of 400:", stats.binom.ppf([0.025, 0.975], 400, 0.7) / 4)
    for right, count in [(20, 20), (0, 20), (0, 1)]:
        low, high = stats.binomtest(right, count).proportion_ci(method="wilson")
        print(f"Wilson, {right} of {count}: [{100 * low:.6f}, {100 * high:.6f}]")


if __name__ == "__main__":
    main()
