//! The dropout rates that a `config.json` gives to heads and embeddings.

use std::fs;
use std::path::Path;

use cvcqa_models::burn::prelude::*;
use cvcqa_models::{
    Backbone, BertConfig, Branch, Branching, Export, Family, Head, MultiBranch, TokenBatch,
};
use serde_json::Value;

fn read_config(folder: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(folder.join("config.json")).unwrap()).unwrap()
}

#[test]
fn each_rate_is_applied_exported_and_replaced() {
    let cases = [
        (Family::Bert, Head::Sequence, "classifier_dropout"),
        (Family::Roberta, Head::Labels, "classifier_dropout"),
        (Family::DistilBert, Head::Labels, "seq_classif_dropout"),
        (Family::DistilBert, Head::Span, "qa_dropout"),
        (Family::Electra, Head::Labels, "classifier_dropout"),
        (Family::Electra, Head::Sequence, "summary_first_dropout"),
        (Family::Electra, Head::Sequence, "summary_last_dropout"),
        (Family::DebertaV2, Head::Labels, "pooler_dropout"),
        (Family::DebertaV2, Head::Sequence, "cls_dropout"),
        (Family::ModernBert, Head::Span, "classifier_dropout"),
        (Family::ModernBert, Head::Labels, "embedding_dropout"),
    ];
    for (family, head, key) in cases {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let mut config = BertConfig::new(1, 16, 2);
        config.model_type = family;
        config.set_dropout(0.0);
        Backbone::write_random(folder, config, &["rain"], 1).unwrap();
        let mut json = read_config(folder);
        json[key] = 0.5.into();
        fs::write(folder.join("config.json"), json.to_string()).unwrap();

        let backbone = Backbone::open(folder.to_str().unwrap(), |_| ()).unwrap();
        let mut config = backbone.config().clone();
        let mut branching = Branching::new(&config, 0);
        branching.head = head;
        let weights =
            MultiBranch::initial_parameters(&backbone, branching, 1, &Device::flex()).unwrap();
        let batch = TokenBatch::new(&[backbone.tokenizer().pair(&[5], &[5, 5])]);
        let has_dropout = |config: &BertConfig| {
            let network = MultiBranch::new(config, branching, &weights).unwrap();
            let [inference, training] =
                [batch.clone(), batch.clone().with_dropout(&[1])].map(|batch| {
                    network
                        .scores(Branch::Robust, &batch)
                        .try_into_vec_as::<f32>()
                        .unwrap()
                });
            inference != training
        };
        assert!(has_dropout(&config), "{family:?} {key}");

        let export = Export::new(&config, branching, &weights, backbone.tokenizer());
        let exported = tempfile::tempdir().unwrap();
        export
            .write("config.json", &exported.path().join("config.json"))
            .unwrap();
        assert_eq!(read_config(exported.path())[key], 0.5, "{family:?} {key}");

        config.set_dropout(0.0);
        assert!(!has_dropout(&config), "{family:?} {key}");
    }
}
