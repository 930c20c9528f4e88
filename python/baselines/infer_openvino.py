"""Inference on the full view in OpenVINO, with static int8."""

import re
import sys
from pathlib import Path

import numpy as np
import openvino
from numpy.typing import NDArray

from baselines import harness, inference
from baselines.workload import Tokens, pad, read_workload


def main() -> None:
    parser = inference.parser(__doc__)
    flags = parser.parse_args()
    if flags.cache is None:
        parser.error("--cache is needed, to hold the quantised model")
    workload = read_workload(flags.batches)
    last_layer = "first-token" if flags.first_token_only else "all-tokens"
    name = re.sub(r"[^\w-]", "--", workload.model)
    path = Path(flags.cache, f"{name}.{last_layer}.int8.xml")

    if flags.prepare:
        if not path.exists():
            # Imported here to keep torch out of the timed process.
            from baselines.openvino_export import export

            export(workload, path, flags.threads, first_token_only=flags.first_token_only)
        return
    if not path.exists():
        sys.exit(f"{path} is missing: run the same command with --prepare first")
    if flags.keep_freed_memory:
        harness.keep_freed_memory()
    settings = {"INFERENCE_NUM_THREADS": flags.threads, "PERFORMANCE_HINT": "LATENCY"}
    model = openvino.Core().compile_model(path, "CPU", settings)

    def forward(sequences: list[Tokens]) -> NDArray[np.float32]:
        return model(list(pad(sequences)))[0]

    # Each new shape brings a compilation, which a long run would amortise.
    for batch in workload.batches:
        for sequences in inference.calls(batch, flags.max_sequences, unpadded=flags.unpadded):
            forward(sequences)
    inference.run(workload.batches, forward, flags)


if __name__ == "__main__":
    main()
