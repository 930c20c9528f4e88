//! Reference implementations of the fused operations, written with burn's own tensor operations.
//!
//! These run where no kernel does, and test the kernels. Each has the arguments and shapes of
//! the function of the same name at the crate's root. They compute in the precision of their first
//! argument and cast parameters to it, so `f32` weights can serve `bf16` activations; softmax and
//! layer norm always run in `f32`.

mod attention;

use burn::prelude::*;
use burn::tensor::{DType, IndexingUpdateOp, activation};

use crate::dropout::{COLUMN_STEP, DRAW_BITS, ROUNDS};
use crate::graph::{DocumentSum, Vertex};
use crate::{AdamW, Affine, Dropout, Graph, Moments, Recurrence, Rotary};
pub use attention::{attention, relative_attention};

/// The reference implementation of [`crate::linear`].
pub fn linear(input: Tensor<2>, layer: Affine<2>) -> Tensor<2> {
    let dtype = input.dtype();
    input.matmul(layer.weight.cast(dtype).transpose()) + layer.bias.cast(dtype).unsqueeze()
}

/// The reference implementation of [`crate::feed_forward`].
pub fn feed_forward(input: Tensor<2>, expand: Affine<2>, contract: Affine<2>) -> Tensor<2> {
    linear(activation::gelu(linear(input, expand)), contract)
}

/// The reference implementation of [`crate::gated_feed_forward`].
pub fn gated_feed_forward(
    input: Tensor<2>,
    expand: Affine<2>,
    contract: Affine<2>,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    let units = contract.weight.dims()[1];
    let expanded = linear(input, expand);
    let gates = expanded.clone().narrow(1, units, units);
    let activated = activation::gelu(expanded.narrow(1, 0, units)) * gates;
    linear(self::dropout(activated, dropout), contract)
}

/// The reference implementation of [`crate::rotate`].
pub fn rotate(input: Tensor<2>, rotary: &Rotary) -> Tensor<2> {
    let dtype = input.dtype();
    let [rows, width] = input.dims();
    let head_width = rotary.head_width;
    let table = TensorData::new(
        rotary.table.to_vec(),
        [rotary.table.len() / head_width, head_width],
    );
    let angles = lookup(Tensor::from_data(table, &input.device()), &rotary.positions);
    // [rows, heads * head_width] to two of [rows, heads, head_width / 2]
    let halves = |matrix: Tensor<2>, heads: usize| {
        let by_head = matrix.reshape([rows, heads, head_width]);
        [0, head_width / 2].map(|first| by_head.clone().narrow(2, first, head_width / 2))
    };
    let [cosines, sines] = halves(angles, 1);
    let [x, y] = halves(input.cast(DType::F32), width / head_width);
    let turned = vec![
        x.clone() * cosines.clone() - y.clone() * sines.clone(),
        y * cosines + x * sines,
    ];
    Tensor::cat(turned, 2).reshape([rows, width]).cast(dtype)
}

/// The reference implementation of [`crate::add_norm`].
pub fn add_norm(
    input: Tensor<2>,
    residual: Tensor<2>,
    norm: Affine<1>,
    epsilon: f32,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    let dtype = input.dtype();
    let sum = self::dropout(input.cast(DType::F32), dropout) + residual.cast(DType::F32);
    layer_norm(sum, norm, epsilon).cast(dtype)
}

/// The reference implementation of [`crate::layer_norm`].
pub fn layer_norm(input: Tensor<2>, norm: Affine<1>, epsilon: f32) -> Tensor<2> {
    let dtype = input.dtype();
    let input = input.cast(DType::F32);
    let centred = input.clone() - input.mean_dim(1);
    let deviation = (centred.clone().square().mean_dim(1) + epsilon).sqrt();
    (centred / deviation * norm.weight.unsqueeze() + norm.bias.unsqueeze()).cast(dtype)
}

/// The reference implementation of [`crate::dropout()`].
pub fn dropout(input: Tensor<2>, dropout: Option<Dropout>) -> Tensor<2> {
    let Some(dropout) = dropout else { return input };
    let [rows, width] = input.dims();
    let keys = (0..rows).map(|row| dropout.key(row));
    let mask = mask(&dropout, keys, 0..width as u32, &input.device()).cast(input.dtype());
    input * mask
}

/// The reference implementation of [`crate::lookup`].
pub fn lookup(table: Tensor<2>, indices: &[u32]) -> Tensor<2> {
    let indices = integers(indices.iter().copied(), &table.device());
    table.select(0, indices)
}

/// The reference implementation of [`crate::propagate`].
pub fn propagate(input: Tensor<2>, graph: &Graph) -> Tensor<2> {
    let (device, dtype, [rows, width]) = (input.device(), input.dtype(), input.dims());
    let each = |of: &dyn Fn(&Vertex) -> u32| graph.vertices.iter().map(of).collect::<Vec<_>>();
    let column = |of: &dyn Fn(&Vertex) -> f32| {
        let values: Vec<_> = graph.vertices.iter().map(of).collect();
        Tensor::<2>::from_data(TensorData::new(values, [rows, 1]), &device)
    };
    // Adds each row of `values` to the one of `count` sums that `places` names.
    let sums = |values: Tensor<2>, places: &[u32], count: usize| {
        let places = integers(places.iter().copied(), &device);
        let zeros = Tensor::zeros([count, width], (&device, DType::F32));
        zeros.select_assign(0, places, values, IndexingUpdateOp::Add)
    };

    let scale = column(&|vertex| vertex.scale);
    let scaled = input.cast(DType::F32) * scale.clone();
    let (sentences, documents) = (graph.sentences.sequences(), graph.documents.sequences());
    let sentence_of_row = each(&|vertex| vertex.sentence);
    let by_sentence = sums(scaled.clone(), &sentence_of_row, sentences);
    let marker_rows = (0..sentences).map(|sentence| graph.marker(sentence) as u32);
    let marker_rows: Vec<_> = marker_rows.collect();
    let document_of_marker = |&row: &u32| graph.vertices[row as usize].document;
    let document_of_sentence: Vec<_> = marker_rows.iter().map(document_of_marker).collect();
    let markers = lookup(scaled.clone(), &marker_rows);
    let firsts = graph.documents.ranges().map(|own| own.start as u32);
    // In the order of `DocumentSum`.
    let by_document = vec![
        lookup(markers.clone(), &firsts.collect::<Vec<_>>()),
        sums(markers, &document_of_sentence, documents),
        sums(by_sentence.clone(), &document_of_sentence, documents),
    ];
    let by_document = Tensor::cat(by_document, 1).reshape([DocumentSum::COUNT * documents, width]);

    let read = each(&|vertex| vertex.reads.map_or(0, |sum| sum.row(vertex.document)) as u32);
    let neighbours = scaled * column(&|vertex| vertex.own.into())
        + lookup(by_sentence, &sentence_of_row) * column(&|vertex| vertex.reads_sentence.into())
        + lookup(by_document, &read) * column(&|vertex| vertex.reads.is_some().into());
    (neighbours * scale).cast(dtype)
}

/// The reference implementation of [`crate::lstm`]. It takes a dozen operations for each step.
pub fn lstm(gates: Tensor<2>, weight: Tensor<2>, order: &Recurrence) -> Tensor<2> {
    let shape = [order.steps[0].len(), weight.dims()[1]];
    let mut cell = Tensor::<2>::zeros(shape, (&gates.device(), gates.dtype()));
    let (weight, mut states) = (weight.cast(gates.dtype()).transpose(), vec![cell.clone()]);
    for step in order.steps.iter() {
        let state = states[states.len() - 1].clone().narrow(0, 0, step.len());
        let all = lookup(gates.clone(), step) + state.matmul(weight.clone());
        let [input, forget, candidate, output] =
            [0, 1, 2, 3].map(|gate| all.clone().narrow(1, gate * shape[1], shape[1]));
        cell = activation::sigmoid(forget) * cell.narrow(0, 0, step.len())
            + activation::sigmoid(input) * candidate.tanh();
        states.push(activation::sigmoid(output) * cell.clone().tanh());
    }
    let mut places = vec![0; gates.dims()[0]];
    (0..)
        .zip(order.steps.concat())
        .for_each(|(place, row)| places[row as usize] = place);
    lookup(Tensor::cat(states.split_off(1), 0), &places)
}

/// The reference implementation of [`crate::sum_of_squares`].
pub fn sum_of_squares(tensors: &[Tensor<1>]) -> f64 {
    let sums = tensors.iter().map(|tensor| tensor.clone().square().sum());
    sums.reduce(|total, sum| total + sum)
        .map_or(0.0, Tensor::into_scalar)
}

/// The reference implementation of [`AdamW::update`].
pub fn adamw(
    settings: &AdamW,
    parameter: Tensor<1>,
    gradient: Tensor<1>,
    moments: Moments,
) -> (Tensor<1>, Moments) {
    let AdamW {
        learning_rate,
        betas,
        epsilon,
        weight_decay,
        gradient_scale,
        ..
    } = *settings;
    let (mean_correction, root_correction) = settings.corrections();
    let gradient = gradient * gradient_scale;
    let mean = moments.mean * betas.0 + gradient.clone() * (1.0 - betas.0);
    let variance = moments.variance * betas.1 + gradient.square() * (1.0 - betas.1);
    let change = mean.clone() * (learning_rate * mean_correction)
        / (variance.clone().sqrt() * root_correction + epsilon);
    (
        parameter * (1.0 - learning_rate * weight_decay) - change,
        Moments { mean, variance },
    )
}

/// The kernels' mask as `[keys, columns]` multipliers, hashed on the device.
fn mask(
    dropout: &Dropout,
    keys: impl Iterator<Item = u32>,
    columns: impl Iterator<Item = u32>,
    device: &Device,
) -> Tensor<2> {
    // Tensors hold signed integers, whose shift copies the sign bit.
    let shifted = |state: Tensor<2, Int>, shift: u32| {
        state
            .bitwise_right_shift_scalar(shift)
            .bitwise_and_scalar(u32::MAX >> shift)
    };
    let columns = integers(
        columns.map(|column| column.wrapping_mul(COLUMN_STEP)),
        device,
    );
    let mut state = integers(keys, device).unsqueeze_dim::<2>(1) + columns.unsqueeze_dim(0);
    for (shift, multiplier) in ROUNDS {
        state = state
            .clone()
            .bitwise_xor(shifted(state, shift))
            .mul_scalar(multiplier);
    }
    let kept = shifted(state, 32 - DRAW_BITS).greater_equal_scalar(dropout.threshold);
    kept.float() * dropout.scale
}

fn integers(values: impl Iterator<Item = u32>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<i32> = values.map(u32::cast_signed).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), (device, DType::I32))
}
