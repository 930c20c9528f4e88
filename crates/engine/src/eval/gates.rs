//! Limits that a new model must meet in comparison with an old one.

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::estimate::Estimate;
use super::names::Name;
use crate::Error;

/// A difference that equals its limit passes, however it was rounded.
const ROUNDING: f64 = 1e-9;

/// The limits, in points, that a [`Comparison`] must meet. A limit that is unset is not checked.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Gates {
    /// The most that the second model may lose on the clean set, and on each control set.
    pub max_clean_drop: Option<f64>,
    /// The minimum mean gain of the second model under the attacks that neither model was trained on.
    pub min_gain: Option<f64>,
    /// The minimum gain of the second model under each attack that either model was trained on.
    pub min_seen_gain: Option<f64>,
    /// Whether to judge the lower end of each difference's 95% interval, and not its value.
    pub lower_bound: bool,
}

/// The verdict on one limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gate {
    /// The gate's name: `max-clean-drop` or `min-gain`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub gate: Name,
    /// The control set or the attack that the gate applies to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set: Option<String>,
    /// The allowed drop or the required gain, in points.
    pub limit: f64,
    /// The measured drop or gain that was compared with the limit.
    pub value: f64,
    /// Whether `value` is the worse end of the 95% interval, rather than the estimate itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lower_bound: bool,
    /// Whether the value met the limit.
    pub passed: bool,
}

impl Gates {
    /// Returns a verdict for each limit, or an error if the comparison cannot support one.
    pub fn judge(&self, comparison: &Comparison) -> Result<Vec<Gate>, Error> {
        if comparison.includes_training_rows
            && (self.max_clean_drop.is_some() || self.min_gain.or(self.min_seen_gain).is_some())
        {
            return Err(Error::Setting(format!(
                "no gate can be judged, because all {} examples are training rows of a model; give data that neither was trained on",
                comparison.training_rows
            )));
        }
        let lower_bound = self.lower_bound;
        let judged = |difference: Estimate| {
            if lower_bound {
                difference.low
            } else {
                difference.value
            }
        };
        let mut gates = Vec::new();
        if let Some(limit) = self.max_clean_drop {
            let controls = comparison
                .controls
                .iter()
                .map(|change| (Some(change.set.clone()), change));
            for (set, change) in std::iter::once((None, &comparison.sets[0])).chain(controls) {
                let value = 0.0 - judged(change.difference);
                let passed = value <= limit + ROUNDING;
                gates.push(Gate {
                    gate: "max-clean-drop",
                    set,
                    limit,
                    value,
                    lower_bound,
                    passed,
                });
            }
        }
        if let Some(limit) = self.min_gain {
            let cause = "--min-gain needs an attacked set of a kind that neither model was trained on, and there is none";
            let value = judged(
                comparison
                    .gain
                    .ok_or_else(|| Error::Setting(cause.into()))?,
            );
            let passed = value >= limit - ROUNDING;
            gates.push(Gate {
                gate: "min-gain",
                set: None,
                limit,
                value,
                lower_bound,
                passed,
            });
        }
        for change in comparison
            .sets
            .iter()
            .filter(|change| change.seen_in_training)
        {
            let value = judged(change.difference);
            gates.extend(self.min_seen_gain.map(|limit| Gate {
                gate: "min-gain",
                set: Some(change.set.clone()),
                limit,
                value,
                lower_bound,
                passed: value >= limit - ROUNDING,
            }));
        }
        Ok(gates)
    }
}
