"""Writes transformers' logits and gradients for tiny ELECTRA, DeBERTa-v3 and ModernBERT models.

The weights and the tokens follow from formulas that the Rust test repeats, so neither is stored.
"""

import json
from collections.abc import Iterator

import torch
import transformers

from reference.output import write_reference

Json = dict[str, object]

VOCABULARY = 12
SIZES: Json = {
    "vocab_size": VOCABULARY,
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 6,
    "max_position_embeddings": 64,
    "pad_token_id": 0,
}
ELECTRA = SIZES | {"embedding_size": 4}
DEBERTA = SIZES | {
    "relative_attention": True,
    "position_biased_input": False,
    "pos_att_type": "p2c|c2p",
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_buckets": 8,
    "max_relative_positions": 32,
}
MODERNBERT = SIZES | {
    "num_hidden_layers": 3,
    "global_attn_every_n_layers": 2,
    "local_attention": 8,
    "global_rope_theta": 400.0,
    "local_rope_theta": 20.0,
    "bos_token_id": 2,
    "cls_token_id": 2,
    "eos_token_id": 3,
    "sep_token_id": 3,
}
FAMILIES = {"Electra": ELECTRA, "DebertaV2": DEBERTA, "ModernBert": MODERNBERT}
HEADS = ["QuestionAnswering", "MultipleChoice", "SequenceClassification"]
BIASES: Json = {f"{part}_bias": True for part in ["norm", "attention", "mlp", "classifier"]}
# Settings that take other paths through the code.
VARIANTS: list[tuple[str, str, Json]] = [
    ("Electra", "MultipleChoice", {"embedding_size": 8, "num_hidden_layers": 1}),
    (
        "DebertaV2",
        "SequenceClassification",
        {"position_buckets": -1, "max_relative_positions": 5, "type_vocab_size": 2},
    ),
    (
        "ModernBert",
        "SequenceClassification",
        BIASES | {"classifier_pooling": "mean", "classifier_activation": "silu"},
    ),
    ("ModernBert", "MultipleChoice", {"num_hidden_layers": 2}),
]
# The lengths of the two texts of each pair. The first pair is longer than the window, the longest
# relative position, and a block of the attention kernel.
LENGTHS = [(40, 17), (2, 4)]
LONGEST = [(8000, 189), (2, 4)]
LABELS = {0: "entailment", 1: "neutral", 2: "contradiction"}


def numbers() -> Iterator[float]:
    """Multiples of 1/64 from -1 to 1, by a linear congruential generator."""
    state = 1
    while True:
        state = (state * 1_103_515_245 + 12_345) % 2**32
        yield ((state >> 16) % 129 - 64) / 64


def text(length: int) -> list[int]:
    return [5 + (place * place // 3 + length) % (VOCABULARY - 5) for place in range(length)]


def inputs(family: str, lengths: list[tuple[int, int]]) -> dict[str, torch.Tensor]:
    def padded(rows: list[list[int]]) -> torch.Tensor:
        return torch.tensor([row + [0] * (len(rows[0]) - len(row)) for row in rows])

    ids = padded([[2, *text(first), 3, *text(second), 3] for first, second in lengths])
    tokens = {"input_ids": ids, "attention_mask": (ids != 0).long()}
    if family != "ModernBert":
        types = [[0] * (first + 2) + [1] * (second + 1) for first, second in lengths]
        tokens["token_type_ids"] = padded(types)
    return tokens


def build(family: str, head: str, changes: Json) -> transformers.PreTrainedModel:
    labels = {"id2label": LABELS} if head == "SequenceClassification" else {}
    class_name = f"{family}For{head}"
    settings = FAMILIES[family] | changes | labels | {"architectures": [class_name]}
    config = getattr(transformers, f"{family}Config")(**settings)
    model = getattr(transformers, class_name)(config).eval()
    stream = numbers()
    for weight in model.parameters():
        weight.data = torch.tensor([next(stream) for _ in range(weight.numel())]).view_as(weight)
    return model


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.flatten().tolist()]


def describe(family: str, head: str, changes: Json, lengths: list[tuple[int, int]]) -> Json:
    model = build(family, head, changes).double()
    tokens = inputs(family, lengths)
    if head == "QuestionAnswering":
        output = model(**tokens)
        logits = torch.stack([output.start_logits, output.end_logits], -1)
        logits = logits[tokens["attention_mask"].bool()]
    elif head == "MultipleChoice":
        logits = model(**{name: values[None] for name, values in tokens.items()}).logits
    else:
        logits = model(**tokens).logits
    # The cross-entropy of the first of all the logits, which gives each of them a gradient.
    (-logits.flatten().log_softmax(0)[0]).backward()
    return {
        "config": json.loads(model.config.to_json_string()),
        "lengths": lengths,
        "logits": rounded(logits),
        "weights": [
            {"name": name, "shape": list(weight.shape), "gradient": rounded(weight.grad)}
            for name, weight in model.named_parameters()
        ],
    }


def main() -> None:
    usual: list[tuple[str, str, Json]] = [(name, head, {}) for name in FAMILIES for head in HEADS]
    models = [describe(*model, LENGTHS) for model in usual + VARIANTS]
    long: Json = {"max_position_embeddings": 8192, "classifier_pooling": "mean"}
    models.append(describe("ModernBert", "SequenceClassification", long, LONGEST))
    write_reference("crates/models/tests/reference/families.json", {"models": models})


if __name__ == "__main__":
    main()
