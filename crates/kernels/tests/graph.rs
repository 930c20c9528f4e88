//! The graph product and its reference implementation against the dense formula, worked from the edges' definitions.

use cvcqa_kernels::burn::prelude::*;
use cvcqa_kernels::{Edges, Graph, Packing, plain, propagate};
use proptest::prelude::*;

/// `D^-1/2 (A + I) D^-1/2`, for documents given as their sentences' lengths.
fn dense(documents: &[Vec<usize>], edges: Edges) -> Vec<Vec<f64>> {
    // The document and sentence of each row, and whether it ends the sentence.
    let mut rows = Vec::new();
    for (document, lengths) in documents.iter().enumerate() {
        for (sentence, &length) in lengths.iter().enumerate() {
            rows.extend((1..=length).map(|place| (document, sentence, place == length)));
        }
    }
    let is_hub = |row: usize| rows[row].1 == 0 && rows[row].2;
    let joined = |a: usize, b: usize| {
        let by_kind = (edges.intra && rows[a].1 == rows[b].1)
            || (edges.inter && rows[a].2 && rows[b].2)
            || (edges.global && (is_hub(a) || is_hub(b)));
        f64::from(a == b || (rows[a].0 == rows[b].0 && by_kind))
    };
    let all = 0..rows.len();
    let degree = |a| all.clone().map(|b| joined(a, b)).sum::<f64>();
    let degrees: Vec<_> = all.clone().map(degree).collect();
    let weight = |a: usize, b: usize| joined(a, b) / (degrees[a] * degrees[b]).sqrt();
    let row = |a| all.clone().map(|b| weight(a, b)).collect();
    all.clone().map(row).collect()
}

fn numbers(count: usize, seed: usize) -> Vec<f32> {
    let number = |i: usize| ((i * i % 1009 + 31 * seed) as f32).sin();
    (0..count).map(number).collect()
}

fn largest_error(actual: Tensor<2>, expected: impl Fn(usize, usize) -> f64) -> f64 {
    let width = actual.dims()[1];
    let actual: Vec<f32> = actual.try_into_vec_as().unwrap();
    let error = |(i, &value): (usize, &f32)| f64::from(value) - expected(i / width, i % width);
    let errors = actual.iter().enumerate().map(error).map(f64::abs);
    errors.max_by(f64::total_cmp).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn values_and_gradients_are_the_dense_formula_s_for_every_choice_of_edges(
        documents in prop::collection::vec(prop::collection::vec(1..5usize, 1..45), 1..5),
        width in 1..20usize,
    ) {
        let sentences = Packing::from_lengths(documents.concat());
        let rows = sentences.rows();
        let (input, above) = (numbers(rows * width, 0), numbers(rows * width, 1));
        let tensor = |values: &[f32]| {
            let data = TensorData::new(values.to_vec(), [rows, width]);
            Tensor::<2>::from_data(data, &Device::flex()).autodiff()
        };
        for bits in 0..8 {
            let edges = Edges { intra: bits & 1 > 0, inter: bits & 2 > 0, global: bits & 4 > 0 };
            let counts = Packing::from_lengths(documents.iter().map(Vec::len));
            let graph = Graph::new(sentences.clone(), counts, edges);
            let matrix = dense(&documents, edges);
            for operation in [propagate, plain::propagate] {
                let tracked = tensor(&input).require_grad();
                let output = operation(tracked.clone(), &graph);
                let gradients = (output.clone() * tensor(&above)).sum().backward();
                let of_values = largest_error(output, |row, column| {
                    (0..rows).map(|k| matrix[row][k] * f64::from(input[k * width + column])).sum()
                });
                let of_gradients = largest_error(tracked.grad(&gradients).unwrap(), |row, column| {
                    (0..rows).map(|k| matrix[k][row] * f64::from(above[k * width + column])).sum()
                });
                prop_assert!(of_values < 1e-5 && of_gradients < 1e-5, "{edges:?}");
            }
        }
    }
}
