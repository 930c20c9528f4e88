"""Writes transformers' labels for 500 pairs of MNLI, and none of their text.

It reads CVCQA_DATA_DIR/mnli/dev_matched.jsonl.
"""

import json
import os
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from reference.output import write_reference

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
PAIRS = 500


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()
    path = Path(os.environ["CVCQA_DATA_DIR"]) / "mnli" / "dev_matched.jsonl"
    labels, scores = [], []
    for line in path.read_text(encoding="utf-8").split("\n")[:PAIRS]:
        pair = json.loads(line)
        inputs = tokenizer(pair["sentence1"], pair["sentence2"], return_tensors="pt")
        with torch.inference_mode():
            score, index = model(**inputs).logits[0].softmax(0).max(0)
        labels.append(model.config.id2label[int(index)])
        scores.append(round(float(score), 5))
    write_reference("tests/nli.json", {"model": MODEL, "labels": labels, "scores": scores})


if __name__ == "__main__":
    main()
