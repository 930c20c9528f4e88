"""The CVC model on sequences that lie end to end, with flash attention on CUDA."""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from baselines.encoder import Branch
from baselines.training import CvcModel, cvc_loss, log_probabilities
from baselines.workload import Example, Tokens


class Rows(NamedTuple):
    """Which rows each sequence takes."""

    lengths: list[int]
    # The first row of each sequence, then the number of rows.
    bounds: torch.Tensor


def loss(model: CvcModel, examples: list[Example]) -> torch.Tensor:
    """Equals `model(examples)`, but for the dropout masks."""
    muted = [tokens for example in examples for tokens in example.question_muted]
    with torch.no_grad():
        hidden, rows = shared(model, muted)
    _, shortcut = branch(model.shortcut, hidden, rows)
    full = [tokens for example in examples for tokens in example.full]
    _, robust = branch(model.robust, *shared(model, full))
    answers = _upload([example.answer for example in examples], robust.device).long()
    log_r, log_s = (log_probabilities(each.float(), examples) for each in (robust, shortcut))
    return cvc_loss(log_r, log_s, answers)


def shared(model: CvcModel, sequences: list[Tokens]) -> tuple[torch.Tensor, Rows]:
    """The shared layers' output, [tokens, width]."""
    device = model.robust.classifier.weight.device
    columns = [
        np.concatenate([tokens.ids for tokens in sequences]),
        np.concatenate([tokens.types for tokens in sequences]),
        np.concatenate([np.arange(len(tokens)) for tokens in sequences]),
    ]
    ids, types, positions = _upload(np.stack(columns), device)[:, None]
    rows = _rows([len(tokens) for tokens in sequences], device)
    hidden = model.shared.embeddings(input_ids=ids, token_type_ids=types, position_ids=positions)[0]
    for layer in model.shared.layers:
        hidden = _layer(layer, hidden, rows, hidden, rows)
    return hidden, rows


def branch(top: Branch, hidden: torch.Tensor, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
    """Each sequence's pooled output and logit. The last layer computes only first tokens."""
    *lower, last = top.layers
    for layer in lower:
        hidden = _layer(layer, hidden, rows, hidden, rows)
    singles = _rows([1] * len(rows.lengths), hidden.device)
    first = _layer(last, hidden.index_select(0, rows.bounds[:-1]), singles, hidden, rows)
    pooled = top.pooler(first[:, None])
    return pooled, top.classifier(top.dropout(pooled)).squeeze(-1)


def _layer(
    layer: nn.Module, wanted: torch.Tensor, queries: Rows, hidden: torch.Tensor, keys: Rows
) -> torch.Tensor:
    attention = layer.attention.self
    query, key, value = (
        projected.unflatten(-1, (attention.num_attention_heads, -1))
        for projected in (attention.query(wanted), attention.key(hidden), attention.value(hidden))
    )
    dropout = attention.dropout.p if layer.training else 0.0
    if query.is_cuda:
        # The public varlen_attn calls this too, but offers no dropout.
        longest = max(queries.lengths), max(keys.lengths)
        context = torch.ops.aten._flash_attention_forward(
            query, key, value, queries.bounds, keys.bounds, *longest, dropout, False, False
        )[0]
    else:
        sides = (query, queries), (key, keys), (value, keys)
        parts = (side.transpose(0, 1).split(rows.lengths, 1) for side, rows in sides)
        mixed = [
            functional.scaled_dot_product_attention(*own, dropout_p=dropout)
            for own in zip(*parts, strict=True)
        ]
        context = torch.cat(mixed, 1).transpose(0, 1)
    return layer.feed_forward_chunk(layer.attention.output(context.flatten(1), wanted))


def _rows(lengths: list[int], device: torch.device) -> Rows:
    return Rows(lengths, _upload([0, *itertools.accumulate(lengths)], device))


def _upload(values: object, device: torch.device) -> torch.Tensor:
    """As 32-bit integers, and without waiting for the GPU."""
    return torch.as_tensor(values, dtype=torch.int32).to(device, non_blocking=True)
