"""Converts a BERT for OpenVINO, and quantises it with NNCF on the warm-up batch."""

from pathlib import Path

import nncf
import openvino
import torch
from torch import nn

from baselines.encoder import MASKED, Branch, Inputs, SharedLayers, load_bert
from baselines.workload import Workload, pad


class _Pooled(nn.Module):
    def __init__(self, shared: SharedLayers, branch: Branch) -> None:
        super().__init__()
        self.shared, self.branch = shared, branch

    def forward(self, ids: torch.Tensor, types: torch.Tensor, live: torch.Tensor) -> torch.Tensor:
        inputs = Inputs(ids, types, (1.0 - live[:, None, None, :]) * MASKED)
        pooled, _ = self.branch(self.shared(inputs), inputs.mask)
        return pooled


def export(workload: Workload, path: Path, threads: int, *, first_token_only: bool) -> None:
    bert = load_bert(workload.model, "sdpa", threads)
    branch = Branch(bert, workload.shared_layers, first_token_only=first_token_only)
    module = _Pooled(SharedLayers(bert, workload.shared_layers), branch).eval()
    samples = [list(pad(example.full)) for example in workload.batches[0].examples]
    example = tuple(torch.from_numpy(each).clone() for each in samples[0])
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with torch.no_grad():
        program = torch.export.export(module, example, dynamic_shapes=[sizes] * 3)
        model = openvino.convert_model(program)
    quantised = nncf.quantize(
        model,
        nncf.Dataset(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(samples),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    openvino.save_model(quantised, path)
