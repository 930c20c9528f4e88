"""Opens and calls an exported BERT in ONNX Runtime, without importing torch."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from baselines.workload import Tokens, pad

INPUTS = ("ids", "types", "mask")


class Session:
    def __init__(self, path: Path, threads: int, optimized_path: Path | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        if optimized_path:
            options.optimized_model_filepath = str(optimized_path)
            # Hides the warning that this file suits only this machine: it is inspected, not kept.
            options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs = {each.name for each in self.session.get_inputs()}

    def pooled(self, sequences: list[Tokens]) -> NDArray[np.float32]:
        arrays = zip(INPUTS, pad(sequences), strict=True)
        feed = {name: array for name, array in arrays if name in self.inputs}
        pooled, _ = self.session.run(["pooled", "logits"], feed)
        return pooled
