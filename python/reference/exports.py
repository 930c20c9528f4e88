"""Trains and exports a run of each task, and holds transformers' logits to the run's own.

By default it tries tiny BERT and a tiny random model of each newer family.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers

from reference.families import FAMILIES

TINY = "google/bert_uncased_L-2_H-128_A-2"
# The name of one of these families stands for a tiny random model with a real model's tokenizer.
TOKENIZERS = {
    "Electra": TINY,
    "DebertaV2": "cross-encoder/nli-deberta-v3-xsmall",
    "ModernBert": "answerdotai/ModernBERT-base",
}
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


def write_random(family: str, folder: Path) -> str:
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZERS[family])
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 512}
    settings = FAMILIES[family] | sizes | {"initializer_range": 0.5}
    config = getattr(transformers, f"{family}Config")(**settings)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def gap(binary: str, backbone: str, task: str, folder: Path) -> float:
    def cvcqa(*words: str) -> str:
        return subprocess.run(
            [binary, *words], cwd=folder, check=True, capture_output=True, text=True
        ).stdout

    if backbone in TOKENIZERS:
        backbone = write_random(backbone, folder / "backbone")
    brief = ["--limit", "8", "--batch-size", "4", "--epochs", "1", "--attacks", "none"]
    cvcqa("train", "--task", task, "--backbone", backbone, "--out", "run", *brief)
    cvcqa("export", "run", "--out", "model")
    explained = json.loads(cvcqa("explain", "--model", "run", "--json", *TEXTS[task]))
    ours = torch.tensor(explained["series"][0]["logits"])
    with torch.inference_mode():
        return float((their_logits(task, folder / "model") - ours).abs().max())


def main() -> None:
    binary, worst = str(Path(sys.argv[1]).resolve()), 0.0
    for backbone in sys.argv[2:] or [TINY, *TOKENIZERS]:
        for task in TEXTS:
            with tempfile.TemporaryDirectory() as folder:
                found = gap(binary, backbone, task, Path(folder))
            print(f"{backbone}, {task}: {found:.1e}")
            worst = max(worst, found)
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main()
