"""Inference on the full view in ONNX Runtime, with fused operators, in f32 or dynamic int8.

`--prepare` writes the graph, and keeps it only if it matches transformers within 1e-4. The timed
run does not import torch. `--int8` has a scale for each output, and `--unpadded` allows ONNX
Runtime's flash attention.
"""

import argparse
import re
import sys
from pathlib import Path

from baselines import harness, inference
from baselines.onnx_session import Session
from baselines.workload import read_workload


def cached_path(model: str, flags: argparse.Namespace) -> Path:
    name = re.sub(r"[^\w-]", "--", model)
    last_layer = "first-token" if flags.first_token_only else "all-tokens"
    attention = "unpadded" if flags.unpadded else "masked"
    precision = "int8" if flags.int8 else "f32"
    return Path(flags.cache, f"{name}.{last_layer}.{attention}.{precision}.onnx")


def main() -> None:
    parser = inference.parser(__doc__)
    parser.add_argument("--int8", action="store_true", help="quantise the products dynamically")
    flags = parser.parse_args()
    if flags.cache is None:
        parser.error("--cache is needed, to hold the exported model")
    workload = read_workload(flags.batches)
    path = cached_path(workload.model, flags)

    if flags.prepare:
        if not path.exists():
            # Imported here to keep torch out of the timed process.
            from baselines.onnx_export import export

            export(
                workload.model,
                path,
                flags.threads,
                first_token_only=flags.first_token_only,
                masked=not flags.unpadded,
                int8=flags.int8,
            )
        return
    if not path.exists():
        sys.exit(f"{path} is missing: run the same command with --prepare first")
    if flags.keep_freed_memory:
        harness.keep_freed_memory()
    inference.run(workload.batches, Session(path, flags.threads).pooled, flags)


if __name__ == "__main__":
    main()
