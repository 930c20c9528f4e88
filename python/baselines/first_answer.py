"""Answers one multiple-choice question with plain transformers, from a model already cached."""

import json
import os
import re
from pathlib import Path

from baselines import harness

MAX_LENGTH = 384


def with_option(question: str, option: str) -> str:
    filled, blanks = re.subn("_+", lambda _: option, question)
    return filled if blanks else f"{question} {option}"


def main() -> None:
    parser = harness.common_parser(__doc__)
    parser.add_argument("--model", required=True, help="a hub name or a folder")
    parser.add_argument("--data", type=Path, required=True, help="JSON lines; the first is read")
    flags = parser.parse_args()
    if flags.prepare:
        return

    # The hub client reads this when it is imported.
    os.environ["HF_HUB_OFFLINE"] = "1"
    import torch
    from transformers import AutoModelForMultipleChoice, AutoTokenizer

    torch.set_num_threads(flags.threads)
    tokenizer = AutoTokenizer.from_pretrained(flags.model)
    model = AutoModelForMultipleChoice.from_pretrained(flags.model)

    with flags.data.open(encoding="utf-8") as lines:
        example = json.loads(lines.readline())
    options = example["options"]
    tokens = tokenizer(
        [example["passage"]] * len(options),
        [with_option(example["question"], option) for option in options],
        truncation="only_first",
        max_length=MAX_LENGTH,
        padding=True,
        return_tensors="pt",
    )
    with torch.inference_mode():
        logits = model(**{name: tensor[None] for name, tensor in tokens.items()}).logits[0]
    index = int(logits.argmax())
    print(json.dumps({"answer": options[index], "index": index}))


if __name__ == "__main__":
    main()
