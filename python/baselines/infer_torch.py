"""Inference on the full view in PyTorch, with SDPA."""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from baselines import harness, inference, onednn, stock
from baselines.encoder import Branch, Inputs, SharedLayers, load_bert, to_inputs
from baselines.workload import Tokens, Workload, read_workload


def load(
    workload: Workload, flags: argparse.Namespace
) -> Callable[[Inputs], tuple[torch.Tensor, torch.Tensor]]:
    """The network, which returns pooled outputs and logits."""
    if stock.is_needed(workload.model):
        scorer = stock.Scorer(stock.load(workload.model, "sdpa", flags.threads))
        scorer.eval()
        return scorer.forward
    bert = load_bert(workload.model, "sdpa", flags.threads)
    shared = SharedLayers(bert, workload.shared_layers).eval()
    branch = Branch(bert, workload.shared_layers, first_token_only=flags.first_token_only).eval()
    del bert
    if flags.onednn:
        for layer in (*shared.layers, *branch.layers):
            onednn.pack_layer(layer)
    return lambda inputs: branch(shared(inputs), inputs.mask)


def main() -> None:
    parser = inference.parser(__doc__)
    parser.add_argument(
        "--onednn", action="store_true", help="use oneDNN's linear layers, with GELU fused in"
    )
    flags = parser.parse_args()
    if flags.prepare:
        return
    if flags.keep_freed_memory:
        harness.keep_freed_memory()

    workload = read_workload(flags.batches)
    network = load(workload, flags)

    def forward(sequences: list[Tokens]) -> NDArray[np.float32]:
        pooled, _ = network(to_inputs(sequences))
        return pooled.numpy()

    with torch.inference_mode():
        inference.run(workload.batches, forward, flags)


if __name__ == "__main__":
    main()
