"""Writes tiny random models of each family with each head, and transformers' logits for them."""

import torch
import transformers

from reference.output import write_reference

SIZES = {"vocab_size": 9, "max_position_embeddings": 12}
BERT_SIZES = {
    "hidden_size": 4,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 6,
}
DISTILBERT_SIZES = {"dim": 4, "n_layers": 2, "n_heads": 2, "hidden_dim": 6}
ROBERTA_SIZES = BERT_SIZES | {"type_vocab_size": 1}
# The texts [5, 6] and [7, 8, 5] as a pair.
BERT_IDS = [2, 5, 6, 3, 7, 8, 5, 3]
ROBERTA_IDS = [0, 5, 6, 2, 2, 7, 8, 5, 2]
FAMILIES = {
    "Bert": (BERT_SIZES, {"input_ids": BERT_IDS, "token_type_ids": [0] * 4 + [1] * 4}),
    "DistilBert": (DISTILBERT_SIZES, {"input_ids": BERT_IDS}),
    "Roberta": (ROBERTA_SIZES, {"input_ids": ROBERTA_IDS}),
    "XLMRoberta": (ROBERTA_SIZES, {"input_ids": ROBERTA_IDS}),
}
LABELS = {0: "contradiction", 1: "entailment", 2: "neutral"}


def describe(family: str, head: str) -> dict[str, object]:
    sizes, tokens = FAMILIES[family]
    labels = {"id2label": LABELS} if head == "SequenceClassification" else {}
    config = getattr(transformers, f"{family}Config")(**SIZES, **sizes, **labels)
    model = getattr(transformers, f"{family}For{head}")(config).eval()
    for weight in model.parameters():
        weight.data = (64 * torch.randn_like(weight)).round() / 64

    shape = (1, 1, -1) if head == "MultipleChoice" else (1, -1)
    with torch.inference_mode():
        output = model(**{name: torch.tensor(ids).view(shape) for name, ids in tokens.items()})
    if head == "QuestionAnswering":
        logits = torch.stack([output.start_logits, output.end_logits], -1)
    else:
        logits = output.logits[:, 1 if labels else 0]
    return {
        "name": f"{family}For{head}",
        "config": config.to_dict(),
        "weights": {
            name: [list(weight.shape), weight.flatten().tolist()]
            for name, weight in model.named_parameters()
        },
        "logits": logits.flatten().tolist(),
    }


def main() -> None:
    torch.manual_seed(0)
    heads = ["QuestionAnswering", "MultipleChoice", "SequenceClassification"]
    models = [describe(family, head) for family in FAMILIES for head in heads]
    write_reference("crates/models/tests/reference/heads.json", {"models": models})


if __name__ == "__main__":
    main()
