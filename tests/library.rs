//! The `cvcqa` library, as a program would use it.

use std::cell::RefCell;

use cvcqa::data::{
    Answer, ChoiceExample, Document, Example, PairExample, SelectExample, SpanExample, Task,
};
use cvcqa::engine::{Error, Response, View};
use cvcqa::render::{self, ToHtml, ToText};
use cvcqa::{Data, Observer, Predictor, predictor_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sandbox::{Sandbox, TRAIN};
use crate::stored::with_fixtures;

/// Each task's stored run, its generated data, and attacks that need no WordNet.
const TASKS: [(&str, &str, &str); 4] = [
    ("choice", "sample", "all"),
    ("span", "sample-span", "none"),
    ("select", "sample-select", "all"),
    ("pair", "sample-pair", "none"),
];

fn sample(name: &str, limit: usize) -> Data {
    cvcqa::dataset(name).unwrap().limit(limit)
}

#[test]
fn the_library_and_the_binary_make_the_same_run() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&format!("{TRAIN} --epochs 1 --seed 7 --out binary --json"));
    let train = |seed: u64, out: &str| {
        cvcqa::train(&sample("sample", 24))
            .set("backbone", sandbox.path("bert"))
            .set("batch_size", 8)
            .set("learning_rate", 0.002)
            .set("epochs", 1)
            .set("seed", seed)
            .out(sandbox.path(out))
    };
    let report = train(7, "library").run().unwrap().report.unwrap();
    assert_eq!(serde_json::to_value(&report).unwrap(), printed.json());

    train(8, "other").evaluate(false).run().unwrap();
    for file in ["model.safetensors", "adaptor.safetensors"] {
        let weights = |run: &str| sandbox.read(&format!("{run}/{file}"));
        assert!(weights("library") == weights("binary"), "{file} differs");
        assert!(weights("other") != weights("binary"), "{file} has no seed");
    }
}

/// Writes a report as JSON and reads it back, which must lose nothing that was written.
#[track_caller]
fn read_back<T: Serialize + DeserializeOwned>(report: &T) -> T {
    let json = serde_json::to_string(report).unwrap();
    let copy = serde_json::from_str(&json).unwrap();
    assert_eq!(serde_json::to_string(&copy).unwrap(), json);
    copy
}

#[track_caller]
fn assert_same_text_and_page<T: ToText + ToHtml>(report: &T, copy: &T) {
    assert_eq!(render::text(copy), render::text(report));
    assert_eq!(render::html(copy).unwrap(), render::html(report).unwrap());
}

#[test]
fn evaluations_and_comparisons_are_read_back_from_json() {
    let sandbox = with_fixtures();
    for (run, data, attacks) in TASKS {
        let model = cvcqa::open(sandbox.path(run)).unwrap();
        let data = sample(data, 24);
        let evaluation = cvcqa::evaluate(&model, &data).attacks(attacks);
        let report = evaluation.baseline(&model).muted(vec![]).run().unwrap();
        assert_eq!(render::text(&read_back(&report)), render::text(&report));

        let comparison = cvcqa::compare(&model, &model, &data).attacks(attacks);
        let report = comparison.max_clean_drop(1.0).run().unwrap();
        assert_eq!(render::text(&read_back(&report)), render::text(&report));
    }
}

#[test]
fn audits_are_read_back_from_json() {
    let sandbox = with_fixtures();
    for (run, name, attacks) in TASKS {
        let model = cvcqa::open(sandbox.path(run)).unwrap();
        let data = sample(name, 60);
        let report = cvcqa::audit(&model, &data).attacks(attacks).run().unwrap();
        assert_same_text_and_page(&report, &read_back(&report));

        let report = cvcqa::audit_data(&cvcqa::dataset(name).unwrap()).unwrap();
        assert_same_text_and_page(&report, &read_back(&report));
    }
}

#[test]
fn explanations_are_read_back_from_json() {
    let sandbox = with_fixtures();
    for (run, data, _) in TASKS {
        let model = cvcqa::open(sandbox.path(run)).unwrap();
        let example = &sample(data, 4).read().unwrap().examples[0];
        let explanation = model.explain(example).unwrap();
        let [original, copy] = [&explanation, &read_back(&explanation)]
            .map(|own| (render::explanation(own, true), render::html(own).unwrap()));
        assert_eq!(copy, original);
    }
}

#[test]
fn a_repair_is_read_back_from_its_folder() {
    let sandbox = with_fixtures();
    let model = cvcqa::open(sandbox.path("choice")).unwrap();
    let data = cvcqa::dataset("sample").unwrap();
    let repair = cvcqa::repair(&model, &data).steps(2).limit(24);
    let report = repair.out(sandbox.path("repaired")).run().unwrap();
    let stored = serde_json::from_slice(&sandbox.read("repaired/repair.json")).unwrap();
    assert_eq!(report, stored);
    assert_same_text_and_page(&report, &stored);
    assert_eq!(
        render::html(&stored).unwrap().as_bytes(),
        sandbox.read("repaired/report.html")
    );
}

fn gold_option(example: &Example) -> usize {
    example.as_choice().unwrap().answer.unwrap()
}

#[test]
fn closures_are_evaluated_and_compared() {
    let data = sample("sample", 80);
    let examples = data.read().unwrap().examples;
    let firsts = examples.iter().filter(|own| gold_option(own) == 0).count();
    let expected = 100.0 * firsts as f64 / examples.len() as f64;
    assert!(firsts > 0 && firsts < examples.len());

    let first = predictor_fn("first", Task::Choice, |_| Answer::Index(0));
    let oracle = predictor_fn("oracle", Task::Choice, |example| {
        Answer::Index(gold_option(example))
    });
    let evaluation = cvcqa::evaluate(&first, &data).run().unwrap();
    let accuracy = evaluation.report.results[0].metrics.values["accuracy"];
    assert!((accuracy - expected).abs() < 1e-9, "{accuracy}");

    let compare = |a: &dyn Predictor, b: &dyn Predictor| {
        let comparison = cvcqa::compare(a, b, &data).max_clean_drop(1.0);
        comparison.run().unwrap()
    };
    let better = compare(&first, &oracle);
    let clean = &better.comparison.sets[0];
    assert_eq!([&better.a, &better.b], ["first", "oracle"]);
    assert!((clean.difference.value - (100.0 - expected)).abs() < 1e-9);
    assert_eq!(clean.mended.len(), examples.len() - firsts);
    assert!(better.passed && !compare(&oracle, &first).passed);
}

#[test]
fn an_audit_finds_the_input_that_a_closure_ignores() {
    // It is right whenever it has the passage, so it needs the passage and not the question.
    let reader = predictor_fn("reader", Task::Choice, |example| {
        if example.passage().is_empty() {
            Answer::Index(0)
        } else {
            Answer::Index(gold_option(example))
        }
    });
    let data = cvcqa::dataset("sample").unwrap();
    let report = cvcqa::audit(&reader, &data).attacks("none").run().unwrap();
    let findings = &report.audit.findings;
    let subjects = Vec::from_iter(findings.iter().map(|finding| finding.subject.as_str()));
    assert_eq!(subjects, ["question"]);
    assert_eq!(report.model, "reader");
}

/// An example's two texts, joined by a bar.
fn texts(example: &Example) -> String {
    match example.as_pair() {
        Some(pair) => format!("{}|{}", pair.premise, pair.hypothesis),
        None => format!("{}|{}", example.passage(), example.question()),
    }
}

#[test]
fn a_closure_is_given_the_text_that_a_view_leaves() {
    let passage = "Ivo sold a kite.";
    let question = "Who sold the kite?";
    let choice = ChoiceExample::new("1", passage, question, ["Ivo", "Una"], Some(0)).into();
    let span = SpanExample::new("2", passage, question, None).into();
    let select = SelectExample::new("3", Document::new([passage]), question, None).into();
    let pair = PairExample::new("4", "Ivo sold a kite", "Una sold the Kite", None).into();
    let cases: [(&Example, View, &str); 13] = [
        (&choice, View::FULL, "Ivo sold a kite.|Who sold the kite?"),
        (&choice, View::NO_PASSAGE, "|Who sold the kite?"),
        (&choice, View::NO_QUESTION, "Ivo sold a kite.|"),
        (&choice, View::OPTIONS_ONLY, "|"),
        (&span, View::NO_ENTITIES, "Ivo sold a kite.|Who sold the ?"),
        (&span, View::NO_VERBS, "Ivo sold a kite.|the kite?"),
        (&span, View::NO_STOP_WORDS, "Ivo sold a kite.|Who sold kite"),
        (&span, View::NO_QUESTION, "Ivo sold a kite.|"),
        (&select, View::NO_VERBS, "Ivo sold a kite.|the kite?"),
        (&select, View::NO_QUESTION, "Ivo sold a kite.|"),
        (&pair, View::NO_PREMISE, "|Una sold the Kite"),
        (&pair, View::NO_HYPOTHESIS, "Ivo sold a kite|"),
        (&pair, View::OVERLAP_ONLY, "sold kite|sold Kite"),
    ];
    for (example, view, expected) in cases {
        assert_eq!(texts(&view.apply(example).unwrap()), expected, "{view}");

        let seen = RefCell::new(Vec::new());
        let recorder = predictor_fn("recorder", example.task(), |example| {
            seen.borrow_mut().push(texts(example));
            Answer::None
        });
        let examples = std::slice::from_ref(example);
        recorder.answer_muted(examples, view, &mut ()).unwrap();
        assert_eq!(seen.take(), [expected]);
    }
    let error = View::NO_PASSAGE.apply(&span).unwrap_err().to_string();
    assert!(error.contains("cannot mute passage"), "{error}");
}

/// A predictor that returns this many responses, whatever it is asked.
struct Miscounting(usize);

impl Predictor for Miscounting {
    fn name(&self) -> String {
        "the miscounter".into()
    }

    fn task(&self) -> Task {
        Task::Choice
    }

    fn answer(&self, _: &[Example], _: &mut dyn Observer) -> Result<Vec<Response>, Error> {
        Ok(vec![Answer::Index(0).into(); self.0])
    }
}

#[test]
fn the_wrong_number_of_responses_is_an_error_that_gives_both_numbers() {
    let data = sample("sample", 12);
    let sound = predictor_fn("first", Task::Choice, |_| Answer::Index(0));
    for count in [0, 11, 13] {
        let predictor = Miscounting(count);
        let expected = format!("the miscounter gave {count} responses to 12 examples");
        for error in [
            cvcqa::evaluate(&predictor, &data).run().unwrap_err(),
            cvcqa::audit(&predictor, &data).run().unwrap_err(),
            cvcqa::compare(&sound, &predictor, &data).run().unwrap_err(),
        ] {
            assert!(error.to_string().contains(&expected), "{error}");
        }
    }
}

const HUB_MODEL: &str = "distilbert/distilbert-base-cased-distilled-squad";

#[test]
#[ignore = "downloads a model from the hub"]
fn the_documented_example_answers_a_question() -> Result<(), cvcqa::Error> {
    let model = cvcqa::open(HUB_MODEL)?;
    let example = SpanExample::new(
        "q1",
        "The bridge opened in 1932.",
        "When did it open?",
        None,
    );
    let answer = cvcqa::answer(&model, &example.into())?;
    assert_eq!(answer.text(), Some("1932"));
    Ok(())
}

#[test]
#[ignore = "needs SQuAD and WordNet, and downloads a model from the hub"]
fn the_documented_example_audits_and_repairs_a_model() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let data = cvcqa::dataset("squad")?.limit(8);
    let model = cvcqa::open(HUB_MODEL)?;
    let audit = cvcqa::audit(&model, &data).run()?;
    assert!(render::html(&audit)?.contains(HUB_MODEL));

    let out = scratch.path().join("repaired");
    let repair = cvcqa::repair(&model, &data).steps(1).limit(8);
    let repair = repair.out(&out).run()?;
    assert!(render::text(&repair).contains(HUB_MODEL));
    assert_eq!(cvcqa::open(&out)?.task(), Task::Span);
    Ok(())
}
