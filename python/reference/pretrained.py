"""Writes transformers' outputs for a real DeBERTa-v3 and a real ModernBERT.

It reads CVCQA_DATA_DIR/mnli/dev_matched.jsonl, and writes none of its text.
"""

import json
import os
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from reference.output import write_reference

DEBERTA = "cross-encoder/nli-deberta-v3-xsmall"
MODERNBERT = "answerdotai/ModernBERT-base"
PAIRS = 500
BATCH = 25
# Long enough to pass DeBERTa's exact buckets and ModernBERT's window.
PASSAGE = " ".join(
    f"On day {day}, Zoë's  café sold {day * day} ﬁg tarts to 北京 visitors." for day in range(1, 17)
)
QUESTION = "The café sold nothing on day 3."
# Hidden states are kept for every so many tokens and elements.
TOKEN_STEP = 23
ELEMENT_STEP = 7


def label_pairs() -> dict[str, object]:
    tokenizer = AutoTokenizer.from_pretrained(DEBERTA)
    model = AutoModelForSequenceClassification.from_pretrained(DEBERTA).eval()
    path = Path(os.environ["CVCQA_DATA_DIR"]) / "mnli" / "dev_matched.jsonl"
    lines = path.read_text(encoding="utf-8").split("\n")[:PAIRS]
    pairs = [(pair["sentence1"], pair["sentence2"]) for pair in map(json.loads, lines)]
    by_length = sorted(range(PAIRS), key=lambda index: len("".join(pairs[index])))
    logits = torch.zeros(PAIRS, 3)
    for first in range(0, PAIRS, BATCH):
        batch = by_length[first : first + BATCH]
        inputs = tokenizer([pairs[index] for index in batch], padding=True, return_tensors="pt")
        logits[batch] = model(**inputs).logits
    order = [model.config.label2id[label] for label in ["entailment", "neutral", "contradiction"]]
    return {"model": DEBERTA, "logits": rounded(logits[:, order])}


def encode(name: str) -> dict[str, object]:
    inputs = AutoTokenizer.from_pretrained(name)(PASSAGE, QUESTION, return_tensors="pt")
    hidden = AutoModel.from_pretrained(name).eval()(**inputs).last_hidden_state[0]
    return {
        "model": name,
        "ids": inputs["input_ids"][0].tolist(),
        "hidden": rounded(hidden[::TOKEN_STEP, ::ELEMENT_STEP]),
    }


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.flatten().tolist()]


def main() -> None:
    with torch.inference_mode():
        content = {
            "texts": [PASSAGE, QUESTION],
            "steps": [TOKEN_STEP, ELEMENT_STEP],
            "encoders": [encode(DEBERTA), encode(MODERNBERT)],
            "mnli": label_pairs(),
        }
    write_reference("crates/models/tests/reference/pretrained.json", content)


if __name__ == "__main__":
    main()
