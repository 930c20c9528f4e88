//! The graph layers over an untrained encoder.

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{
    Aggregation, Backbone, BertConfig, Branch, Branching, Head, HgnnConfig, MultiBranch,
    Parameters, Piece, Readout, Sequence, TokenBatch,
};
use tempfile::TempDir;

const QUESTION: [u32; 2] = [5, 6];

struct Fixture {
    _folder: TempDir,
    backbone: Backbone,
}

impl Fixture {
    fn new() -> Self {
        let (folder, mut config) = (tempfile::tempdir().unwrap(), BertConfig::new(2, 16, 2));
        config.initializer_range *= 8.0;
        let words = ["a", "b", "c", "d", "e", "f"];
        Self {
            backbone: Backbone::write_random(folder.path(), config, &words, 1).unwrap(),
            _folder: folder,
        }
    }

    fn branching(&self, graph: HgnnConfig) -> Branching {
        let mut branching = Branching::new(self.backbone.config(), 0);
        (branching.head, branching.graph) = (Head::Nodes, graph);
        branching
    }

    /// New layers get weights that are large enough for every edge to show.
    fn parameters(&self, graph: HgnnConfig) -> Parameters {
        let (branching, device) = (self.branching(graph), Device::flex());
        let initial = MultiBranch::initial_parameters(&self.backbone, branching, 3, &device);
        let enlarged = initial.unwrap().into_iter().map(|(name, mut parameter)| {
            if name.contains("classifier") || name.contains("graph") && name.contains("dense") {
                parameter.values = parameter.values * 15.0;
            }
            (name, parameter)
        });
        enlarged.collect()
    }

    fn scores_with(
        &self,
        graph: HgnnConfig,
        weights: &Parameters,
        windows: &[Sequence],
    ) -> Vec<f32> {
        let model = MultiBranch::new(self.backbone.config(), self.branching(graph), weights);
        let scores = model
            .unwrap()
            .scores(Branch::Robust, &TokenBatch::new(windows));
        scores.try_into_vec_as().unwrap()
    }

    fn scores(&self, graph: HgnnConfig, windows: &[Sequence]) -> Vec<f32> {
        self.scores_with(graph, &self.parameters(graph), windows)
    }

    /// Two windows. The second node starts in the first and ends in the second; `last` is the third.
    fn document(&self, last: &[u32]) -> Vec<Sequence> {
        let tokenizer = self.backbone.tokenizer();
        let first = [Piece::new(&[7, 8], Some(0)), Piece::new(&[9, 9], None)];
        let second = [Piece::new(&[10], Some(0)), Piece::new(last, Some(1))];
        vec![
            tokenizer.window(&QUESTION, &first, true),
            tokenizer.window(&QUESTION, &second, false),
        ]
    }
}

fn graph(change: impl FnOnce(&mut HgnnConfig)) -> HgnnConfig {
    let mut graph = HgnnConfig::default();
    change(&mut graph);
    graph
}

#[test]
fn a_window_is_the_question_a_separator_and_nodes_closed_by_markers() {
    let windows = Fixture::new().document(&[]);
    assert_eq!(windows[0].ids(), [2, 5, 6, 3, 7, 8, 3, 9, 9, 3]);
    assert_eq!(windows[1].ids(), [2, 5, 6, 3, 10, 3, 3, 3]);
}

#[test]
fn nodes_get_different_scores_with_every_choice_of_layers_that_is_not_refused() {
    let fixture = Fixture::new();
    let mut refused = 0;
    for bits in 0..32 {
        let graph = graph(|graph| {
            [graph.intra, graph.inter, graph.global, graph.residual] =
                [1, 2, 4, 8].map(|bit| bits & bit > 0);
            graph.aggregation = [Aggregation::Fused, Aggregation::Pipeline][bits / 16];
        });
        if graph.validate().is_err() {
            refused += 1;
            continue;
        }
        let scores = fixture.scores(graph, &fixture.document(&[6, 5]));
        assert_eq!(scores.len(), 3);
        assert!(
            (scores[0] - scores[2]).abs() > 1e-4,
            "{graph:?}: {scores:?}"
        );
    }
    // Inter edges and no residual: four pipelines, and two fused graphs without intra edges.
    assert_eq!(refused, 6);
}

#[test]
fn the_graph_spans_a_document_s_windows_and_no_other_document() {
    let fixture = Fixture::new();
    let (one, other) = (fixture.document(&[6, 5]), fixture.document(&[10, 10, 7]));
    let effect_of_the_second_window =
        |graph| (fixture.scores(graph, &one)[0] - fixture.scores(graph, &other)[0]).abs();
    assert!(effect_of_the_second_window(HgnnConfig::default()) > 1e-3);
    assert_eq!(
        effect_of_the_second_window(graph(|graph| graph.hops = 0)),
        0.0
    );
    let intra_only = graph(|graph| (graph.inter, graph.global) = (false, false));
    assert_eq!(effect_of_the_second_window(intra_only), 0.0);

    let alone = fixture.scores(HgnnConfig::default(), &one);
    let together = fixture.scores(HgnnConfig::default(), &[other, one].concat());
    assert_eq!(together[3..], alone);
}

#[test]
fn each_kind_of_marker_has_an_embedding_of_its_own() {
    let (fixture, graph) = (Fixture::new(), graph(|graph| graph.hops = 0));
    let (windows, initial) = (fixture.document(&[6]), fixture.parameters(graph));
    let changed = initial.clone().into_iter().map(|(name, mut parameter)| {
        if name.contains("marker_embeddings") {
            let mut values = vec![0.0_f32; parameter.shape.iter().product()];
            // The first element of kind 1, which only the second window has.
            values[parameter.shape[1]] = 1.0;
            parameter.values = Tensor::from_floats(&values[..], &Device::flex());
        }
        (name, parameter)
    });
    let before = fixture.scores_with(graph, &initial, &windows);
    let after = fixture.scores_with(graph, &changed.collect(), &windows);
    assert!(before[0] == after[0] && (before[2] - after[2]).abs() > 1e-3);
}

#[test]
fn layers_that_start_at_the_identity_leave_the_encoder_s_scores() {
    let fixture = Fixture::new();
    let (windows, idle) = (
        fixture.document(&[6]),
        graph(|graph| (graph.starts_at_identity, graph.readout) = (true, Readout::Marker)),
    );
    let weights = fixture.parameters(idle);
    let without = fixture.scores_with(
        graph(|graph| (graph.hops, graph.readout) = (0, Readout::Marker)),
        &weights,
        &windows,
    );
    for (with, without) in fixture.scores(idle, &windows).iter().zip(without) {
        assert!((with - without).abs() < 1e-4);
    }
}

#[test]
fn without_layers_a_node_is_read_at_its_marker_or_as_the_mean_of_its_tokens() {
    let fixture = Fixture::new();
    let windows = fixture.document(&[6, 5]);
    let (batch, device) = (TokenBatch::new(&windows), Device::flex());
    let tokens = fixture
        .backbone
        .encoder(&device)
        .unwrap()
        .hidden_states(&batch);
    // The rows of each node's tokens; the last is its marker's.
    let nodes: [&[usize]; 3] = [&[4, 5, 6], &[7, 8, 14, 15], &[16, 17, 18]];
    for readout in [Readout::Mean, Readout::Marker] {
        let graph = graph(|graph| (graph.hops, graph.readout) = (0, readout));
        let weights = fixture.parameters(graph);
        let head = &weights.get("robust.classifier.weight").unwrap().values;
        let of_row = |&row: &usize| {
            (tokens.clone().narrow(0, row, 1).flatten::<1>(0, 1) * head.clone())
                .sum()
                .into_scalar::<f32>()
        };
        for (rows, score) in nodes.iter().zip(fixture.scores(graph, &windows)) {
            let read = &rows[if readout == Readout::Mean {
                0
            } else {
                rows.len() - 1
            }..];
            let expected = read.iter().map(of_row).sum::<f32>() / read.len() as f32;
            assert!(
                (score - expected).abs() < 1e-4,
                "{readout:?}: {score}, {expected}"
            );
        }
    }
}
