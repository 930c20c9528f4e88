"""Trains and exports a run of each task, and holds transformers' logits to the run's own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers

TINY = "google/bert_uncased_L-2_H-128_A-2"
TOLERANCE = 1e-4
PASSAGE = "Zoë sold the kite on Monday. Ivo mended the gate at noon."
QUESTION = "Who mended the gate?"
OPTIONS = ["Zoë", "Ivo did", "nobody at all"]
TEXTS = {
    "choice": ["--passage", PASSAGE, "--question", QUESTION, *(f"--option={o}" for o in OPTIONS)],
    "span": ["--passage", PASSAGE, "--question", QUESTION],
    "pair": ["--premise", PASSAGE, "--hypothesis", "Ivo sold the kite."],
}


def their_logits(task: str, folder: Path) -> torch.Tensor:
    """`[rows, slots]`, from the inputs that the model's card describes."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    purpose = {"choice": "MultipleChoice", "span": "QuestionAnswering"}
    loader = getattr(transformers, "AutoModelFor" + purpose.get(task, "SequenceClassification"))
    model, loading = loader.from_pretrained(folder, output_loading_info=True)
    if loading["missing_keys"]:
        sys.exit(f"{task}: the export lacks {loading['missing_keys']}")
    if task == "span":
        inputs = tokenizer(QUESTION, PASSAGE, return_tensors="pt")
        slots = [0] + [at for at, text in enumerate(inputs.sequence_ids()) if text == 1]
        output = model(**inputs)
        return torch.cat([output.start_logits, output.end_logits])[:, slots]
    if task == "pair":
        inputs = tokenizer(*TEXTS["pair"][1::2], return_tensors="pt")
    else:
        endings = [f"{QUESTION} {option}" for option in OPTIONS]
        batch = tokenizer([PASSAGE] * len(OPTIONS), endings, padding=True, return_tensors="pt")
        inputs = {name: values[None] for name, values in batch.items()}
    logits: torch.Tensor = model(**inputs).logits
    return logits


def gap(binary: str, backbone: str, task: str, folder: Path) -> float:
    def cvcqa(*words: str) -> str:
        return subprocess.run(
            [binary, *words], cwd=folder, check=True, capture_output=True, text=True
        ).stdout

    brief = ["--limit", "8", "--batch-size", "4", "--epochs", "1", "--attacks", "none"]
    cvcqa("train", "--task", task, "--backbone", backbone, "--out", "run", *brief)
    cvcqa("export", "run", "--out", "model")
    explained = json.loads(cvcqa("explain", "--model", "run", "--json", *TEXTS[task]))
    ours = torch.tensor(explained["series"][0]["logits"])
    with torch.inference_mode():
        return float((their_logits(task, folder / "model") - ours).abs().max())


def main() -> None:
    binary, worst = str(Path(sys.argv[1]).resolve()), 0.0
    for backbone in sys.argv[2:] or [TINY]:
        for task in TEXTS:
            with tempfile.TemporaryDirectory() as folder:
                found = gap(binary, backbone, task, Path(folder))
            print(f"{backbone}, {task}: {found:.1e}")
            worst = max(worst, found)
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main()
