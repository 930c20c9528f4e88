"""The CVC model and optimiser step behind both training baselines."""

import contextlib

import torch
from torch import nn
from torch.nn import functional
from transformers import BertModel, PreTrainedModel

from baselines import stock
from baselines.encoder import Branch, SharedLayers, to_inputs
from baselines.workload import Example

LEARNING_RATE = 3e-5
ABSENT_OPTION_LOGIT = -1e4


class CvcModel(nn.Module):
    def __init__(
        self,
        bert: BertModel,
        shared_layers: int,
        *,
        first_token_only: bool,
        shortcut_graph: bool,
        pad_to: int | None,
    ) -> None:
        super().__init__()
        self.shared = SharedLayers(bert, shared_layers)
        self.robust = Branch(bert, shared_layers, first_token_only=first_token_only)
        self.shortcut = Branch(bert, shared_layers, first_token_only=first_token_only)
        self.shortcut_graph = shortcut_graph
        self.pad_to = pad_to
        self.train()

    def forward(self, examples: list[Example]) -> torch.Tensor:
        """The fused loss plus the shortcut's, summed over the examples."""
        device = self.robust.classifier.weight.device
        answers = torch.tensor([example.answer for example in examples], device=device)

        # The shortcut goes first, so that its temporaries never sit on top of the robust graph.
        muted = [tokens for example in examples for tokens in example.question_muted]
        inputs = to_inputs(muted, self.pad_to, device)
        with torch.set_grad_enabled(self.shortcut_graph):
            hidden = self.shared(inputs).detach()
        _, logits = self.shortcut(hidden, inputs.mask)
        log_s = log_probabilities(logits, examples)

        full = [tokens for example in examples for tokens in example.full]
        inputs = to_inputs(full, self.pad_to, device)
        _, logits = self.robust(self.shared(inputs), inputs.mask)
        log_r = log_probabilities(logits, examples)

        return cvc_loss(log_r, log_s, answers)


class StockCvcModel(nn.Module):
    """The same, for an encoder that runs whole."""

    def __init__(self, encoder: PreTrainedModel, shared_layers: int) -> None:
        super().__init__()
        self.robust = stock.Scorer(encoder)
        self.shortcut = stock.Scorer(stock.shortcut_of(encoder, shared_layers))
        self.train()

    def forward(self, examples: list[Example]) -> torch.Tensor:
        """The fused loss plus the shortcut's, summed over the examples."""
        muted = [tokens for example in examples for tokens in example.question_muted]
        log_s = log_probabilities(self.shortcut(to_inputs(muted))[1], examples)
        full = [tokens for example in examples for tokens in example.full]
        log_r = log_probabilities(self.robust(to_inputs(full))[1], examples)
        return cvc_loss(log_r, log_s, torch.tensor([example.answer for example in examples]))


def cvc_loss(log_r: torch.Tensor, log_s: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """Takes the log-probabilities of the robust branch and of the shortcut branch."""
    fused_loss = functional.cross_entropy(log_r + log_s.detach(), answers, reduction="sum")
    return fused_loss + functional.nll_loss(log_s, answers, reduction="sum")


def adamw(model: nn.Module, *, fused: bool) -> torch.optim.AdamW:
    parameters = [each for each in model.parameters() if each.requires_grad]
    groups = [
        {"params": [each for each in parameters if each.dim() == 2], "weight_decay": 0.01},
        {"params": [each for each in parameters if each.dim() != 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=LEARNING_RATE, fused=fused)


def pieces(examples: list[Example], most: int | None) -> list[list[Example]]:
    size = most or len(examples)
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def step(
    model: nn.Module,
    optimizer: torch.optim.AdamW,
    passes: list[list[Example]],
    *,
    bf16: bool = False,
) -> float:
    """Takes one optimiser step, and returns the mean loss over the examples of all passes."""
    count = sum(map(len, passes))
    total, device = 0.0, next(model.parameters()).device.type
    for examples in passes:
        with torch.autocast(device, torch.bfloat16) if bf16 else contextlib.nullcontext():
            loss = model(examples) / count
        loss.backward()
        total += loss.item()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    return total


def log_probabilities(logits: torch.Tensor, examples: list[Example]) -> torch.Tensor:
    rows = logits.split([len(example.full) for example in examples])
    padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=ABSENT_OPTION_LOGIT)
    return padded.log_softmax(-1)
