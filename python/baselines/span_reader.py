"""Extractive question answering in PyTorch, with the windows and decoding of `cvcqa predict`."""

from dataclasses import dataclass

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

MAX_LENGTH = 384
MAX_ANSWER_TOKENS = 30
PASS_TOKENS = 1536


@dataclass
class Answer:
    answer: str
    score: float
    start: int
    end: int


@dataclass
class Window:
    question: int
    inputs: dict[str, list[int]]
    # The position of the passage's first token, and the characters of each of its tokens.
    first: int
    offsets: list[tuple[int, int]]


class SpanReader:
    def __init__(self, name: str, precision: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        model = AutoModelForQuestionAnswering.from_pretrained(
            name, attn_implementation="sdpa", dtype=dtype
        ).eval()
        if precision == "int8":
            layers = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            torch.ao.quantization.quantize_dynamic(model.base_model, layers, inplace=True)
        self.model = model
        self.max_length = min(MAX_LENGTH, model.config.max_position_embeddings)

    def answer(self, questions: list[str], contexts: list[str]) -> list[Answer]:
        # Sorting by length leaves little padding, and small passes stay in the processor's cache.
        windows = self._windows(questions, contexts)
        windows.sort(key=lambda window: -len(window.inputs["input_ids"]))
        read: list[list[tuple[Window, torch.Tensor]]] = [[] for _ in questions]
        with torch.inference_mode():
            while windows:
                count = PASS_TOKENS // len(windows[0].inputs["input_ids"])
                some, windows = windows[:count], windows[count:]
                output = self.model(**self._padded(some))
                logits = torch.stack([output.start_logits, output.end_logits], dim=1).float()
                for window, own in zip(some, logits, strict=True):
                    read[window.question].append((window, own))
            return [_decode(own, context) for own, context in zip(read, contexts, strict=True)]

    def _windows(self, questions: list[str], contexts: list[str]) -> list[Window]:
        """Cuts the windows here, since tokenizers 0.23 loses text from its overflowing ones."""
        encoded = self.tokenizer(questions, contexts, return_offsets_mapping=True, verbose=False)
        names = [name for name in self.tokenizer.model_input_names if name in encoded]
        overlap = self.max_length // 3
        windows = []
        for index in range(len(questions)):
            parts = encoded.sequence_ids(index)
            first = parts.index(1)
            last = first + parts.count(1)
            room = self.max_length - (len(parts) - (last - first))
            for start in range(first, max(last - overlap, first + 1), room - overlap):
                end = min(start + room, last)
                rows = {name: encoded[name][index] for name in names}
                inputs = {
                    name: row[:first] + row[start:end] + row[last:] for name, row in rows.items()
                }
                offsets = encoded["offset_mapping"][index][start:end]
                windows.append(Window(index, inputs, first, offsets))
        return windows

    def _padded(self, windows: list[Window]) -> dict[str, torch.Tensor]:
        tensors = {}
        for name, longest in windows[0].inputs.items():
            padding = self.tokenizer.pad_token_id if name == "input_ids" else 0
            rows = [window.inputs[name] for window in windows]
            tensors[name] = torch.tensor(
                [row + [padding] * (len(longest) - len(row)) for row in rows]
            )
        return tensors


def _decode(windows: list[tuple[Window, torch.Tensor]], context: str) -> Answer:
    """Finds the best span. Each window comes with its start and end logits, as `[2, tokens]`."""
    null = min((logits[:, :1] for _, logits in windows), key=lambda pair: float(pair.sum()))
    all_logits = [null]
    best = (-torch.inf, 0, 0)
    for window, logits in windows:
        own = logits[:, window.first : window.first + len(window.offsets)]
        all_logits.append(own)
        ends = torch.nn.functional.pad(own[1], (0, MAX_ANSWER_TOKENS - 1), value=-torch.inf)
        scores = own[0, :, None] + ends.unfold(0, MAX_ANSWER_TOKENS, 1)
        start, extra = divmod(int(scores.argmax()), MAX_ANSWER_TOKENS)
        score = float(scores[start, extra])
        best = max(best, (score, window.offsets[start][0], window.offsets[start + extra][1]))
    score, start, end = best
    probability = (score - torch.cat(all_logits, dim=1).logsumexp(dim=1).sum()).exp()
    return Answer(context[start:end], float(probability), start, end)
