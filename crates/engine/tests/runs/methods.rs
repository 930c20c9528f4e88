//! The debiasing baselines, their bias models, refitted adaptors and augmentation.

use std::fs;

use cvcqa_data::Example;
use cvcqa_datasets::{
    generate_pair_sample, generate_sample, generate_select_sample, generate_span_sample,
};
use cvcqa_engine::cvcqa_attacks::Attack;
use cvcqa_engine::cvcqa_cvc::AdaptorKind;
use cvcqa_engine::{
    Bias, BiasTraining, Error, Evaluation, Inference, Method, RunFolder, Training, View,
};
use serde_json::{Value, json};

use crate::fixture::{Fixture, StopAfter};

type Generate = fn(usize, u64) -> Vec<Example>;

const CHOICE: Generate = |count, seed| generate_sample(count, 0.85, seed);
const SPAN: Generate = generate_span_sample;
const PAIR: Generate = |count, seed| generate_pair_sample(count, 0.85, seed);
const SELECT: Generate = |count, seed| generate_select_sample(count, 0.85, seed);
const DEBIASING: [Method; 6] = [
    Method::Reweight,
    Method::BiasProduct,
    Method::Drift,
    Method::LearnedMixin,
    Method::LearnedMixinH,
    Method::ConfidenceRegularization,
];

/// Four steps, in one epoch.
fn fixture(generate: Generate) -> Fixture {
    let mut fixture = Fixture::on(generate(16, 1), generate(8, 2), 1);
    (fixture.settings.batch_size, fixture.settings.epochs) = (4, Some(1));
    fixture
}

fn lines(fixture: &Fixture, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture.path(file)).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn each_method_trains_each_task_to_other_weights_than_conventional_training() {
    for generate in [CHOICE, SPAN, PAIR] {
        let mut fixture = fixture(generate);
        fixture.settings.method = Method::Ct;
        fixture.train("ct");
        let ways = DEBIASING.into_iter().flat_map(|method| {
            [BiasTraining::Frozen, BiasTraining::Joint].map(|way| (method, way))
        });
        let is_span = generate(1, 0)[0].as_span().is_some();
        for (method, way) in
            ways.chain(is_span.then_some((Method::Qainfomax, BiasTraining::Frozen)))
        {
            (fixture.settings.method, fixture.settings.bias_training) = (method, way);
            let run = format!("{method}-{way:?}");
            fixture.train(&run);
            let report = Evaluation::new("test")
                .run(&fixture.model(&run), &generate(4, 3), &mut ())
                .unwrap();
            assert_eq!(
                (report.results.len(), report.results[0].method),
                (1, Some(method))
            );
            let numbers =
                |run: &str, prefix| fixture.numbers(&format!("{run}/model.safetensors"), prefix);
            assert_ne!(numbers(&run, "robust."), numbers("ct", "robust."), "{run}");
            assert_eq!(
                numbers(&run, "shortcuts.").is_empty(),
                way == BiasTraining::Frozen,
                "{run}"
            );
            let has_weights = matches!(
                method,
                Method::LearnedMixin | Method::LearnedMixinH | Method::Qainfomax
            );
            assert_eq!(
                numbers(&run, "loss.").iter().any(|&weight| weight != 0.0),
                has_weights,
                "{run}"
            );
        }
    }
}

#[test]
fn each_bias_is_kept_as_a_file_from_which_another_run_learns_the_same() {
    let biases = [
        (CHOICE, "question"),
        (CHOICE, "passage+question"),
        (SPAN, "tfidf"),
        (SPAN, "verbs"),
        (PAIR, "overlap"),
        (PAIR, "hypothesis-only"),
        (PAIR, "unshared"),
        (PAIR, "cbow"),
        (PAIR, "hand"),
    ];
    for (generate, bias) in biases {
        let mut fixture = fixture(generate);
        (fixture.settings.method, fixture.settings.bias) =
            (Method::BiasProduct, Some(bias.parse().unwrap()));
        // Several windows, for spans.
        fixture.settings.max_length = 32;
        fixture.train("first");
        fixture.settings.bias = Some(Bias::File(fixture.path("first/bias.jsonl")));
        fixture.train("second");
        assert!(!fixture.path("second/bias-model").exists());
        let [first, second] =
            ["first", "second"].map(|run| lines(&fixture, &format!("{run}/metrics.jsonl")));
        for (first, second) in first.iter().zip(&second).take(4) {
            let [first, second] = [first, second].map(|line| line["loss"].as_f64().unwrap());
            assert!(
                (first - second).abs() < 2e-3,
                "{bias}: {first} and {second}"
            );
        }
    }
}

#[test]
fn the_biases_without_an_encoder_find_the_planted_shortcuts() {
    let (pairs, spans) = (generate_pair_sample(90, 1.0, 1), SPAN(64, 1));
    let mut fixture = Fixture::on(pairs.clone(), Vec::new(), 1);
    (fixture.settings.method, fixture.settings.max_steps) = (Method::Reweight, Some(1));
    fixture.train("run");
    for (line, pair) in lines(&fixture, "run/bias.jsonl").iter().zip(&pairs) {
        let entails = json!(pair.as_pair().unwrap().label) == "entailment";
        assert_eq!(
            line["probabilities"]["entailment"].as_f64() > Some(0.5),
            entails,
            "{line}"
        );
    }

    let mut fixture = Fixture::on(spans.clone(), Vec::new(), 1);
    (fixture.settings.method, fixture.settings.max_steps) = (Method::Reweight, Some(1));
    fixture.train("run");
    let is_found = |(line, example): &(Value, &Example)| {
        let stretches: Vec<(usize, usize, f32)> =
            serde_json::from_value(line["start"].clone()).unwrap();
        let (start, end, _) = stretches
            .into_iter()
            .max_by(|a, b| a.2.total_cmp(&b.2))
            .unwrap();
        let answer = example.as_span().unwrap().answer_ranges().next().unwrap();
        (start..end).contains(&answer.start) && end - start < example.passage().len() / 2
    };
    let found = lines(&fixture, "run/bias.jsonl")
        .into_iter()
        .zip(&spans)
        .filter(is_found)
        .count();
    assert!(
        found > 48,
        "the answer's sentence is the likeliest in {found} of 64"
    );
}

#[test]
fn an_invalid_file_of_biases_is_refused_before_a_folder_is_made() {
    let mut fixture = fixture(CHOICE);
    (fixture.settings.method, fixture.settings.bias) =
        (Method::Reweight, Some(Bias::File(fixture.path("b.jsonl"))));
    let id = CHOICE(1, 1)[0].id().to_owned();
    for (probabilities, expected) in [
        (json!([1, 0, 0, 0]), "15 training examples have no line"),
        (
            json!([1, 0]),
            "line 1: it has 2 probabilities, and the example needs 4",
        ),
        (json!([0, 0, 0, 0]), "not all 0"),
        (json!([2, -1, 0, 0]), "at least 0"),
        (json!("high"), "`probabilities`: invalid type"),
    ] {
        fs::write(
            fixture.path("b.jsonl"),
            json!({"id": id, "probabilities": probabilities}).to_string(),
        )
        .unwrap();
        let refusal = fixture.start("run").unwrap_err().to_string();
        assert!(
            refusal.contains(expected) && !fixture.path("run").exists(),
            "{refusal}"
        );
    }
}

#[test]
fn a_run_stopped_in_its_bias_model_its_teacher_or_itself_ends_the_same() {
    for (method, stops) in [
        (Method::ConfidenceRegularization, 4),
        (Method::LearnedMixinH, 2),
    ] {
        let mut fixture = fixture(CHOICE);
        fixture.settings.method = method;
        fixture.train("whole");
        let mut training = fixture.start("broken").unwrap();
        for _ in 0..stops {
            assert!(matches!(
                training.run(&mut StopAfter(3)),
                Err(Error::Stopped(_))
            ));
            training = fixture.resume("broken").unwrap();
        }
        training.run(&mut ()).unwrap();
        let weights = |run: &str| fixture.numbers(&format!("{run}/model.safetensors"), "");
        assert_eq!(weights("whole"), weights("broken"));
    }
}

#[test]
fn reweighting_divides_by_the_whole_batch_however_it_is_divided() {
    let mut fixture = fixture(CHOICE);
    fixture.settings.method = Method::Reweight;
    fixture.train("whole");
    fixture.settings.bias = Some(Bias::File(fixture.path("whole/bias.jsonl")));
    fixture.settings.micro_batch_tokens = 1;
    fixture.train("divided");
    let norm = |run: &str| {
        lines(&fixture, &format!("{run}/metrics.jsonl"))[0]["gradient_norm"]
            .as_f64()
            .unwrap()
    };
    assert!((norm("whole") / norm("divided") - 1.0).abs() < 1e-3);
}

#[test]
fn each_ablation_of_mv_is_refitted_on_the_same_branches() {
    use AdaptorKind::{Constant, Euclidean, Features, Js, NoDistance, NoProbabilities};
    for generate in [CHOICE, SPAN, PAIR, SELECT] {
        let mut fixture = fixture(generate);
        let mut medians = vec![fixture.train("cvc").c[0].median];
        let from = RunFolder::open(&fixture.path("cvc")).unwrap();
        let refit = |fixture: &Fixture, run: &str| {
            Training::refit(
                &from,
                &fixture.path(run),
                &fixture.settings,
                &fixture.data,
                &fixture.compute,
                false,
                &mut (),
            )
        };
        for kind in [
            Constant,
            Js,
            Euclidean,
            NoDistance,
            NoProbabilities,
            Features,
        ] {
            let run = format!("{kind:?}");
            fixture.settings.adaptor = kind;
            let c = refit(&fixture, &run).unwrap().c[0];
            assert_eq!(
                kind == Constant,
                c.min == c.max && [0.2, 0.4, 0.6, 0.8, 1.0].contains(&c.min)
            );
            assert!(!medians.contains(&c.median), "{run}");
            medians.push(c.median);
            let weights =
                |run: &str| fs::read(fixture.path(run).join("model.safetensors")).unwrap();
            assert!(weights(&run) == weights("cvc"));
            assert_eq!(
                fixture
                    .model(&run)
                    .predict(&generate(4, 3), Inference::Mv, &mut ())
                    .unwrap()
                    .len(),
                4
            );
        }
        fixture.settings.seed += 1;
        assert!(
            refit(&fixture, "other")
                .unwrap_err()
                .to_string()
                .starts_with("cannot refit, because seed")
        );
    }
}

#[test]
fn augmentation_attacks_only_training_examples_and_the_report_says_which_attacks_were_seen() {
    let mut fixture = fixture(CHOICE);
    (fixture.settings.method, fixture.settings.augment) = (Method::Reweight, "adv3,adv1".into());
    fixture.settings.train_fraction = 0.5;
    fixture.train("run");
    let ids = Vec::from_iter(
        lines(&fixture, "run/bias.jsonl")
            .iter()
            .map(|line| line["id"].as_str().unwrap().to_owned()),
    );
    let (originals, attacked) = ids.split_at(8);
    assert!(!originals.iter().any(|id| id.contains("adv")) && attacked.len() > 8);
    let source = |id: &str| {
        Some(
            id.strip_suffix("-adv1")
                .or(id.strip_suffix("-adv3"))?
                .to_owned(),
        )
    };
    assert!(
        attacked
            .iter()
            .all(|id| originals.contains(&source(id).unwrap()))
    );

    let mut evaluation = Evaluation::new("test");
    evaluation.attacks = vec![Attack::Adv1, Attack::Adv2, Attack::Adv3];
    let rows = evaluation
        .run(&fixture.model("run"), &CHOICE(8, 3), &mut ())
        .unwrap()
        .results;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| row.seen_in_training)),
        [false, true, false, true]
    );
}

#[test]
fn a_pair_model_learns_its_labels() {
    let mut fixture = Fixture::on(
        generate_pair_sample(96, 1.0, 1),
        generate_pair_sample(30, 1.0, 1),
        1,
    );
    (
        fixture.settings.method,
        fixture.settings.epochs,
        fixture.settings.dropout,
    ) = (Method::Ct, Some(40), Some(0.0));
    assert!(fixture.train("run").valid_score > Some(90.0));
    let mut evaluation = Evaluation::new("test");
    evaluation.muted = vec![View::NO_HYPOTHESIS];
    let rows = evaluation
        .run(
            &fixture.model("run"),
            &generate_pair_sample(30, 1.0, 1),
            &mut (),
        )
        .unwrap()
        .results;
    assert!(rows[1].metrics.values["accuracy"] < 60.0);
}

#[test]
fn a_kept_bias_is_not_applied_to_other_examples_with_the_same_ids() {
    let mut first = fixture(PAIR);
    first.settings.method = Method::Reweight;
    first.train("run");
    let mut second = Fixture::on(PAIR(16, 9), Vec::new(), 1);
    (second.settings.method, second.settings.bias) = (
        Method::Reweight,
        Some(Bias::File(first.path("run/bias.jsonl"))),
    );
    assert!(
        second
            .start("run")
            .unwrap_err()
            .to_string()
            .contains("made for another example")
    );
}

#[test]
fn a_bias_for_contradiction_is_right_about_non_entailment() {
    let pair =
        cvcqa_data::PairExample::new("a", "rain", "sun", Some(cvcqa_data::Label::NonEntailment));
    let mut fixture = Fixture::on(vec![pair.into()], Vec::new(), 1);
    fs::write(
        fixture.path("b.jsonl"),
        r#"{"id":"a","probabilities":{"contradiction":1}}"#,
    )
    .unwrap();
    (fixture.settings.method, fixture.settings.bias) = (
        Method::BiasProduct,
        Some(Bias::File(fixture.path("b.jsonl"))),
    );
    fixture.train("run");
    assert!(
        lines(&fixture, "run/metrics.jsonl")[0]["loss"]
            .as_f64()
            .unwrap()
            < 1e-6
    );
}
