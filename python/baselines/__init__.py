"""The PyTorch and ONNX Runtime programs that `cargo xtask bench` times against cvcqa."""
