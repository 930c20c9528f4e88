"""Exports a BERT for ONNX Runtime, and keeps the file only if it is fused and matches torch."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import BertModel

from baselines.encoder import load_bert
from baselines.onnx_graph import build_graph
from baselines.onnx_session import Session
from baselines.workload import Tokens, pad

TOLERANCE = 1e-4


def export(
    name: str, path: Path, threads: int, *, first_token_only: bool, masked: bool, int8: bool
) -> None:
    bert = load_bert(name, "eager", threads).eval()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft, optimized = Path(folder, "draft.onnx"), Path(folder, "optimized.onnx")
        onnx.save(build_graph(bert, first_token_only=first_token_only, masked=masked), draft)
        session = Session(draft, threads, optimized)
        _check_fused(optimized, bert.config.num_hidden_layers)
        _check_outputs(session, bert, lengths=[19, 7 if masked else 19])
        if int8:
            quantised = Path(folder, "quantised.onnx")
            quantize_dynamic(
                draft,
                quantised,
                op_types_to_quantize=["MatMul", "Attention"],
                per_channel=True,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
            draft = quantised
        draft.replace(path)


def _check_fused(optimized: Path, layers: int) -> None:
    """Counts the operators that the runtime is left with after its own optimisations."""
    counts = Counter(node.op_type for node in onnx.load(optimized).graph.node)
    print(f"operators: {dict(counts)}", file=sys.stderr)
    attention = counts["Attention"] + counts["MultiHeadAttention"]
    found = (attention, counts["BiasGelu"], counts["SkipLayerNormalization"])
    if found != (layers, layers, 2 * layers):
        sys.exit(f"attention, GELU and layer norm are not fused in all {layers} layers")


def _check_outputs(session: Session, bert: BertModel, lengths: list[int]) -> None:
    sequences = [
        Tokens(
            ids=torch.randint(bert.config.vocab_size, (length,)).tolist(),
            types=[int(position > length // 2) for position in range(length)],
        )
        for length in lengths
    ]
    ids, types, mask = torch.from_numpy(pad(sequences)).long()
    with torch.inference_mode():
        expected = bert(input_ids=ids, token_type_ids=types, attention_mask=mask).pooler_output
    difference = abs(session.pooled(sequences) - expected.numpy()).max()
    print(f"largest difference from transformers: {difference:.1e}", file=sys.stderr)
    if not difference < TOLERANCE:
        sys.exit(f"the exported model differs from transformers by more than {TOLERANCE}")
