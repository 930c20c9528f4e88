"""Encoders other than BERT, as transformers' own whole models: DeBERTa-v3 and ModernBERT."""

import copy
import re

import torch
from torch import nn
from transformers import AutoConfig, AutoModel, PreTrainedModel

from baselines.encoder import Inputs


def is_needed(name: str) -> bool:
    """Whether `baselines.encoder` cannot take this model apart."""
    return AutoConfig.from_pretrained(name).model_type not in {"bert", "distilbert"}


def load(name: str, attention: str, threads: int) -> PreTrainedModel:
    """Also fixes PyTorch's thread count and seed."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    # transformers has no SDPA for DeBERTa.
    if AutoConfig.from_pretrained(name).model_type == "deberta-v2":
        attention = "eager"
    return AutoModel.from_pretrained(name, attn_implementation=attention, dtype=torch.float32)


def shortcut_of(model: PreTrainedModel, shared_layers: int) -> PreTrainedModel:
    """A copy that reads the embeddings and the shared layers of `model`, and has no graph there."""
    shortcut = copy.deepcopy(model)
    for (name, own), shared in zip(shortcut.named_parameters(), model.parameters(), strict=True):
        layer = re.search(r"layers?\.(\d+)\.", name)
        if int(layer[1]) < shared_layers if layer else not name.startswith("final_norm"):
            own.requires_grad_(requires_grad=False)
            own.data = shared.data
    return shortcut


class Scorer(nn.Module):
    """The whole encoder, and a classifier on the tanh of its first token's state."""

    def __init__(self, encoder: PreTrainedModel) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = nn.Linear(encoder.config.hidden_size, 1)

    def forward(self, inputs: Inputs) -> tuple[torch.Tensor, torch.Tensor]:
        """Each sequence's pooled output and logit."""
        live = None if inputs.mask is None else (inputs.mask[:, 0, 0] == 0).long()
        pooled = self.encoder(inputs.ids, attention_mask=live).last_hidden_state[:, 0].tanh()
        return pooled, self.classifier(pooled).squeeze(-1)
