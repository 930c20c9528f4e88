//! A record of what a model was trained on, so that a report never presents any of it as unseen.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use cvcqa_attacks::{Attack, OVER_CORRECTION};
use cvcqa_data::Example;
use cvcqa_models::Backbone;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprints;
use super::{EXPOSURE, read_versioned};
use crate::Error;
use crate::config::Settings;

const FORMAT: u64 = 1;

/// The attacks and examples that a model, or any run that its weights descend from, was trained on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Exposure {
    format: u64,
    /// The names of the attacks whose exact kind of example was trained on.
    seen: BTreeSet<String>,
    /// The names of the sets that counterfactual examples resemble.
    related: BTreeSet<String>,
    /// A fingerprint of each training example.
    examples: BTreeSet<u64>,
    /// Whether the model descends from a run of the first release, whose examples were not recorded.
    pub(crate) is_incomplete: bool,
    /// Whether the model has learned to predict no answer.
    #[serde(default)]
    pub(crate) abstains: bool,
}

impl Default for Exposure {
    fn default() -> Self {
        Self {
            format: FORMAT,
            seen: BTreeSet::new(),
            related: BTreeSet::new(),
            examples: BTreeSet::new(),
            is_incomplete: false,
            abstains: false,
        }
    }
}

impl Exposure {
    /// Reads the exposure of a run or an exported model. It is empty if the folder records none.
    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        let file = folder.join(EXPOSURE);
        if file.exists() {
            read_versioned(&file, FORMAT)
        } else {
            Ok(Self::default())
        }
    }

    /// Reads the exposure of a backbone, whose name may show that it was trained on SQuAD 2.0.
    pub(crate) fn of_backbone(backbone: &Backbone) -> Result<Self, Error> {
        let mut exposure = Self::read(backbone.name().as_ref())?;
        let name = backbone.name().to_lowercase().replace(['-', '_'], "");
        exposure.abstains |= name.contains("squad2") || name.contains("squadv2");
        Ok(exposure)
    }

    pub(crate) fn with_settings(mut self, settings: &Settings) -> Self {
        let attacks = settings.augmenting_attacks().unwrap_or_default();
        self.seen
            .extend(attacks.iter().map(|attack| attack.name().into()));
        if settings.counterfactuals > 0.0 {
            for attack in Attack::for_task(settings.task) {
                match attack {
                    Attack::Echo => self.seen.insert(attack.name().into()),
                    Attack::Adv3 | Attack::Adv4 => continue,
                    _ => self.related.insert(attack.name().into()),
                };
            }
            self.related.insert(OVER_CORRECTION.into());
        }
        self
    }

    pub(crate) fn with_examples(mut self, examples: &[Example]) -> Self {
        let fingerprints = examples
            .par_iter()
            .map(|example| Fingerprints::of_example(example).whole);
        self.examples.extend(fingerprints.collect::<Vec<_>>());
        self
    }

    /// Returns whether training included the kind of attack that made the set with this name.
    pub(crate) fn has_seen(&self, set: &str) -> bool {
        Attack::behind(set).is_some_and(|attack| self.seen.contains(attack.name()))
    }

    /// Returns whether training included examples that resemble this set's, but not its exact kind.
    pub(crate) fn is_related_to(&self, set: &str) -> bool {
        let Some(attack) = Attack::behind(set) else {
            return self.related.contains(set);
        };
        let mut seen = self
            .seen
            .iter()
            .filter_map(|name| name.parse::<Attack>().ok());
        let is_related =
            self.related.contains(attack.name()) || seen.any(|own| own.is_related_to(attack));
        is_related && !self.has_seen(set)
    }

    pub(crate) fn count_training_rows(&self, examples: &[Example]) -> usize {
        self.training_rows(examples)
            .into_iter()
            .filter(|&is| is)
            .count()
    }

    /// Returns whether each example was trained on, either as it is or with one sentence fewer.
    pub(crate) fn training_rows(&self, examples: &[Example]) -> Vec<bool> {
        if self.examples.is_empty() {
            return vec![false; examples.len()];
        }
        let is_known = |example: &Example| {
            Fingerprints::of_example(example)
                .all()
                .any(|print| self.examples.contains(&print))
        };
        let found: Vec<_> = examples.par_iter().map(is_known).collect();
        // An adversarial variant counts with its original.
        let ids = examples
            .iter()
            .zip(&found)
            .filter_map(|(example, &is)| is.then_some(example.id()));
        let ids: HashSet<_> = ids.collect();
        let with_original = |(example, &is): (&Example, _)| {
            is || example.variant_of().is_some_and(|id| ids.contains(id))
        };
        examples.iter().zip(&found).map(with_original).collect()
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::{ChoiceExample, SpanExample, Task};
    use cvcqa_models::BertConfig;

    use super::*;

    #[test]
    fn a_training_row_is_found_by_its_content() {
        let span =
            |passage: &str, question: &str| SpanExample::new("any", passage, question, None).into();
        let choice = |options: [&str; 2]| {
            ChoiceExample::new("", "", "Which is true?", options, Some(0)).into()
        };
        let trained = [
            span("Ada left. Ivo stayed.", "Who left?"),
            choice(["Cats purr.", "Cats bark."]),
        ];
        let exposure = Exposure::default().with_examples(&trained);
        let (examples, expected): (Vec<_>, Vec<_>) = [
            (span("ADA  left, ivo\nstayed", "who left"), true),
            (span("Ada left. Una came. Ivo stayed.", "Who left?"), true),
            (span("Ada left. Ivo stayed.", "Who stayed?"), false),
            (span("Ada left. Una stayed.", "Who left?"), false),
            (choice(["Cats purr.", "Cats fly."]), true),
            (choice(["Dogs bark.", "Cats bark."]), false),
        ]
        .into_iter()
        .unzip();
        assert_eq!(exposure.training_rows(&examples), expected);
    }

    #[test]
    fn attacks_are_seen_related_or_neither() {
        let marks = |task, augment: &str, counterfactuals, sets: &[&str]| {
            let settings = Settings {
                augment: augment.into(),
                counterfactuals,
                ..Settings::for_encoder("", &BertConfig::default(), task)
            };
            let exposure = Exposure::default().with_settings(&settings);
            let mark = |set: &&str| match (exposure.has_seen(set), exposure.is_related_to(set)) {
                (true, false) => 's',
                (false, true) => 'r',
                (false, false) => '-',
                (true, true) => '!',
            };
            String::from_iter(sets.iter().map(mark))
        };
        let choices = ["adv1", "adv2", "adv3", "adv4", "test"];
        assert_eq!(marks(Task::Choice, "none", 1.0, &choices), "rr---");
        assert_eq!(marks(Task::Choice, "adv1,adv3", 0.0, &choices), "srs--");
        let spans = [
            "addsent",
            "addonesent",
            "addverb-generated",
            OVER_CORRECTION,
        ];
        assert_eq!(marks(Task::Span, "none", 0.5, &spans), "rrrr");
        assert_eq!(marks(Task::Span, "none", 0.0, &spans), "----");
        assert_eq!(
            marks(Task::Select, "none", 1.0, &["echo", "lookalike"]),
            "sr"
        );
    }
}
