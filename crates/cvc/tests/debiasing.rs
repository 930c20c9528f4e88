//! The debiasing losses against PyTorch, from `python/reference/debiasing.py`.

use cvcqa_cvc::burn::prelude::*;
use cvcqa_cvc::{
    Adaptor, AdaptorForm, AdaptorInput, AdaptorKind, BiasProduct, BranchLogits,
    ConfidenceRegularization, CvcLoss, LearnedMixin, Loss, LossInput, QaInfomax, Reweight,
    SlotStates, Slots,
};
use serde_json::Value;

const COUNTS: [usize; 3] = [3, 2, 4];
const GOLD: [usize; 3] = [2, 0, 1];
const WIDTH: usize = 3;

fn reference() -> Value {
    serde_json::from_str(include_str!("debiasing.json")).unwrap()
}

fn parse<T: serde::de::DeserializeOwned>(json: &Value) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

fn tensor(json: &Value) -> Tensor<1> {
    Tensor::from_floats(&parse::<Vec<f32>>(json)[..], &Device::flex())
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], name: &str) {
    let is_close = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(
        is_close && actual.len() == expected.len(),
        "{name}: {actual:?} against {expected:?}"
    );
}

fn losses() -> [(&'static str, Box<dyn Loss>); 5] {
    [
        ("reweight", Box::new(Reweight::default())),
        ("bias-product", Box::new(BiasProduct::default())),
        ("learned-mixin", Box::new(LearnedMixin::new(0.0))),
        ("learned-mixin-h", Box::new(LearnedMixin::new(0.3))),
        (
            "confidence-regularization",
            Box::new(ConfidenceRegularization::default()),
        ),
    ]
}

/// The input with these flat probabilities, and the logits and the gate that it tracks.
fn input(bias: Tensor<1>, teacher: Tensor<1>) -> (LossInput, [Tensor<1>; 2]) {
    let (reference, slots) = (reference(), Slots::from_counts(&COUNTS, &Device::flex()));
    let [logits, gate] =
        ["logits", "gate"].map(|name| tensor(&reference[name]).autodiff().require_grad());
    let [bias, teacher] =
        [bias, teacher].map(|flat| slots.zero_masked(Slots::spread(flat, &COUNTS)));
    let mut branches = BranchLogits::new(slots, Slots::spread(logits.clone(), &COUNTS), Vec::new());
    branches.features = vec![tensor(&reference["features"]).reshape([COUNTS.len(), WIDTH])];
    let mut input = LossInput::new(branches, GOLD.into());
    (input.bias, input.teacher) = (Some(bias), Some(teacher));
    for (name, first, rows) in [("gate.weight", 0, WIDTH), ("gate.bias", WIDTH, 1)] {
        input.weights.insert(
            name.into(),
            gate.clone().narrow(0, first, rows).reshape([rows, 1]),
        );
    }
    (input, [logits, gate])
}

fn usual_input() -> (LossInput, [Tensor<1>; 2]) {
    input(
        tensor(&reference()["bias"]),
        tensor(&reference()["teacher"]),
    )
}

#[test]
fn each_loss_and_its_gradient_match_with_a_frozen_bias_and_with_a_branch() {
    for ((name, loss), is_joint) in losses()
        .iter()
        .flat_map(|each| [(each, false), (each, true)])
    {
        let ((mut input, [logits, _]), expected) = (usual_input(), &reference()[name]);
        let branch = input
            .bias
            .clone()
            .unwrap()
            .clamp_min(1e-9)
            .log()
            .autodiff()
            .require_grad();
        if is_joint {
            (input.logits.shortcuts, input.bias) = (vec![branch.clone()], None);
        }
        let rows = loss.per_row(&input);
        let gradients = rows.clone().sum().backward();
        assert_close(&values(rows), &values(tensor(&expected["losses"])), name);
        assert_close(
            &values(logits.grad(&gradients).unwrap()),
            &values(tensor(&expected["gradients"])),
            name,
        );
        assert!(
            branch.grad(&gradients).is_none(),
            "{name} does not train its bias"
        );
    }
}

#[test]
fn values_and_gradients_stay_finite_when_the_bias_is_sure() {
    let right = [0., 0., 1., 1., 0., 0., 1., 0., 0.];
    let wrong = [1., 0., 0., 0., 1., 0., 0., 0., 1.];
    for (name, loss) in losses() {
        for (sure, mean) in [
            (right, None),
            (right, Some(1.0)),
            (wrong, None),
            (wrong, Some(0.0)),
        ] {
            let sure = Tensor::from_floats(sure, &Device::flex());
            let (mut input, tracked) = input(sure.clone(), sure);
            input.mean_gold_bias = mean;
            let rows = loss.per_row(&input);
            let gradients = rows.clone().sum().backward();
            let gradients = tracked.iter().filter_map(|each| each.grad(&gradients));
            let all = Vec::from_iter(gradients.chain([rows]).flat_map(values));
            assert!(
                all.len() >= 12 && all.iter().all(|value| value.is_finite()),
                "{name}: {all:?}"
            );
        }
    }
}

#[test]
fn bias_product_is_cvcs_fused_loss_with_one_shortcut() {
    let (mut input, _) = usual_input();
    let branch = input.bias.take().unwrap().clamp_min(1e-9).log();
    input.logits.shortcuts = vec![branch.clone()];
    let fused = CvcLoss::default().per_row(&input.logits, &GOLD)
        - input.logits.slots.cross_entropy(branch, &GOLD);
    assert_close(
        &values(fused),
        &values(tensor(&reference()["bias-product"]["losses"])),
        "cvc",
    );
}

#[test]
fn an_ablated_c_is_a_distance_or_a_constant() {
    let (mut input, _) = usual_input();
    input.logits.shortcuts = vec![input.bias.take().unwrap().clamp_min(1e-9).log()];
    let c = |kind| {
        let adaptor = Adaptor::random(
            AdaptorForm::new(kind, AdaptorInput::Sorted, 0),
            1,
            0,
            &Device::flex(),
        );
        values(adaptor.starting_at(0.8).c(&input.logits).unwrap().remove(0))
    };
    assert_close(
        &c(AdaptorKind::Js),
        &values(tensor(&reference()["js"])),
        "js",
    );
    assert_close(
        &c(AdaptorKind::Euclidean),
        &values(tensor(&reference()["euclidean"])),
        "euclidean",
    );
    assert_eq!(c(AdaptorKind::Constant), [0.8; 3]);
}

#[test]
fn qainfomax_matches_and_is_cross_entropy_where_there_is_no_answer_to_compare() {
    let (reference, device) = (&reference()["infomax"], Device::flex());
    let (mut counts, mut of_slots, mut first) = (Vec::new(), Vec::new(), 0);
    for length in parse::<Vec<usize>>(&reference["lengths"]) {
        counts.extend([length + 1; 2]);
        of_slots.extend(vec![
            Vec::from_iter(
                [0].into_iter().chain(first..first + length)
            );
            2
        ]);
        first += length;
    }
    let gold = parse::<Vec<[usize; 2]>>(&reference["answers"])
        .concat()
        .iter()
        .map(|token| token + 1)
        .collect();
    let logits = Slots::spread(tensor(&reference["logits"]), &counts);
    let mut input = LossInput::new(
        BranchLogits::new(Slots::from_counts(&counts, &device), logits, Vec::new()),
        gold,
    );
    input.states = Some(SlotStates::new(
        tensor(&reference["states"]).reshape([first, WIDTH]),
        of_slots,
    ));
    let loss = QaInfomax::new(0.0);
    input.weights = loss.initial_weights(WIDTH, &device);
    for name in ["global", "local"] {
        input.weights.insert(
            format!("{name}.weight"),
            tensor(&reference[name]).reshape([WIDTH; 2]),
        );
    }

    let by_example = loss.per_row(&input).reshape([3, 2]).mean_dim(1);
    assert_close(
        &values(by_example),
        &values(tensor(&reference["losses"])),
        "qainfomax",
    );

    input.gold[2..].fill(0);
    assert_close(
        &values(loss.per_row(&input)),
        &values(input.cross_entropy() * (2.0 / 3.0)),
        "alone",
    );
}
