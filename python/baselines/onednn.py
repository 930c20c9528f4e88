"""Linear layers on oneDNN with prepacked weights, which can beat PyTorch's default of MKL."""

import torch
from torch import nn


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, *, gelu: bool) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach())
        self.bias = linear.bias.detach()
        self.activation, self.algorithm = ("gelu", "none") if gelu else ("none", "")

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            hidden, self.weight, self.bias, self.activation, [], self.algorithm
        )


def pack_layer(layer: nn.Module) -> None:
    """Converts a BERT layer in place, for inference only."""
    layer.intermediate = PackedLinear(layer.intermediate.dense, gelu=True)
    for parent in list(layer.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, PackedLinear(child, gelu=False))
