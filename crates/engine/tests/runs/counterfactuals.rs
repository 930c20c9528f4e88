//! Training on counterfactual examples, and self-distillation.

use cvcqa_datasets::{generate_select_sample, generate_span_sample};
use cvcqa_engine::{Compute, Event, Method, Observer, Precision};

use crate::fixture::Fixture;

fn spans() -> Fixture {
    Fixture::on(generate_span_sample(16, 1), generate_span_sample(8, 2), 1)
}

#[derive(Default)]
struct Losses(Vec<f32>);

impl Observer for Losses {
    fn notify(&mut self, event: Event) {
        if let Event::Stepped { loss, .. } = event {
            self.0.push(loss);
        }
    }
}

/// The last two.
fn losses(fixture: &Fixture, run: &str) -> Vec<f32> {
    let mut losses = Losses::default();
    fixture.start(run).unwrap().run(&mut losses).unwrap();
    // Those of a bias model or a teacher come first.
    losses.0.split_off(losses.0.len() - 2)
}

#[test]
fn every_method_takes_them_and_each_epoch_has_new_ones() {
    use Method::*;
    let nodes = || Fixture::on(generate_select_sample(16, 0.0, 1), Vec::new(), 1);
    let baselines = [
        Ct,
        Cvc,
        BiasProduct,
        LearnedMixinH,
        ConfidenceRegularization,
    ];
    for (mut fixture, methods) in [
        (Fixture::new(), &baselines[..]),
        (spans(), &baselines[..]),
        (nodes(), &baselines[..2]),
    ] {
        // One batch is an epoch, and nothing is learned, so only the examples can change the loss.
        let settings = &mut fixture.settings;
        (
            settings.batch_size,
            settings.epochs,
            settings.learning_rate,
            settings.dropout,
        ) = (16, Some(2), 1e-12, Some(0.0));
        for &method in methods {
            let [plain, changed] = [0.0, 1.0].map(|share| {
                (fixture.settings.method, fixture.settings.counterfactuals) = (method, share);
                losses(&fixture, &format!("{method}-{share}"))
            });
            let is_same = |a: f32, b: f32| (a - b).abs() < 1e-5;
            assert!(is_same(plain[0], plain[1]), "{method}: {plain:?}");
            assert!(
                !is_same(changed[0], plain[0]) && !is_same(changed[0], changed[1]),
                "{method}: {changed:?}"
            );
        }
    }
}

#[test]
fn self_distillation_costs_nothing_until_the_model_or_the_passage_changes() {
    let mut fixture = spans();
    let settings = &mut fixture.settings;
    (
        settings.method,
        settings.self_distillation,
        settings.dropout,
    ) = (Method::Ct, 1.0, Some(0.0));
    assert!(losses(&fixture, "unchanged")[0].abs() < 1e-4);
    fixture.settings.counterfactuals = 1.0;
    assert!(losses(&fixture, "changed")[0] > 0.01);
}

#[test]
fn a_run_with_both_resumes_exactly_in_either_precision() {
    for precision in [Precision::F32, Precision::Bf16] {
        let mut fixture = spans();
        fixture.compute = Compute::cpu().with_precision(precision).unwrap();
        let settings = &mut fixture.settings;
        (
            settings.batch_size,
            settings.counterfactuals,
            settings.self_distillation,
        ) = (4, 0.7, 0.5);
        fixture.train("unbroken");
        fixture.train_until("broken", 3);
        fixture.resume("broken").unwrap().run(&mut ()).unwrap();
        let [unbroken, broken] = ["unbroken", "broken"]
            .map(|run| fixture.numbers(&format!("{run}/model.safetensors"), ""));
        assert!(unbroken == broken, "{precision}");
    }
}
