"""Writes the debiasing losses and the c-adaptor's distances, row by row and without masks."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from reference.output import write_reference

COUNTS = [3, 2, 4]
GOLD = [2, 0, 1]
WIDTH = 3
PENALTY = 0.3


def rows(counts: list[int]) -> list[Tensor]:
    return [torch.randn(count, dtype=torch.float64, requires_grad=True) for count in counts]


def nll(logits: Tensor, gold: int) -> Tensor:
    return -logits.log_softmax(0)[gold]


def with_gradients(losses: Tensor, logits: list[Tensor]) -> dict[str, object]:
    gradients = torch.autograd.grad(losses.sum(), logits)
    return {"losses": losses.tolist(), "gradients": torch.cat(gradients).tolist()}


def against_a_bias() -> dict[str, object]:
    logits = rows(COUNTS)
    bias, teacher = ([row.detach().softmax(0) for row in rows(COUNTS)] for _ in range(2))
    features = torch.randn(len(COUNTS), WIDTH, dtype=torch.float64)
    gate = torch.randn(WIDTH + 1, dtype=torch.float64)
    doubt = torch.stack([1 - row[gold] for row, gold in zip(bias, GOLD, strict=True)])

    def mixin(row: int, penalty: float) -> Tensor:
        scaled = functional.softplus(features[row] @ gate[:-1] + gate[-1]) * bias[row].log()
        entropy = torch.special.entr(scaled.softmax(0)).sum()
        return nll(logits[row].log_softmax(0) + scaled, GOLD[row]) + penalty * torch.Tensor(entropy)

    def regularised(row: int) -> Tensor:
        targets = teacher[row] ** doubt[row]
        return -(targets / targets.sum() * logits[row].log_softmax(0)).sum()

    losses: dict[str, Callable[[int], Tensor]] = {
        "reweight": lambda row: nll(logits[row], GOLD[row]) * doubt[row] / doubt.mean(),
        "bias-product": lambda row: nll((logits[row].softmax(0) * bias[row]).log(), GOLD[row]),
        "learned-mixin": lambda row: mixin(row, 0),
        "learned-mixin-h": lambda row: mixin(row, PENALTY),
        "confidence-regularization": regularised,
    }
    pairs = [(row.detach().softmax(0), other) for row, other in zip(logits, bias, strict=True)]
    return {
        "logits": torch.cat(logits).tolist(),
        "bias": torch.cat(bias).tolist(),
        "teacher": torch.cat(teacher).tolist(),
        "features": features.flatten().tolist(),
        "gate": gate.tolist(),
        "js": [
            float(sum((each * (2 * each / (p + q)).log()).sum() for each in (p, q)) / 2)
            for p, q in pairs
        ],
        "euclidean": [float(torch.dist(p, q) ** 2 / 2) for p, q in pairs],
        **{
            name: with_gradients(torch.stack([loss(row) for row in range(len(COUNTS))]), logits)
            for name, loss in losses.items()
        },
    }


def infomax() -> dict[str, object]:
    """The tokens of an answer's context share a state, so it is all one which of them is drawn."""
    lengths, answers = [16, 7, 13], [(7, 8), (1, 1), (0, 2)]
    logits = rows([length + 1 for length in lengths for _ in range(2)])
    states, contexts, outsides = [], [], []
    for length, (start, end) in zip(lengths, answers, strict=True):
        tokens = torch.randn(length, WIDTH, dtype=torch.float64)
        window = slice(max(start - 5, 0), end + 5)
        tokens[window] = torch.randn(WIDTH, dtype=torch.float64)
        states.append(tokens)
        contexts.append(tokens[window])
        outsides.append(torch.cat([tokens[:start], tokens[end + 1 :]]))
    weights = torch.randn(2, WIDTH, WIDTH, dtype=torch.float64)

    def constraint(weight: Tensor, anchors: list[Tensor], others: list[Tensor], own: int) -> Tensor:
        def loss(anchor: int, other: int, label: float) -> Tensor:
            scores = others[other] @ (anchors[anchor] @ weight)
            labels = torch.full_like(scores, label)
            return functional.binary_cross_entropy_with_logits(scores, labels)

        return loss(own, own, 1) + (loss(own - 1, own, 0) + loss(own, own - 1, 0)) / 2

    summaries = [context.mean(0).sigmoid() for context in contexts]
    drawn = [context[0] for context in contexts]
    losses = []
    for own, (start, end) in enumerate(answers):
        information = 0.5 * constraint(weights[0], summaries, outsides, own)
        information += constraint(weights[1], drawn, contexts, own)
        spans = nll(logits[2 * own], start + 1) + nll(logits[2 * own + 1], end + 1)
        losses.append((spans + 0.25 * information) / 3)
    return {
        "lengths": lengths,
        "answers": answers,
        "logits": torch.cat(logits).tolist(),
        "states": torch.cat(states).flatten().tolist(),
        "global": weights[0].flatten().tolist(),
        "local": weights[1].flatten().tolist(),
        "losses": torch.stack(losses).tolist(),
    }


def main() -> None:
    torch.manual_seed(0)
    write_reference("crates/cvc/tests/debiasing.json", {**against_a_bias(), "infomax": infomax()})


if __name__ == "__main__":
    main()
