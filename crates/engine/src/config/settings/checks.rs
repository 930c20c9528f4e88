//! Validating settings, and checking whether they may replace a run's original settings.

use std::fmt::Display;

use cvcqa_data::Task;
use cvcqa_models::BertConfig;
use serde::Serialize;

use super::{AdaptorOrder, Settings};
use crate::Error;

/// A shorter sequence leaves no room for the special tokens, a question and a passage.
const SHORTEST_MAX_LENGTH: usize = 8;

impl Settings {
    pub(crate) fn validate(&self, config: &BertConfig) -> Result<(), Error> {
        let counts = [
            ("epochs", self.epochs),
            ("max-steps", self.max_steps),
            ("batch-size", Some(self.batch_size as u64)),
            ("micro-batch-tokens", Some(self.micro_batch_tokens as u64)),
            ("max-answer-tokens", Some(self.max_answer_tokens as u64)),
            ("adaptor-examples", Some(self.adaptor_examples as u64)),
            ("adaptor-epochs", Some(self.adaptor_epochs)),
        ];
        for (name, count) in counts {
            require(count != Some(0), name, 0, "at least 1")?;
        }
        let adaptor_rate = self.adaptor_learning_rate.unwrap_or(self.learning_rate);
        for (name, rate) in [
            ("learning-rate", self.learning_rate),
            ("adaptor-learning-rate", adaptor_rate),
        ] {
            require(rate > 0.0 && rate.is_finite(), name, rate, "above 0")?;
        }
        for (name, value) in [
            ("weight-decay", self.weight_decay),
            ("clip-norm", self.clip_norm),
            ("entropy-penalty", self.entropy_penalty.unwrap_or(0.0)),
        ] {
            require(value >= 0.0 && value.is_finite(), name, value, "at least 0")?;
        }
        for (name, share) in [
            ("warmup", self.warmup),
            ("counterfactuals", self.counterfactuals),
            ("self-distillation", self.self_distillation),
        ] {
            require((0.0..=1.0).contains(&share), name, share, "from 0 to 1")?;
        }
        let fraction = self.train_fraction;
        require(
            fraction > 0.0 && fraction <= 1.0,
            "train-fraction",
            fraction,
            "above 0 and at most 1",
        )?;
        let dropout = self.dropout.unwrap_or(0.0) as f32;
        require(
            (0.0..1.0).contains(&dropout),
            "dropout",
            dropout,
            "at least 0 and below 1",
        )?;

        let start = self.adaptor_start.unwrap_or(0.5) as f32;
        require(
            start > 0.0 && start < 1.0,
            "adaptor-start",
            start,
            "above 0 and below 1",
        )?;

        let positions = config.positions();
        let range = format!("from {SHORTEST_MAX_LENGTH} to the backbone's {positions} positions");
        let fits = (SHORTEST_MAX_LENGTH..=positions).contains(&self.max_length);
        require(fits, "max-length", self.max_length, &range)?;
        let range = format!("below the max-length of {}", self.max_length);
        require(
            self.overlap() < self.max_length,
            "overlap",
            self.overlap(),
            &range,
        )?;
        let is_sorted = self.task != Task::Span || self.adaptor_input == AdaptorOrder::Sorted;
        require(is_sorted, "adaptor-input", "positional", "sorted for spans")?;
        let layers = config.num_hidden_layers;
        let range =
            format!("below the backbone's {layers} layers, so that each branch has one of its own");
        require(
            self.shared_layers < layers,
            "shared-layers",
            self.shared_layers,
            &range,
        )?;

        self.check_pairings()?;
        self.branching(config).graph.validate()?;
        self.baseline().map(|shape| shape.validate()).transpose()?;
        let views = self.training_views();
        views.iter().try_for_each(|view| view.check(self.task))?;
        let views = &views[1..];
        if self.has_shortcut_branches() && views.is_empty() {
            let method = self.method;
            return Err(Error::Setting(format!(
                "the method {method} needs a view in shortcuts"
            )));
        }
        if (1..views.len()).any(|index| views[..index].contains(&views[index])) {
            return Err(Error::Setting("two shortcuts mute the same".into()));
        }
        if views.contains(&self.mute) {
            return Err(Error::Setting(format!(
                "a shortcut branch would see all that the robust one does (mute is {}): \
                 give other shortcuts or another bias, or the method ct",
                self.mute
            )));
        }
        Ok(())
    }

    /// Lists the differences from a run's original settings that would change its branches.
    pub(crate) fn changes_from(&self, original: &Self) -> Vec<String> {
        // The data is compared by checksum, so it may move, and the adaptor is fitted last of all.
        const FREE: [&str; 15] = [
            "data",
            "format",
            "map",
            "answers",
            "label-names",
            "encoding",
            "no-header",
            "skip-invalid",
            "attacks",
            "attack-seed",
            "adaptor",
            "adaptor-start",
            "adaptor-examples",
            "adaptor-epochs",
            "adaptor-learning-rate",
        ];
        differences(original, self, &FREE)
    }
}

/// Lists the differences between two sets of settings, ignoring the fields named in `free`.
pub(crate) fn differences<T: Serialize>(old: &T, new: &T, free: &[&str]) -> Vec<String> {
    let (old, new) = (serde_json::json!(old), serde_json::json!(new));
    let fields = old.as_object().into_iter().flatten();
    let changed =
        fields.filter(|&(name, value)| new[name] != *value && !free.contains(&name.as_str()));
    let shown = |value: &serde_json::Value| {
        if value.is_null() {
            "unset".into()
        } else {
            value.to_string()
        }
    };
    changed
        .map(|(name, value)| {
            format!(
                "{name} was {} and is now {}",
                shown(value),
                shown(&new[name])
            )
        })
        .collect()
}

pub(crate) fn require(
    holds: bool,
    name: &str,
    value: impl Display,
    range: &str,
) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Setting(format!(
            "{name} is {value}, but must be {range}"
        )))
    }
}
