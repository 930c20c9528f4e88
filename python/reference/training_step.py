"""Writes the loss and gradients of a CVC training step on the tiny BERT, without dropout.

It runs in float64, one unpadded sequence at a time, so that it shares neither rounding nor batching
with the code that it checks.

It also writes the losses of four AdamW steps. The gradients of key biases and classifier biases
are zero apart from rounding, so compare gradients with an absolute tolerance.
"""

import copy
import random
import re
from dataclasses import asdict, dataclass

import torch
from torch import nn
from transformers import AutoTokenizer, BertModel, PreTrainedTokenizerBase

from reference.output import write_reference

MODEL = "google/bert_uncased_L-2_H-128_A-2"
STEPS = 4
SAMPLED_ENTRIES = 16


@dataclass(frozen=True)
class Example:
    passage: str
    question: str
    options: list[str]
    answer: int


EXAMPLES = [
    Example(
        "Mira planted beans behind the shed. Her brother watered them every evening.",
        "Who watered the beans?",
        ["Mira", "Her brother", "The neighbour's gardener"],
        1,
    ),
    Example(
        "The ferry was late because of thick fog, so Tomas waited in the harbour café, drank two "
        "cups of tea and finished his crossword.",
        "The ferry was delayed by ___ that morning.",
        ["a broken engine", "high waves", "a strike at the port", "fog"],
        3,
    ),
    Example("The shop shuts at noon.", "Is it open at night?", ["No", "Yes, always"], 0),
]


class Shared(nn.Module):
    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.embeddings = bert.embeddings
        self.layers = bert.encoder.layer[:1]

    def forward(self, tokens: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.layers[0](self.embeddings(tokens["input_ids"], tokens["token_type_ids"]))


class Branch(nn.Module):
    def __init__(self, bert: BertModel, number: int) -> None:
        super().__init__()
        width = bert.config.hidden_size
        self.layers = copy.deepcopy(bert.encoder.layer[1:])
        self.pooler = copy.deepcopy(bert.pooler)
        self.classifier = nn.Linear(width, 1, dtype=torch.float64)
        with torch.no_grad():
            positions = torch.arange(width, dtype=torch.float64)
            self.classifier.weight.copy_(0.3 * torch.sin(positions + 1 + number))
            self.classifier.bias.fill_(0.1)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.pooler(self.layers[0](hidden))).squeeze()


class Model(nn.Module):
    def __init__(self, bert: BertModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.shared = Shared(bert)
        self.robust = Branch(bert, 0)
        self.shortcuts = nn.ModuleList([Branch(bert, 1)])

    def forward(self, example: Example) -> torch.Tensor:
        """The example's loss."""
        robust, shortcut = [], []
        for option in example.options:
            full = self.encode(example.passage, with_option(example.question, option))
            robust.append(self.robust(full))
            shortcut.append(self.shortcuts[0](self.encode(example.passage, option).detach()))
        log_r = torch.stack(robust).log_softmax(0)
        log_s = torch.stack(shortcut).log_softmax(0)
        fused = (log_r + log_s.detach()).log_softmax(0)
        return -fused[example.answer] - log_s[example.answer]

    def encode(self, first: str, second: str) -> torch.Tensor:
        tokens = self.tokenizer(first, second, return_token_type_ids=True, return_tensors="pt")
        return self.shared(tokens)


def with_option(question: str, option: str) -> str:
    filled, blanks = re.subn("_+", lambda _: option, question)
    return filled if blanks else f"{question} {option}"


def backpropagate(model: Model) -> float:
    model.zero_grad()
    loss = torch.stack([model(example) for example in EXAMPLES]).mean()
    loss.backward()
    return float(loss.item())


def summarise(name: str, gradient: torch.Tensor) -> dict[str, object]:
    flat = gradient.flatten()
    count = min(SAMPLED_ENTRIES, len(flat))
    largest = flat.abs().topk(count).indices.tolist()
    indices = largest + random.Random(name).sample(range(len(flat)), count)
    return {
        "norm": flat.norm().item(),
        "indices": indices,
        "values": [float(f"{value:.8g}") for value in flat[indices].tolist()],
    }


def losses_over_steps(model: Model) -> list[float]:
    parameters = list(model.parameters())
    groups = [
        {"params": [each for each in parameters if each.dim() == 2], "weight_decay": 0.01},
        {"params": [each for each in parameters if each.dim() != 2], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.999), eps=1e-8)
    losses = []
    for _ in range(STEPS):
        losses.append(backpropagate(model))
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
    return losses


def main() -> None:
    bert = BertModel.from_pretrained(MODEL, attn_implementation="eager")
    model = Model(bert, AutoTokenizer.from_pretrained(MODEL)).double().eval()
    loss = backpropagate(model)
    norm = nn.utils.get_total_norm([parameter.grad for parameter in model.parameters()])
    gradients = {name: summarise(name, each.grad) for name, each in model.named_parameters()}
    write_reference(
        "crates/engine/tests/reference/training_step.json",
        {
            "examples": [asdict(example) for example in EXAMPLES],
            "loss": loss,
            "gradient_norm": norm.item(),
            "gradients": gradients,
            "losses_over_steps": losses_over_steps(model),
        },
    )


if __name__ == "__main__":
    main()
