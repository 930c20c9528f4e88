//! Node selection: that HGNN learns, its thresholds, and what its answers do not depend on.

use cvcqa_data::{Answer, Document, Example, SelectExample};
use cvcqa_datasets::generate_select_sample;
use cvcqa_engine::cvcqa_models::Aggregation;
use cvcqa_engine::{
    Answering, Evaluation, Inference, Method, Model, Report, Rule, SelectPrediction, score_answers,
};

use crate::fixture::Fixture;

fn page(nodes: &[&str], selected: &[usize]) -> Example {
    let document = Document::new(nodes.iter().copied());
    SelectExample::new(nodes.concat(), document, "Who left?", Some(selected.into())).into()
}

/// Nine nodes, of which up to two have a name.
fn find_the_names(count: usize, shift: usize) -> Vec<Example> {
    let example = |index: usize| {
        let names = &[(index + shift) % 9, (5 * index / 3) % 9][..index % 3];
        let node = |node| {
            if names.contains(&node) {
                "rain Ivo snow"
            } else {
                ["rain hail snow", "snow rain"][node % 2]
            }
        };
        page(&(0..9).map(node).collect::<Vec<_>>(), names)
    };
    (0..count).map(example).collect()
}

fn predict(model: &Model, examples: &[Example], inference: Inference) -> Vec<SelectPrediction> {
    let predictions = model.predict(examples, inference, &mut ()).unwrap();
    let selections = predictions.iter().map(|answer| answer.as_select().unwrap());
    selections.cloned().collect()
}

fn f1(report: &Report, row: usize) -> f64 {
    report.results[row].metrics.values["f1"]
}

/// A short CVC run on the generated sample, in several windows.
fn on_the_sample() -> (Fixture, Vec<Example>) {
    let valid = generate_select_sample(24, 0.85, 2);
    let mut fixture = Fixture::on(generate_select_sample(48, 0.85, 1), valid.clone(), 1);
    (fixture.settings.batch_size, fixture.settings.max_length) = (8, 28);
    (fixture, valid)
}

#[test]
fn each_architecture_learns_to_choose_nodes_from_any_window_or_none() {
    let mut fixture = Fixture::on(find_the_names(36, 0), find_the_names(12, 1), 1);
    let settings = &mut fixture.settings;
    (settings.method, settings.max_length) = (Method::Ct, 20);
    (settings.epochs, settings.batch_size) = (Some(40), 4);
    let test = find_the_names(18, 4);
    for (run, hops, aggregation) in [
        ("bert", 0, Aggregation::Fused),
        ("fused", 4, Aggregation::Fused),
        ("pipeline", 2, Aggregation::Pipeline),
    ] {
        (fixture.settings.hops, fixture.settings.aggregation) = (hops, aggregation);
        fixture.train(run);
        let report = Evaluation::new("test").run(&fixture.model(run), &test, &mut ());
        assert!(f1(&report.unwrap(), 0) > 95.0, "{run}");
    }
}

#[test]
fn the_thresholds_that_a_run_keeps_are_the_best_on_valid() {
    let (fixture, valid) = on_the_sample();
    let summary = fixture.train("run");
    let evaluate = |threshold| {
        let mut answering = Answering::default();
        answering.threshold = threshold;
        let model = fixture.model("run").answering(answering).unwrap();
        Evaluation::new("valid")
            .run(&model, &valid, &mut ())
            .unwrap()
    };
    let own = evaluate(None);
    assert!((f1(&own, 0) - summary.valid_score.unwrap()).abs() < 1e-4);
    assert_eq!(f1(&evaluate(summary.threshold), 0), f1(&own, 0));
    assert_eq!(f1(&evaluate(summary.mv_threshold), 1), f1(&own, 1));
    assert_ne!(summary.threshold, summary.mv_threshold);
    for tenths in -5..10 {
        let other = evaluate(Some(tenths as f32 / 10.0));
        assert!((0..2).all(|row| f1(&other, row) <= f1(&own, row) + 1e-4));
    }
}

#[test]
fn an_answer_does_not_depend_on_its_batch_and_an_empty_document_has_none() {
    let (fixture, mut examples) = on_the_sample();
    fixture.train("run");
    let model = fixture.model("run");
    examples.splice(1..1, [page(&[], &[]), page(&["", " "], &[])]);
    for inference in [Inference::Iv, Inference::Mv] {
        let together = predict(&model, &examples, inference);
        for (example, expected) in examples.chunks(1).zip(&together) {
            assert_eq!(&predict(&model, example, inference)[0], expected);
        }
        assert!(together[1].scores.is_empty() && together[2].scores.len() == 2);
    }
    let error = model.predict(&[page(&["a"], &[1])], Inference::Iv, &mut ());
    assert!(error.unwrap_err().to_string().contains("has a node that"));
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one() {
    let (fixture, _) = on_the_sample();
    let unbroken = fixture.train("unbroken");
    fixture.train_until("resumed", 8);
    let resumed = fixture.resume("resumed").unwrap().run(&mut ()).unwrap();
    assert_eq!(resumed, unbroken);
    let weights = |run| fixture.numbers(&format!("{run}/model.safetensors"), "");
    assert!(weights("resumed") == weights("unbroken"));
}

#[test]
fn rules_choose_by_place_and_by_words() {
    let examples = [page(&["", "Rain fell.", "It was cold.", "Ivo left."], &[3])];
    let selected = |rule, inference| {
        predict(&Model::from_rule(rule), &examples, inference)
            .remove(0)
            .selected
    };
    assert_eq!(selected(Rule::FirstK, Inference::FirstK), [1, 2]);
    assert_eq!(selected(Rule::Bm25, Inference::Bm25), [3]);
}

#[test]
fn scores_are_means_over_documents_with_empty_sets_included() {
    let examples = [
        page(&["a", "b", "c"], &[0, 2]),
        page(&["d", "e"], &[]),
        page(&["f"], &[0]),
        page(&["g"], &[]),
    ];
    let answers = [Some(vec![0]), Some(vec![]), Some(vec![]), None];
    let answers = answers.map(|nodes| nodes.map(Answer::Nodes));
    let report = score_answers("test", &examples, &answers).unwrap();
    // (P, R, F1) are (1, 1/2, 2/3), (1, 1, 1) and (1, 0, 0); a missing answer is wrong throughout.
    for (name, expected) in [
        ("precision", 75.0),
        ("recall", 37.5),
        ("f1", 125.0 / 3.0),
        ("accuracy", 25.0),
    ] {
        let value = report.results[0].metrics.values[name];
        assert!((value - expected).abs() < 1e-4, "{name} is {value}");
    }
}
