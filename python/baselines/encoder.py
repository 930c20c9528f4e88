"""BERT in two parts, the shared layers and a branch, made of transformers' modules."""

import copy
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional
from transformers import AutoConfig, BertConfig, BertModel, DistilBertModel

from baselines.workload import Tokens, pad

# Finite in bfloat16 too.
MASKED = -1e30
# The parts of DistilBERT's weights' names that BERT calls otherwise.
BERT_NAMES = {
    "transformer.": "encoder.",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


class Inputs(NamedTuple):
    ids: torch.Tensor
    types: torch.Tensor
    # Added to the attention scores; None where nothing is padded.
    mask: torch.Tensor | None


def to_inputs(
    sequences: list[Tokens], length: int | None = None, device: torch.device | None = None
) -> Inputs:
    padded = pad(sequences, length)
    ids, types, live = torch.from_numpy(padded).to(device)
    if padded[2].all():
        return Inputs(ids, types, None)
    return Inputs(ids, types, (1.0 - live[:, None, None, :]) * MASKED)


def load_bert(name: str, attention: str, threads: int) -> BertModel:
    """Also fixes PyTorch's thread count and seed."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    if AutoConfig.from_pretrained(name).model_type == "distilbert":
        return _as_bert(DistilBertModel.from_pretrained(name, dtype=torch.float32), attention)
    return BertModel.from_pretrained(name, attn_implementation=attention, dtype=torch.float32)


def _as_bert(model: DistilBertModel, attention: str) -> BertModel:
    """The same layers, with token types that add nothing and a pooler that is only its tanh."""
    own = model.config
    config = BertConfig(
        vocab_size=own.vocab_size,
        hidden_size=own.dim,
        num_hidden_layers=own.n_layers,
        num_attention_heads=own.n_heads,
        intermediate_size=own.hidden_dim,
        max_position_embeddings=own.max_position_embeddings,
        attn_implementation=attention,
    )
    weights = {
        "embeddings.token_type_embeddings.weight": torch.zeros(2, own.dim),
        "pooler.dense.weight": torch.eye(own.dim),
        "pooler.dense.bias": torch.zeros(own.dim),
    }
    for name, weight in model.state_dict().items():
        for theirs, berts in BERT_NAMES.items():
            name = name.replace(theirs, berts)
        weights[name] = weight
    bert = BertModel(config)
    bert.load_state_dict(weights)
    return bert


class SharedLayers(nn.Module):
    def __init__(self, bert: BertModel, count: int) -> None:
        super().__init__()
        self.embeddings = bert.embeddings
        self.layers = bert.encoder.layer[:count]

    def forward(self, inputs: Inputs) -> torch.Tensor:
        hidden = self.embeddings(inputs.ids, inputs.types)
        for layer in self.layers:
            hidden = layer(hidden, inputs.mask)
        return hidden


class Branch(nn.Module):
    """A copy of the layers above the shared ones and of the pooler, with a classifier."""

    def __init__(self, bert: BertModel, shared_layers: int, *, first_token_only: bool) -> None:
        super().__init__()
        self.layers = copy.deepcopy(bert.encoder.layer[shared_layers:])
        self.pooler = copy.deepcopy(bert.pooler)
        self.dropout = nn.Dropout(bert.config.hidden_dropout_prob)
        self.classifier = nn.Linear(bert.config.hidden_size, 1)
        self.first_token_only = first_token_only

    def forward(
        self, hidden: torch.Tensor, mask: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each sequence's pooled output and logit."""
        *lower, last = self.layers
        for layer in lower:
            hidden = layer(hidden, mask)
        hidden = _first_token(last, hidden, mask) if self.first_token_only else last(hidden, mask)
        pooled = self.pooler(hidden)
        return pooled, self.classifier(self.dropout(pooled)).squeeze(-1)


def _first_token(layer: nn.Module, hidden: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    """Equals `layer(hidden, mask)[:, :1]`."""
    attention = layer.attention.self
    first = hidden[:, :1]
    query, key, value = (
        projected.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)
        for projected in (attention.query(first), attention.key(hidden), attention.value(hidden))
    )
    dropout = attention.dropout.p if layer.training else 0.0
    context = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    attended = layer.attention.output(context.transpose(1, 2).flatten(2), first)
    return layer.feed_forward_chunk(attended)
