//! A run's training and validation examples.

use std::path::PathBuf;

use cvcqa_attacks::{Attacker, Position, WordNet};
use cvcqa_cvc::AdaptorKind;
use cvcqa_data::{Example, SpanExample, Task, sample};
use sha2::{Digest, Sha256};

use crate::config::Settings;
use crate::run::{Checksum, Manifest, RunFolder};
use crate::task::{Encoded, Preprocessor};
use crate::{Error, TruncationStats, seed};

/// Labelled examples for training, and a validation set for choosing a checkpoint.
#[derive(Debug, Clone)]
pub struct TrainingData {
    train: Vec<Example>,
    valid: Vec<Example>,
    pub(super) later: Vec<Example>,
    pub(super) tagger_data: Option<PathBuf>,
    wordnet: Option<WordNet>,
}

/// `train` and `valid`, tokenised once for the whole run.
#[derive(Debug)]
pub(super) struct EncodedData {
    /// The encoded training examples, without those that cannot be trained on.
    pub(super) train: Vec<Encoded>,
    pub(super) train_examples: Vec<Example>,
    /// The checksum of the attacked examples that were added to the training set.
    pub(super) augmentation: Checksum,
    /// The truncation statistics of the whole training set, including unusable examples.
    pub(super) train_fit: TruncationStats,
    pub(super) valid: Vec<Encoded>,
    pub(super) valid_examples: Vec<Example>,
}

impl TrainingData {
    /// Keeps only the labelled examples. If `valid` has none, training keeps its last step.
    pub fn new(mut train: Vec<Example>, mut valid: Vec<Example>) -> Self {
        train.retain(Example::is_labelled);
        valid.retain(Example::is_labelled);
        Self {
            train,
            valid,
            later: Vec::new(),
            tagger_data: None,
            wordnet: None,
        }
    }

    /// Adds examples that the finished model will be asked, so that one it cannot accept causes an error
    /// before training rather than after. Only their lengths and numbers of options are read.
    pub fn to_be_asked(self, later: Vec<Example>) -> Self {
        Self { later, ..self }
    }

    /// Sets the file that [`crate::TaggerKind::Nlprule`] needs when a run starts.
    pub fn with_tagger_data(self, file: PathBuf) -> Self {
        Self {
            tagger_data: Some(file),
            ..self
        }
    }

    /// Sets the WordNet database that [`Settings::augment`] needs to attack spans.
    pub fn with_wordnet(self, wordnet: WordNet) -> Self {
        Self {
            wordnet: Some(wordnet),
            ..self
        }
    }

    /// Returns the labelled training examples.
    pub fn train(&self) -> &[Example] {
        &self.train
    }

    /// Returns the labelled validation examples.
    pub fn valid(&self) -> &[Example] {
        &self.valid
    }

    /// Returns a copy with other training examples and no validation set.
    pub(crate) fn with_train_only(&self, train: Vec<Example>) -> Self {
        Self {
            train,
            valid: Vec::new(),
            ..self.clone()
        }
    }

    pub(super) fn has_unanswerable(&self) -> bool {
        self.train
            .iter()
            .flat_map(Example::as_span)
            .any(SpanExample::is_unanswerable)
    }

    /// Returns the checksums of `train` and `valid`.
    pub(crate) fn checksums(&self) -> [Checksum; 2] {
        [&self.train, &self.valid].map(|examples| checksum(examples))
    }

    /// Lists how the data differs from what a run began with.
    pub(crate) fn changes_from(&self, manifest: &Manifest) -> Vec<String> {
        let sets = [("train", &manifest.train), ("valid", &manifest.valid)]
            .into_iter()
            .zip(self.checksums());
        let describe =
            |((name, old), new): ((_, &Checksum), Checksum)| match (old.examples, new.examples) {
                (old, new) if old == new => format!("the {name} examples have changed"),
                (old, new) => format!("the {name} set had {old} examples and now has {new}"),
            };
        sets.filter(|((_, old), new)| *old != new)
            .map(describe)
            .collect()
    }

    pub(super) fn encode(
        &self,
        preprocessor: &Preprocessor,
        settings: &Settings,
    ) -> Result<EncodedData, Error> {
        if settings.adaptor == AdaptorKind::Constant && self.valid.is_empty() {
            return Err(Error::Setting(
                "a constant c is tuned on valid, and there is none".into(),
            ));
        }
        // The sample's seed is fixed, so that every run seed and method trains on the same subset.
        let count = (settings.train_fraction * self.train.len() as f64).ceil() as usize;
        let mut examples = sample(self.train.clone(), count, 0);
        let attacked = self.attacked(&examples, settings)?;
        let augmentation = checksum(&attacked);
        examples.extend(attacked);

        let views = settings.training_views();
        let all = preprocessor.encode_all(&examples, &views)?;
        let train_fit = preprocessor.truncation_stats(&all);
        let usable = all
            .into_iter()
            .zip(examples)
            .filter_map(|(encoded, example)| Some((encoded.for_training()?, example)));
        let (train, train_examples): (Vec<_>, _) = usable.unzip();
        match (train.len(), self.train.first()) {
            (0, None) => Err(Error::NoLabels("train".into())),
            (0, Some(first)) => Err(Error::Example {
                id: first.id().into(),
                cause: match preprocessor.task {
                    Task::Select => {
                        "it has no nodes to learn from, nor has any other training example".into()
                    }
                    _ => "no window holds its answer, nor any other training example's".into(),
                },
            }),
            _ => Ok(EncodedData {
                train,
                train_examples,
                augmentation,
                train_fit,
                valid: preprocessor.encode_all(&self.valid, &views)?,
                valid_examples: self.valid.clone(),
            }),
        }
    }

    /// Builds attacked copies. They borrow only from these examples, and never use an evaluation's seed.
    fn attacked(&self, examples: &[Example], settings: &Settings) -> Result<Vec<Example>, Error> {
        let attacks = settings.augmenting_attacks()?;
        if settings.task == Task::Span && !attacks.is_empty() && self.wordnet.is_none() {
            return Err(Error::Setting(
                "cannot augment spans without WordNet".into(),
            ));
        }
        // Sentences that were always added last would only teach a model to ignore the last sentence.
        let attacker =
            Attacker::new(seed::derive(settings.seed, "augmentation", &[])).at(Position::Random);
        let attacker = self
            .wordnet
            .iter()
            .cloned()
            .fold(attacker, Attacker::with_wordnet);
        let sets = attacks
            .iter()
            .map(|&attack| attacker.apply(attack, examples).examples);
        let attacked: Vec<_> = sets.flatten().collect();
        if attacked.is_empty() && !attacks.is_empty() {
            let cause = format!(
                "cannot augment: {} can attack none of the training examples",
                settings.augment
            );
            return Err(Error::Setting(cause));
        }
        Ok(attacked)
    }
}

impl RunFolder {
    /// Returns whether these are exactly the run's training and validation examples.
    pub fn was_trained_on(&self, data: &TrainingData) -> bool {
        data.changes_from(&self.manifest).is_empty()
    }
}

fn checksum(examples: &[Example]) -> Checksum {
    let mut hash = Sha256::new();
    examples
        .iter()
        .for_each(|example| hash.update(example.to_json_line() + "\n"));
    Checksum {
        examples: examples.len(),
        sha256: hex::encode(hash.finalize()),
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::GoldSpan;
    use cvcqa_models::BertConfig;

    use super::*;

    #[test]
    #[ignore = "needs WordNet"]
    fn augmentation_does_not_always_put_its_sentence_last() {
        let passage = "It rained. Ada won the prize in 1902. The hall was full. Nobody left.";
        let example = |id| {
            let answers = Some(vec![GoldSpan::new("1902", passage.find("1902"))]);
            let question = "When did Ada win the prize?";
            Example::Span(SpanExample::new(
                format!("q{id}"),
                passage,
                question,
                answers,
            ))
        };
        let examples = Vec::from_iter((0..40).map(example));
        let settings = Settings {
            augment: "addverb".into(),
            ..Settings::for_encoder("", &BertConfig::default(), Task::Span)
        };
        let wordnet = WordNet::open("/usr/share/wordnet".as_ref()).unwrap();
        let data = TrainingData::new(Vec::new(), Vec::new()).with_wordnet(wordnet);

        let attacked = data.attacked(&examples, &settings).unwrap();
        let passages = attacked.iter().flat_map(Example::as_span);
        let appended = passages.filter(|example| example.passage.starts_with(passage));
        // The end is one of five places.
        assert_eq!(attacked.len(), 40);
        assert!((1..20).contains(&appended.count()));
    }
}
