//! ComQA's baselines against PyTorch's layers, from `python/reference/baselines.py`.

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{
    Backbone, Baseline, BaselineConfig, BaselineKind, BertConfig, Head, Parameters, Piece,
    Sequence, TokenBatch,
};
use serde_json::{Value, json};

const KINDS: [BaselineKind; 3] = [
    BaselineKind::BiLstm,
    BaselineKind::Bidaf,
    BaselineKind::QaNet,
];

/// The model, the reference's sequence, and a longer and a shorter one.
fn fixed(kind: BaselineKind, head: Head) -> (Baseline, [Sequence; 3]) {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::flex());
    let words = ["a", "b", "c", "d", "e", "f", "g"];
    let backbone =
        Backbone::write_random(folder.path(), BertConfig::new(1, 6, 1), &words, 0).unwrap();
    let mut shape = BaselineConfig::new(kind);
    (shape.width, shape.head) = (8, head);
    let random = Baseline::initial_parameters(&backbone, shape, 0, &device).unwrap();
    let weights = random.into_iter().map(|(name, weight)| {
        let salt: usize = name.bytes().map(usize::from).sum();
        let values = (0..weight.values.dims()[0])
            .map(|place| 0.4 * ((place * place + salt) as f64).sin() as f32);
        (
            name,
            weight.with_values(Tensor::from_floats(&Vec::from_iter(values)[..], &device)),
        )
    });
    let window = |question: &[u32], nodes: &[&[u32]]| {
        let pieces = nodes.iter().map(|tokens| Piece::new(tokens, Some(0)));
        backbone
            .tokenizer()
            .window(question, &Vec::from_iter(pieces), true)
    };
    let sequences = [
        window(&[5, 6, 7], &[&[8, 9, 10, 5], &[11, 6, 9]]),
        window(&[9; 12], &[&[7; 40]]),
        window(&[], &[&[]]),
    ];
    (
        Baseline::new(backbone.config(), shape, &Parameters::from_iter(weights)).unwrap(),
        sequences,
    )
}

fn scores(model: &Baseline, sequences: &[Sequence]) -> Vec<f32> {
    model
        .read(&TokenBatch::new(sequences))
        .scores
        .try_into_vec_as()
        .unwrap()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    let is_close = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() < tolerance);
    assert!(is_close, "{actual:?} against {expected:?}");
}

#[test]
fn each_gives_the_scores_of_pytorchs_layers() {
    let reference: Value = serde_json::from_str(include_str!("reference/baselines.json")).unwrap();
    for kind in KINDS {
        let (model, sequences) = fixed(kind, Head::Nodes);
        let expected: Vec<f32> =
            serde_json::from_value(reference[json!(kind).as_str().unwrap()].clone()).unwrap();
        assert!(
            (expected[0] - expected[1]).abs() > 1e-3,
            "{kind:?} tells the nodes apart"
        );
        assert_close(&scores(&model, &sequences[..1]), &expected, 1e-4);
    }
}

#[test]
fn a_sequence_scores_alike_alone_and_among_longer_and_shorter_ones() {
    let tagger = (BaselineKind::BiLstm, Head::Tags);
    for (kind, head) in KINDS
        .map(|kind| (kind, Head::Nodes))
        .into_iter()
        .chain([tagger])
    {
        let (model, sequences) = fixed(kind, head);
        let alone = sequences.chunks(1).flat_map(|own| scores(&model, own));
        assert_close(&scores(&model, &sequences), &Vec::from_iter(alone), 1e-5);
    }
}
