"""Writes small tokenizers whose files disagree or add to each other, and transformers' tokens."""

import json
import tempfile
from pathlib import Path

import transformers

from reference.families import DEBERTA
from reference.output import write_reference

Json = dict[str, object]

TEXTS = ["Café rain cafe", "中文 Rained", "rain Zorp zorp<e1> <E1>", " rain,  fell "]
WORDS = "café Café cafe Cafe rain Rain ##ed fell , 中 文 ##文 < > e1 [unused0]"
WORD_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
# The bytes of the texts, as byte-level BPE writes them.
BYTES = [*"Ġ,<>1CERZacdefilnoprzÃ©ä\N{CEDILLA}Ńæĸĩ"]
BYTE_PAIRS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *BYTES, "Ġr", "ĠC"]
PIECES = ["▁", "▁rain", "rain", "▁Rain", "▁Café", "▁café", "Café", "ed", "▁fell", ",", "▁,"]


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(tokens)}


def unigram(controls: list[str]) -> list[tuple[str, float]]:
    return [(token, 0.0) for token in controls] + [(piece, -1.0) for piece in PIECES]


def saved(class_name: str, **arguments: object) -> Json:
    """The `tokenizer.json` that a class writes."""
    tokenizer = getattr(transformers, class_name)(**arguments)
    return {"tokenizer.json": tokenizer.backend_tokenizer.to_str()}


def settings(**values: object) -> Json:
    return {"tokenizer_config.json": json.dumps(values)}


def cases() -> list[tuple[str, str, Json]]:
    """Each case's name, its `model_type`, and its files."""
    uncased = saved("BertTokenizer", vocab=numbered(WORD_PIECES))
    cased = saved("BertTokenizer", vocab=numbered(WORD_PIECES), do_lower_case=False)
    bare: Json = {"vocab.txt": "\n".join(WORD_PIECES) + "\n"}
    merges = [("Ġ", "r"), ("Ġ", "C")]
    roberta = saved("RobertaTokenizer", vocab=numbered(BYTE_PAIRS), merges=merges)
    bare_roberta: Json = {
        "vocab.json": json.dumps(numbered(BYTE_PAIRS)),
        "merges.txt": "#version: 0.2\nĠ r\nĠ C\n",
    }
    xlm = saved("XLMRobertaTokenizer", vocab=unigram(BYTE_PAIRS[:5]))
    deberta = saved("DebertaV2Tokenizer", vocab=unigram(WORD_PIECES[:5]))
    generic = {"tokenizer_class": "PreTrainedTokenizerFast"}

    def older_files(first: int) -> Json:
        return {
            "added_tokens.json": json.dumps({"<e1>": first + 1, "zorp": first}),
            "special_tokens_map.json": json.dumps({"additional_special_tokens": ["<e1>"]}),
        }

    listed = {
        len(WORD_PIECES): {"content": "Zorp", "normalized": True, "special": False},
        len(WORD_PIECES) + 1: {"content": "<e1>", "normalized": False, "special": True},
    }
    return [
        ("case is kept", "bert", uncased | settings(do_lower_case=False)),
        ("case is dropped", "distilbert", cased | settings(do_lower_case=True)),
        ("case is dropped by default", "bert", cased | settings()),
        ("accents are kept", "bert", uncased | settings(strip_accents=False)),
        ("Chinese stays joined", "bert", uncased | settings(tokenize_chinese_chars=False)),
        ("the generic class", "bert", cased | settings(do_lower_case=True, **generic)),
        ("a prefix space", "roberta", roberta | settings(add_prefix_space=True)),
        ("a generic prefix space", "roberta", roberta | settings(add_prefix_space=True, **generic)),
        ("no prefix space", "xlm-roberta", xlm | settings(add_prefix_space=False)),
        ("a bare prefix space", "roberta", bare_roberta | settings(add_prefix_space=True)),
        ("added_tokens.json", "bert", bare | settings() | older_files(len(WORD_PIECES))),
        ("added byte pairs", "roberta", bare_roberta | older_files(len(BYTE_PAIRS))),
        ("added beside tokenizer.json", "bert", uncased | older_files(len(WORD_PIECES))),
        ("added_tokens_decoder", "bert", bare | settings(added_tokens_decoder=listed)),
        ("DeBERTa as saved", "deberta-v2", deberta | settings()),
        ("DeBERTa in lower case", "deberta-v2", deberta | settings(do_lower_case=True)),
        ("DeBERTa by punctuation", "deberta-v2", deberta | settings(split_by_punct=True)),
        ("ELECTRA with case", "electra", uncased | settings(do_lower_case=False)),
        ("ModernBERT as saved", "modernbert", cased | settings(tokenizer_class="BertTokenizer")),
        ("another first token", "bert", bare | settings(cls_token="[unused0]")),
        ("another family's class", "roberta", bare | settings(tokenizer_class="BertTokenizer")),
    ]


def describe(name: str, model_type: str, files: Json) -> Json:
    config = {"model_type": model_type} | (DEBERTA if model_type == "deberta-v2" else {})
    files = files | {"config.json": json.dumps(config | {"vocab_size": 100})}
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            (Path(folder) / file).write_text(str(text), encoding="utf-8")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    pairs = [tokenizer(text, TEXTS[0])["input_ids"] for text in TEXTS]
    return {"name": name, "files": files, "pairs": pairs}


def main() -> None:
    write_reference(
        "crates/models/tests/reference/tokenizers.json",
        {"texts": TEXTS, "cases": [describe(*case) for case in cases()]},
    )


if __name__ == "__main__":
    main()
