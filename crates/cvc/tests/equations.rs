//! Losses and inferences against `python/reference/losses.py`, and against values worked by hand.

use cvcqa_cvc::burn::prelude::*;
use cvcqa_cvc::{Adaptor, AdaptorInput, BranchLogits, CvcLoss, Fusion, LossKind, Slots};
use serde_json::Value;

const KINDS: [(&str, LossKind); 3] = [
    ("e", LossKind::Le),
    ("e1", LossKind::Le1),
    ("e2", LossKind::Le2),
];
const FUSIONS: [(&str, Fusion); 2] = [("log", Fusion::Log), ("literal", Fusion::Literal)];

fn reference() -> Value {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

/// Nested arrays, flat; a boolean is 0 or 1, and null is NaN.
fn numbers(json: &Value) -> Vec<f32> {
    match json {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Bool(live) => vec![f32::from(*live)],
        other => vec![other.as_f64().unwrap_or(f64::NAN) as f32],
    }
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

fn inputs(reference: &Value) -> (BranchLogits, Vec<usize>) {
    let matrix =
        |json| Tensor::<2>::from_data(TensorData::new(numbers(json), [3, 10]), &Device::flex());
    let tracked = |json| matrix(json).autodiff().require_grad();
    let slots = Slots::new(matrix(&reference["mask"]).greater_scalar(0.5));
    let shortcuts = reference["shortcuts"]
        .as_array()
        .unwrap()
        .iter()
        .map(tracked)
        .collect();
    let gold = numbers(&reference["gold"])
        .into_iter()
        .map(|gold| gold as usize)
        .collect();
    (
        BranchLogits::new(slots, tracked(&reference["robust"]), shortcuts),
        gold,
    )
}

#[track_caller]
fn assert_close<const D: usize>(actual: Tensor<D>, expected: &Value) {
    let (actual, expected) = (values(actual), numbers(expected));
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.into_iter().zip(expected) {
        let close = if expected.is_nan() {
            actual < -1e9
        } else {
            (actual - expected).abs() < 1e-5
        };
        assert!(close, "{actual} against {expected}");
    }
}

fn small(robust: [f32; 3], shortcut: [f32; 3], live: usize) -> BranchLogits {
    let device = Device::flex();
    let tracked = |row: [f32; 3]| {
        Tensor::from_floats([row], &device)
            .autodiff()
            .require_grad()
    };
    let slots = Slots::new(Tensor::from_data(
        [[0, 1, 2].map(|slot| slot < live)],
        &device,
    ));
    BranchLogits::new(slots, tracked(robust), vec![tracked(shortcut)])
}

#[test]
fn every_loss_and_its_gradients_match_the_reference() {
    let reference = reference();
    for ((kind_name, kind), (fusion_name, fusion)) in KINDS
        .into_iter()
        .flat_map(|kind| FUSIONS.map(|fusion| (kind, fusion)))
    {
        let mut cases = reference["cases"].as_array().unwrap().iter();
        let case = cases
            .find(|case| case["loss_kind"] == kind_name && case["fusion"] == fusion_name)
            .unwrap();
        let (logits, gold) = inputs(&reference);

        let loss = CvcLoss::new(kind, fusion).per_row(&logits, &gold).mean();
        let gradients = loss.backward();

        assert_close(loss, &case["loss"]);
        assert_close(
            logits.robust.grad(&gradients).unwrap(),
            &case["robust_gradient"],
        );
        for (index, shortcut) in logits.shortcuts.iter().enumerate() {
            assert_close(
                shortcut.grad(&gradients).unwrap(),
                &case["shortcut_gradients"][index],
            );
        }
    }
}

#[test]
fn without_shortcuts_the_loss_is_conventional() {
    let reference = reference();
    let (mut logits, gold) = inputs(&reference);
    logits.shortcuts.clear();

    let loss = CvcLoss::default().per_row(&logits, &gold).mean();

    assert_close(
        logits.robust.grad(&loss.backward()).unwrap(),
        &reference["conventional"]["robust_gradient"],
    );
    assert_close(loss, &reference["conventional"]["loss"]);
}

#[test]
fn both_inferences_match_the_reference() {
    let reference = reference();
    let (logits, gold) = inputs(&reference);
    assert_close(logits.iv(), &reference["iv"]);

    for (name, input, inputs) in [
        ("sorted", AdaptorInput::Sorted, 17),
        ("positional", AdaptorInput::Positional(10), 21),
    ] {
        let mut cases = reference["adaptors"].as_array().unwrap().iter();
        let case = cases.find(|case| case["kind"] == name).unwrap();
        let adaptor = Adaptor::from_weights(input, 2, |name| {
            let (shortcut, weight) = name.strip_prefix("adaptors.")?.split_once('.')?;
            let n: f32 = shortcut.parse().ok()?;
            let series = |count: usize, term: &dyn Fn(f32) -> f32| {
                (0..count).map(|i| term(i as f32)).collect()
            };
            let values: Vec<f32> = match weight {
                "hidden.weight" => series(100 * inputs, &|i| 0.5 * (1.0 + n + i).sin()),
                "hidden.bias" => series(100, &|h| 0.1 * h.cos()),
                "output.weight" => series(100, &|h| 0.2 * (2.0 + n + 3.0 * h).sin()),
                _ => vec![-0.3],
            };
            Some(Tensor::from_floats(&values[..], &Device::flex()))
        });

        let c = adaptor.unwrap().c(&logits).unwrap();

        assert_close(Tensor::cat(c.clone(), 0), &case["c"]);
        assert_close(logits.mv(&c), &case["mv"]);
        assert_close(
            logits.slots.cross_entropy(logits.mv(&c), &gold).mean(),
            &case["loss"],
        );
    }
}

#[test]
fn a_small_case_worked_by_hand() {
    // r = (1/4, 3/4) and s = (9/10, 1/10), so r·s = (0.225, 0.075), which normalises to (3/4, 1/4).
    let logits = small([0.0, 3.0_f32.ln(), 50.0], [9.0_f32.ln(), 0.0, 50.0], 2);
    let loss = |fusion| CvcLoss::new(LossKind::Le, fusion).per_row(&logits, &[0]);
    assert_close(loss(Fusion::Log), &(-(0.75_f64 * 0.9).ln()).into());
    assert_close(
        loss(Fusion::Literal),
        &((1.0 + (-0.15_f64).exp()).ln() - 0.9_f64.ln()).into(),
    );

    // With c = 0.8 both live scores are negative, and the masked slot must still lose.
    let mv = logits.mv(&[Tensor::from_floats([[0.8]], &Device::flex())]);
    assert_close(mv, &serde_json::json!([-0.495, -0.005, null]));
}

#[test]
fn a_shortcut_that_is_sure_and_wrong_keeps_everything_finite() {
    for ((_, kind), (_, fusion)) in KINDS
        .into_iter()
        .flat_map(|kind| FUSIONS.map(|fusion| (kind, fusion)))
    {
        let logits = small([1.0, 0.0, 0.0], [-500.0, 500.0, 0.0], 2);
        let loss = CvcLoss::new(kind, fusion).per_row(&logits, &[0]);
        let gradient = logits.robust.grad(&loss.backward()).unwrap();
        assert!(
            values(loss)
                .into_iter()
                .chain(values(gradient))
                .all(f32::is_finite)
        );
    }
}

#[test]
fn the_sorted_adaptor_ignores_the_order_of_slots_and_the_positional_one_knows_its_width() {
    let c = |input, logits: BranchLogits| {
        Adaptor::random(input, 1, 7, &Device::flex())
            .c(&logits)
            .map(|c| values(c[0].clone())[0])
    };
    let forwards = || small([2.0, 0.0, 1.0], [0.0, 3.0, 1.0], 3);
    let backwards = || small([1.0, 0.0, 2.0], [1.0, 3.0, 0.0], 3);
    let change = |input| (c(input, forwards()).unwrap() - c(input, backwards()).unwrap()).abs();

    assert!(change(AdaptorInput::Sorted) < 1e-6);
    assert!(change(AdaptorInput::Positional(3)) > 1e-4);
    assert!(c(AdaptorInput::Positional(2), forwards()).is_err());
}

#[test]
fn scores_spread_into_their_rows() {
    let (device, counts) = (Device::flex(), [2, 3]);
    let spread = Slots::spread(
        Tensor::from_floats([1.0, 2.0, 3.0, 4.0, 5.0], &device),
        &counts,
    );
    let masked = Slots::from_counts(&counts, &device).mask(spread);
    assert_close(masked, &serde_json::json!([[1, 2, null], [3, 4, 5]]));
}

#[test]
fn a_wholly_masked_row_of_half_precision_scores_stays_finite() {
    use cvcqa_cvc::burn::tensor::DType;
    let device = Device::flex();
    let slots = Slots::from_counts(&[0, 2], &device);
    for precision in [DType::F16, DType::BF16] {
        let scores = Tensor::<2>::from_floats([[-20.0, -21.0]; 2], &device)
            .cast(precision)
            .cast(DType::F32);
        for output in [
            slots.probabilities(scores.clone()),
            slots.log_probabilities(scores),
        ] {
            assert!(output.into_data().iter::<f32>().all(f32::is_finite));
        }
    }
}
