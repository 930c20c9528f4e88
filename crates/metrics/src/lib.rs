//! Scores of span answers and of chosen nodes, and means and paired gains with 95% intervals.
//!
//! Questions about one passage tend to be right or wrong together, so every interval resamples
//! whole passages. The seed is fixed: the same scores always give the same interval.
//!
//! ```
//! use cvcqa_metrics::{PairedScores, mean_paired_gain, mean_with_interval};
//!
//! // Eight questions about four passages; 1 is a right answer.
//! let passages = [0, 0, 1, 1, 2, 2, 3, 3];
//! let model = [1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0];
//! let baseline = [1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0];
//!
//! let accuracy = mean_with_interval(&model, &passages)?;
//! assert_eq!(accuracy.value, 75.0);
//! assert!(accuracy.low < 50.0 && accuracy.high > 90.0);
//!
//! let gain = mean_paired_gain(&[PairedScores::new(&model, &baseline, &passages)])?;
//! assert_eq!(gain.value, 25.0);
//! assert!(gain.low < 0.0, "four passages are too few to show a gain");
//! # Ok::<(), cvcqa_metrics::Error>(())
//! ```

mod adversarial;
mod bleu;
mod bootstrap;
mod error;
mod estimate;
mod mean;
mod paired;
mod selection;
mod span;
mod tally;
mod threshold;

pub use adversarial::{AdversarialRow, worst_cases};
pub use bleu::bleu4;
pub use error::Error;
pub use estimate::Estimate;
pub use mean::mean_with_interval;
pub use paired::{PairedScores, mean_paired_gain};
pub use selection::SelectionScore;
pub use span::{SpanScore, SpanScorer};
pub use threshold::{Threshold, best_threshold};
