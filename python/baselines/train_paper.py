"""CVC training in PyTorch as the paper ran it: padded to full length, in two whole passes.

It uses eager attention and plain AdamW. It stops the shortcut's backward pass at the shared
layers. The authors' code runs backward through them as well, so this does less work than the
original.
"""

from baselines import harness, training
from baselines.encoder import load_bert
from baselines.workload import read_workload


def main() -> None:
    flags = harness.batches_parser(__doc__).parse_args()
    if flags.prepare:
        return

    workload = read_workload(flags.batches)
    model = training.CvcModel(
        load_bert(workload.model, "eager", flags.threads),
        workload.shared_layers,
        first_token_only=False,
        shortcut_graph=True,
        pad_to=workload.max_length,
    )
    optimizer = training.adamw(model, fused=False)
    # Bounds the memory that the graph takes.
    most_examples = 8 if model.robust.classifier.in_features <= 384 else 4

    seconds, losses = harness.time_batches(
        workload.batches,
        lambda batch: training.step(
            model, optimizer, training.pieces(batch.examples, most_examples)
        ),
    )
    harness.report(seconds, losses[-1])


if __name__ == "__main__":
    main()
