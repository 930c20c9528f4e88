"""Writes the scores of ComQA's baselines, built from PyTorch's own layers, for one sequence.

Every weight is a fixed function of its name and place, which the Rust test works out again.
"""

import torch
from torch import Tensor
from torch.nn import functional

from reference.output import write_reference

VOCABULARY, INPUTS, WIDTH = 12, 6, 8
# [CLS] question [SEP], then two nodes with their markers, and [SEP].
TOKENS = [2, 5, 6, 7, 3, 8, 9, 10, 5, 3, 11, 6, 9, 3, 3]
SECOND, MARKERS = 5, [9, 13]


def weight(name: str, *shape: int) -> Tensor:
    places = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
    return (0.4 * torch.sin(places * places + sum(name.encode()))).reshape(shape)


def dense(name: str, x: Tensor, outputs: int) -> Tensor:
    return x @ weight(f"{name}.weight", outputs, x.shape[1]).T + weight(f"{name}.bias", outputs)


def norm(name: str, x: Tensor) -> Tensor:
    scale, shift = (weight(f"{name}.{part}", x.shape[1]) for part in ("weight", "bias"))
    return functional.layer_norm(x, x.shape[1:], scale, shift)


def lstm(name: str, x: Tensor, layers: int) -> Tensor:
    module = torch.nn.LSTM(x.shape[1], WIDTH // 2, layers, bidirectional=True).double()
    ours = {"weight_ih": "input.weight", "bias_ih": "input.bias", "weight_hh": "state.weight"}
    for theirs, values in module.named_parameters():
        way = "backwards" if theirs.endswith("reverse") else "forwards"
        kind, layer = theirs.removesuffix("_reverse").split("_l")
        fixed = weight(f"{name}.{layer}.{way}.{ours.get(kind)}", *values.shape)
        values.data = fixed * (kind in ours)
    states: Tensor = module(x)[0]
    return states


def highway(x: Tensor) -> Tensor:
    x = dense("highway.projection", x, WIDTH)
    for layer in range(2):
        gate = dense(f"highway.{layer}.gate", x, WIDTH).sigmoid()
        x = gate * dense(f"highway.{layer}.change", x, WIDTH).relu() + (1 - gate) * x
    return x


def flow(c: Tensor, q: Tensor, is_bidaf: bool) -> Tensor:
    w = weight("attention.similarity.weight", 3 * WIDTH)
    s = torch.stack([torch.stack([w @ torch.cat([i, j, i * j]) for j in q]) for i in c])
    a = s.softmax(1) @ q
    b = s.amax(1).softmax(0) @ c if is_bidaf else s.softmax(1) @ s.softmax(0).T @ c
    return torch.cat([c, a, c * a, c * b], 1)


def block(name: str, x: Tensor, convolutions: int, span: int) -> Tensor:
    angles = torch.arange(len(x))[:, None] / 1e4 ** (torch.arange(0, WIDTH, 2) / WIDTH)
    x = x + torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
    for index in range(convolutions):
        own = f"{name}.convolution.{index}"
        taps = weight(f"{own}.depthwise.weight", WIDTH, 1, span)
        mixed = functional.conv1d(norm(f"{own}.LayerNorm", x).T, taps, padding="same", groups=WIDTH)
        x = x + dense(f"{own}.pointwise", mixed.T, WIDTH).relu()
    y = norm(f"{name}.attention.LayerNorm", x)
    q, k, v = (
        dense(f"{name}.attention.{part}", y, WIDTH).reshape(len(x), 4, -1).transpose(0, 1)
        for part in ("query", "key", "value")
    )
    y = functional.scaled_dot_product_attention(q, k, v).transpose(0, 1).flatten(1)
    x = x + dense(f"{name}.attention.output", y, WIDTH)
    y = dense(f"{name}.feed_forward.0", norm(f"{name}.feed_forward.LayerNorm", x), WIDTH)
    return x + dense(f"{name}.feed_forward.1", y.relu(), WIDTH)


def bidaf(words: Tensor) -> Tensor:
    q, c = (lstm("context", part, 1) for part in highway(words).tensor_split([SECOND]))
    g = flow(c, q, is_bidaf=True)
    return torch.cat([g, lstm("modelling", g, 2)], 1)


def qanet(words: Tensor) -> Tensor:
    q, c = (block("embedding", part, 4, 7) for part in highway(words).tensor_split([SECOND]))
    x, rounds = dense("projection", flow(c, q, is_bidaf=False), WIDTH), []
    for _ in range(3):
        for index in range(7):
            x = block(f"modelling.{index}", x, 2, 5)
        rounds.append(norm("LayerNorm", x))
    return torch.cat(rounds, 1)


def main() -> None:
    table = weight("embeddings.word_embeddings.weight", VOCABULARY, INPUTS)
    words = norm("embeddings.LayerNorm", table[TOKENS])
    states = {
        "bilstm": lstm("lstm", words, 2)[SECOND:],
        "bidaf": bidaf(words),
        "qanet": qanet(words),
    }
    markers = [marker - SECOND for marker in MARKERS]
    scores = {
        name: dense("classifier", each[markers], 1).flatten().tolist()
        for name, each in states.items()
    }
    write_reference("crates/models/tests/reference/baselines.json", scores)


if __name__ == "__main__":
    main()
