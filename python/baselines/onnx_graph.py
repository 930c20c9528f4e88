"""Writes BERT in the fused operators that `onnxruntime.transformers` rewrites an export into.

That optimiser matches patterns, and silently leaves attention unfused when the exporter's output
changes. Naming the operators outright does not depend on the exporter.
"""

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from transformers import BertModel

CONTRIB = "com.microsoft"
FUSED_OPERATORS = {
    "Attention",
    "BiasGelu",
    "EmbedLayerNormalization",
    "MultiHeadAttention",
    "SkipLayerNormalization",
}


def build_graph(bert: BertModel, *, first_token_only: bool, masked: bool) -> onnx.ModelProto:
    """From `ids`, `types` and, if `masked`, `mask`, to `pooled` and `logits`."""
    if bert.config.hidden_act != "gelu":
        raise ValueError(f"the activation is {bert.config.hidden_act}, but only gelu is written")
    graph = _Graph(bert.config.num_attention_heads, bert.config.layer_norm_eps, masked=masked)
    hidden = graph.embeddings(bert.embeddings)
    *lower, last = bert.encoder.layer
    for layer in lower:
        hidden = graph.layer(layer, hidden, hidden)
    hidden = graph.layer(last, graph.first_token(hidden) if first_token_only else hidden, hidden)
    first = graph.node("Gather", hidden, torch.tensor(0), axis=1)
    pooled = graph.node("Tanh", graph.linear(bert.pooler.dense, first))
    logits = graph.linear(nn.Linear(bert.config.hidden_size, 1), pooled)
    return graph.finish({"pooled": pooled, "logits": logits})


class _Graph:
    """Methods add nodes and return the name of their result."""

    def __init__(self, heads: int, epsilon: float, *, masked: bool) -> None:
        self.heads = heads
        self.epsilon = epsilon
        self.masked = masked
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def node(
        self, operator: str, *inputs: str | torch.Tensor, outputs: int = 1, **attributes: float
    ) -> str:
        names = [each if isinstance(each, str) else self.weight(each) for each in inputs]
        results = [f"{operator}_{len(self.nodes)}_{index}" for index in range(outputs)]
        domain = CONTRIB if operator in FUSED_OPERATORS else ""
        self.nodes.append(helper.make_node(operator, names, results, domain=domain, **attributes))
        return results[0]

    def weight(self, tensor: torch.Tensor) -> str:
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(tensor.detach().numpy(), name))
        return name

    def product(self, linear: nn.Linear, hidden: str) -> str:
        """Leaves out the bias, for the next fused operator to add."""
        return self.node("MatMul", hidden, linear.weight.T)

    def linear(self, linear: nn.Linear, hidden: str) -> str:
        return self.node("Add", self.product(linear, hidden), linear.bias)

    def first_token(self, hidden: str) -> str:
        return self.node("Gather", hidden, torch.tensor([0]), axis=1)

    def embeddings(self, embeddings: nn.Module) -> str:
        return self.node(
            "EmbedLayerNormalization",
            "ids",
            "types",
            embeddings.word_embeddings.weight,
            embeddings.position_embeddings.weight,
            embeddings.token_type_embeddings.weight,
            embeddings.LayerNorm.weight,
            embeddings.LayerNorm.bias,
            outputs=2,
            epsilon=self.epsilon,
        )

    def layer(self, layer: nn.Module, queries: str, hidden: str) -> str:
        """The layer's output at `queries`, which is `hidden` or some of its tokens."""
        context = self.attention(layer.attention.self, queries, hidden)
        attended = self.residual_norm(layer.attention.output, context, queries)
        widening = layer.intermediate.dense
        wide = self.node("BiasGelu", self.product(widening, attended), widening.bias)
        return self.residual_norm(layer.output, wide, attended)

    def attention(self, attention: nn.Module, queries: str, hidden: str) -> str:
        projections = (attention.query, attention.key, attention.value)
        bias = torch.cat([each.bias for each in projections])
        mask = ["mask"] if self.masked else []
        if self.masked and queries == hidden:
            weight = torch.cat([each.weight for each in projections]).T
            return self.node("Attention", hidden, weight, bias, *mask, num_heads=self.heads)
        # Only this operator takes fewer queries than keys, or runs flash attention if unmasked.
        projected = map(self.product, projections, (queries, hidden, hidden))
        return self.node("MultiHeadAttention", *projected, bias, *mask, num_heads=self.heads)

    def residual_norm(self, output: nn.Module, hidden: str, residual: str) -> str:
        return self.node(
            "SkipLayerNormalization",
            self.product(output.dense, hidden),
            residual,
            output.LayerNorm.weight,
            output.LayerNorm.bias,
            output.dense.bias,
            epsilon=self.epsilon,
        )

    def finish(self, results: dict[str, str]) -> onnx.ModelProto:
        names = ["ids", "types", "mask"] if self.masked else ["ids", "types"]
        shape = ["sequence", "position"]
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name in names]
        outputs = []
        for name, result in results.items():
            self.nodes.append(helper.make_node("Identity", [result], [name]))
            outputs.append(
                helper.make_tensor_value_info(name, TensorProto.FLOAT, ["sequence", None])
            )
        graph = helper.make_graph(self.nodes, "bert", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)
