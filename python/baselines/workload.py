"""The batches file that `cargo xtask bench` hands to a baseline.

It is one JSON object:

    {"model": "sentence-transformers/all-MiniLM-L6-v2", "shared_layers": 5, "max_length": 384,
     "batches": [{"passes": [[EXAMPLE, ...], ...]}, ...]}

An example is `{"answer": 0, "views": [FULL, QUESTION_MUTED]}`, and a view has `{"ids": [...],
"types": [...]}` for each option. A batch is one optimiser step. Its passes divide it for gradient
accumulation, each padded to its own longest sequence.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    types: list[int]

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Example:
    """One sequence for each option, in each of the two views."""

    answer: int
    full: list[Tokens]
    question_muted: list[Tokens]


@dataclass(frozen=True)
class Batch:
    """One optimiser step, divided for gradient accumulation."""

    passes: list[list[Example]]

    @property
    def examples(self) -> list[Example]:
        return [example for examples in self.passes for example in examples]


@dataclass(frozen=True)
class Workload:
    model: str
    shared_layers: int
    max_length: int
    batches: list[Batch]


def read_workload(path: Path) -> Workload:
    content = json.loads(path.read_text(encoding="utf-8"))
    batches = [
        Batch([[_example(record) for record in records] for records in batch["passes"]])
        for batch in content["batches"]
    ]
    return Workload(content["model"], content["shared_layers"], content["max_length"], batches)


def pad(sequences: list[Tokens], length: int | None = None) -> NDArray[np.int32]:
    """Ids, types and mask as [3, sequence, position], padded to `length` or else the longest."""
    padded = np.zeros((3, len(sequences), length or max(map(len, sequences))), dtype=np.int32)
    for row, tokens in enumerate(sequences):
        padded[0, row, : len(tokens)] = tokens.ids
        padded[1, row, : len(tokens)] = tokens.types
        padded[2, row, : len(tokens)] = 1
    return padded


def _example(record: dict[str, Any]) -> Example:
    full, question_muted = (
        [Tokens(option["ids"], option["types"]) for option in view] for view in record["views"]
    )
    return Example(record["answer"], full, question_muted)
