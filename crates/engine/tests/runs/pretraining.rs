//! Pre-training on generated pages, and fine-tuning what it makes.

use std::fs;

use cvcqa_data::Task;
use cvcqa_datasets::generate_select_sample;
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{
    Error, Method, Pretraining, PretrainingObjective, PretrainingSettings, Settings, Size,
};
use serde_json::json;

use crate::fixture::{Fixture, StopAfter};

/// So many pages, and a broken line.
fn fixture(pages: usize) -> (Fixture, PretrainingSettings) {
    let examples = generate_select_sample(pages, 0.0, 1);
    let pages = examples.iter().flat_map(|example| example.as_select());
    let lines = pages.map(|page| {
        json!({"title": page.question, "text": page.document.text()}).to_string() + "\n"
    });
    let fixture = Fixture::on(examples.clone(), Vec::new(), 1);
    fs::write(
        fixture.path("pages.jsonl"),
        String::from_iter(lines) + "{broken\n",
    )
    .unwrap();
    let mut settings =
        PretrainingSettings::new(fixture.path("pages.jsonl"), Some(&fixture.backbone));
    (settings.steps, settings.batch_size, settings.learning_rate) = (12, 24, 3e-3);
    (fixture, settings)
}

fn start(fixture: &Fixture, folder: &str, settings: &PretrainingSettings) -> Pretraining {
    let backbone = settings.backbone.as_ref().map(|_| &fixture.backbone);
    Pretraining::start(
        &fixture.path(folder),
        settings.clone(),
        backbone,
        &fixture.compute,
    )
    .unwrap()
}

#[test]
fn it_resumes_exactly_within_and_between_passes_and_refuses_a_changed_corpus() {
    let (fixture, mut settings) = fixture(120);
    (
        settings.backbone,
        settings.size,
        settings.vocab_size,
        settings.hops,
    ) = (None, Size::Tiny, 400, 1);
    let whole = start(&fixture, "whole", &settings).run(&mut ()).unwrap();
    assert_eq!((whole.pages, whole.broken_pages, whole.epochs), (121, 1, 3));

    let resume =
        || Pretraining::resume(&fixture.path("broken"), settings.clone(), &fixture.compute);
    let mut pretraining = start(&fixture, "broken", &settings);
    for steps in [2, 3, 4, 3] {
        assert!(matches!(
            pretraining.run(&mut StopAfter(steps)),
            Err(Error::Stopped(_))
        ));
        let pages = fs::read(&settings.corpus).unwrap();
        fs::write(&settings.corpus, &pages[1..]).unwrap();
        assert!(matches!(resume(), Err(Error::Changed(_))));
        fs::write(&settings.corpus, pages).unwrap();
        pretraining = resume().unwrap();
    }
    assert_eq!(pretraining.run(&mut ()).unwrap(), whole);
    let weights = |folder: &str| fixture.numbers(&format!("{folder}/model.safetensors"), "");
    assert_eq!(weights("broken"), weights("whole"));

    let backbone = Backbone::open(&fixture.path("whole").to_string_lossy(), |_| ()).unwrap();
    assert_eq!(
        (backbone.config().positions(), backbone.config().vocab_size),
        (1024, 400)
    );
}

#[test]
fn only_the_objectives_that_are_named_are_learned() {
    use PretrainingObjective::{Mlm, Ns, Qs};
    let (fixture, mut settings) = fixture(120);
    settings.steps = 2;
    for (objective, head) in [
        (Mlm, "cls.predictions.bias"),
        (Qs, "hgnn.question.bias"),
        (Ns, "hgnn.classifier.bias"),
    ] {
        settings.objectives = vec![objective];
        let scores = start(&fixture, head, &settings)
            .run(&mut ())
            .unwrap()
            .held_out;
        assert_eq!(
            Vec::from_iter(scores.iter().map(|score| score.objective)),
            [objective]
        );
        for bias in [
            "cls.predictions.bias",
            "hgnn.question.bias",
            "hgnn.classifier.bias",
        ] {
            let numbers = fixture.numbers(&format!("{head}/model.safetensors"), bias);
            assert_eq!(
                numbers.iter().any(|&number| number != 0.0),
                bias == head,
                "{objective}: {bias}"
            );
        }
    }
}

#[test]
fn masked_words_on_held_out_pages_beat_the_trivial_predictor() {
    let (fixture, mut settings) = fixture(1000);
    (
        settings.steps,
        settings.batch_size,
        settings.hops,
        settings.learning_rate,
    ) = (500, 8, 0, 1e-2);
    let score = &start(&fixture, "run", &settings)
        .run(&mut ())
        .unwrap()
        .held_out[0];
    assert!(
        score.accuracy > score.trivial_accuracy && score.loss < score.trivial_loss,
        "{score:?}"
    );
}

#[test]
fn a_kept_step_is_a_backbone_and_fine_tuning_adds_no_parameter() {
    let (mut fixture, mut settings) = fixture(120);
    (settings.steps, settings.keep_every, settings.hops) = (4, Some(2), 2);
    start(&fixture, "pre", &settings).run(&mut ()).unwrap();
    fixture.backbone =
        Backbone::open(&fixture.path("pre/step-2").to_string_lossy(), |_| ()).unwrap();
    fixture.settings = Settings::new(&fixture.backbone, Task::Select);
    fixture.settings.method = Method::Ct;
    assert_eq!(fixture.settings.hops, 2);

    fixture.start("tuned").unwrap();
    let sorted = |mut numbers: Vec<f32>| {
        numbers.sort_by(f32::total_cmp);
        numbers
    };
    let kept = ["bert.", "hgnn.graph.", "hgnn.marker", "hgnn.classifier."]
        .map(|prefix| fixture.numbers("pre/step-2/model.safetensors", prefix));
    assert_eq!(
        sorted(fixture.numbers("tuned/resume.safetensors", "")),
        sorted(kept.concat())
    );

    fixture.settings.hops = 3;
    assert!(!fixture.settings.keeps_graph_of(&fixture.backbone));
    fixture.start("deeper").unwrap();
    assert_ne!(
        fixture.numbers("deeper/resume.safetensors", "robust.classifier."),
        kept[3]
    );
    assert!(
        fixture
            .start("pre")
            .unwrap_err()
            .to_string()
            .contains("holds a pre-training")
    );
}
