"""CVC training and inference in PyTorch, in bf16 on a CUDA GPU, or else in f32 on the CPU.

It warms up on every batch, and prints `train_seconds` and `infer_seconds` for all but the first.
`check` is the mean absolute pooled output of the first batch.
"""

import copy
import json
import time
from collections.abc import Callable

import torch
from torch import nn

from baselines import harness, training, unpadded
from baselines.encoder import load_bert, to_inputs
from baselines.workload import Batch, Tokens, read_workload

IS_CUDA = torch.cuda.is_available()


class AsTrainer:
    """What Trainer does with bf16=True: padded batches, SDPA, autocast and fused AdamW."""

    def __init__(self, model: training.CvcModel) -> None:
        self.model = model
        self.optimizer = training.adamw(model, fused=True)

    def train(self, batch: Batch) -> None:
        training.step(self.model, self.optimizer, batch.passes, bf16=IS_CUDA)

    def infer(self, sequences: list[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = to_inputs(sequences, None, self.model.robust.classifier.weight.device)
        with torch.autocast("cuda", torch.bfloat16, enabled=IS_CUDA):
            pooled, logits = self.model.robust(self.model.shared(inputs), inputs.mask)
        return pooled, logits


class Tuned:
    """No padding, a trimmed last layer, and a model wholly in bf16 over f32 master weights."""

    def __init__(self, masters: training.CvcModel) -> None:
        self.masters = list(masters.parameters())
        self.optimizer = training.adamw(masters, fused=True)
        self.model = copy.deepcopy(masters).to(torch.bfloat16 if IS_CUDA else torch.float32)
        self.weights = list(self.model.parameters())
        for master in self.masters:
            master.grad = torch.zeros_like(master)

    def train(self, batch: Batch) -> None:
        for examples in batch.passes:
            (unpadded.loss(self.model, examples) / len(batch.examples)).backward()
        with torch.no_grad():
            gradients = [weight.grad for weight in self.weights]
            torch._foreach_copy_([master.grad for master in self.masters], gradients)
            nn.utils.clip_grad_norm_(self.masters, 1.0)
            self.optimizer.step()
            torch._foreach_copy_(self.weights, self.masters)
        self.model.zero_grad()

    def infer(self, sequences: list[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        return unpadded.branch(self.model.robust, *unpadded.shared(self.model, sequences))


def seconds(batches: list[Batch], run: Callable[[Batch], object]) -> float:
    """Warms up on all the batches, and then times all but the first."""

    def finish(some: list[Batch]) -> float:
        for batch in some:
            run(batch)
        if IS_CUDA:
            torch.cuda.synchronize()
        return time.perf_counter()

    start = finish(batches)
    return finish(batches[1:]) - start


def main() -> None:
    parser = harness.batches_parser(__doc__)
    parser.add_argument("--style", choices=["trainer", "tuned"], required=True)
    flags = parser.parse_args()
    if flags.prepare:
        return

    workload = read_workload(flags.batches)
    model = training.CvcModel(
        load_bert(workload.model, "sdpa", flags.threads),
        workload.shared_layers,
        first_token_only=False,
        shortcut_graph=False,
        pad_to=None,
    ).to("cuda" if IS_CUDA else "cpu")
    baseline = Tuned(model) if flags.style == "tuned" else AsTrainer(model)

    def infer(batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        return baseline.infer([tokens for example in batch.examples for tokens in example.full])

    baseline.model.eval()
    with torch.inference_mode():
        check = infer(workload.batches[0])[0].float().abs().mean().item()
        infer_seconds = seconds(workload.batches, lambda batch: infer(batch)[1].cpu())
    baseline.model.train()
    result = {
        "device": f"{torch.cuda.get_device_name()}, bf16" if IS_CUDA else "the CPU, f32",
        "check": check,
        "infer_seconds": infer_seconds,
        "train_seconds": seconds(workload.batches, baseline.train),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
