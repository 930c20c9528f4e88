"""CVC training in PyTorch, tuned.

With `--compile`, `--cuda` or `--bf16` it first makes one untimed run over all batches. `--compile`
needs a C++ compiler.
"""

import argparse

import torch
from torch import nn

from baselines import harness, stock, training
from baselines.encoder import load_bert
from baselines.workload import Batch, Workload, read_workload


def load(workload: Workload, flags: argparse.Namespace) -> nn.Module:
    if stock.is_needed(workload.model):
        encoder = stock.load(workload.model, flags.attention, flags.threads)
        return training.StockCvcModel(encoder, workload.shared_layers)
    model = training.CvcModel(
        load_bert(workload.model, flags.attention, flags.threads),
        workload.shared_layers,
        first_token_only=flags.first_token_only,
        shortcut_graph=False,
        pad_to=None,
    )
    if flags.compile:
        for layer in model.shared.layers:
            layer.compile(dynamic=True)
    return model


def main() -> None:
    parser = harness.batches_parser(__doc__)
    harness.add_tuning_flags(parser)
    parser.add_argument(
        "--attention",
        choices=["sdpa", "eager"],
        default="sdpa",
        help="SDPA has no fused CPU kernel with dropout, so eager may win (default: sdpa)",
    )
    parser.add_argument(
        "--max-examples", type=harness.positive, help="divide the passes further, to fit the cache"
    )
    parser.add_argument("--compile", action="store_true", help="torch.compile the shared layers")
    parser.add_argument("--cuda", action="store_true", help="run on a GPU, with TF32 as burn does")
    parser.add_argument("--bf16", action="store_true", help="autocast to bfloat16")
    flags = parser.parse_args()
    if flags.prepare:
        return
    if flags.keep_freed_memory:
        harness.keep_freed_memory()

    workload = read_workload(flags.batches)
    model = load(workload, flags)
    if flags.cuda:
        torch.set_float32_matmul_precision("high")
        model.cuda()
    optimizer = training.adamw(model, fused=True)

    def train(batch: Batch) -> float:
        divided = (training.pieces(examples, flags.max_examples) for examples in batch.passes)
        passes = [piece for pieces in divided for piece in pieces]
        return training.step(model, optimizer, passes, bf16=flags.bf16)

    if flags.compile or flags.cuda or flags.bf16:
        # Any batch may bring a compilation or a tuning, which a long run would amortise.
        for batch in workload.batches:
            train(batch)

    seconds, losses = harness.time_batches(workload.batches, train)
    harness.report(seconds, losses[-1])


if __name__ == "__main__":
    main()
