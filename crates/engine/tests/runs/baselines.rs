//! ComQA's baselines, as whole runs.

use cvcqa_datasets::generate_select_sample;
use cvcqa_engine::{Architecture, Inference, Method};

use crate::fixture::Fixture;

fn overfits_and_ignores_its_company(architecture: Architecture) {
    let examples = generate_select_sample(8, 0.0, 1);
    let mut fixture = Fixture::on(examples.clone(), Vec::new(), 1);
    let settings = &mut fixture.settings;
    (settings.architecture, settings.method) = (architecture, Method::Ct);
    settings.width = (architecture != Architecture::BertTagger).then_some(32);
    (settings.max_steps, settings.dropout) = (Some(200), Some(0.0));
    settings.learning_rate = if architecture == Architecture::Qanet {
        3e-3
    } else {
        1e-2
    };
    fixture.train("run");

    let model = fixture.model("run");
    let together = model.predict(&examples, Inference::Ct, &mut ()).unwrap();
    for (example, together) in examples.chunks(1).zip(together) {
        let alone = model.predict(example, Inference::Ct, &mut ()).unwrap();
        let [alone, together] = [&alone[0], &together].map(|each| each.as_select().unwrap());
        assert_eq!(
            Some(&together.selected),
            example[0].as_select().unwrap().selected.as_ref()
        );
        assert!(
            alone
                .scores
                .iter()
                .zip(&together.scores)
                .all(|(a, b)| (a - b).abs() < 1e-5)
        );
    }
}

#[test]
fn bilstm() {
    overfits_and_ignores_its_company(Architecture::Bilstm);
}

#[test]
fn bidaf() {
    overfits_and_ignores_its_company(Architecture::Bidaf);
}

#[test]
fn qanet() {
    overfits_and_ignores_its_company(Architecture::Qanet);
}

#[test]
fn bilstm_tagger() {
    overfits_and_ignores_its_company(Architecture::BilstmTagger);
}

#[test]
fn bert_tagger() {
    overfits_and_ignores_its_company(Architecture::BertTagger);
}
