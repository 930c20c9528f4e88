//! Measuring models: evaluations, comparisons and audits.

mod audit;
mod comparison;
mod estimate;
mod evaluation;
mod example_report;
mod gates;
mod names;
mod report;
mod sets;
mod shared_answers;

pub use crate::task::Merge;
pub use audit::{
    AffectedItem, AttackScore, Audit, Bin, Calibration, DataAudit, Duplicates, Finding,
    FindingKind, GiveawayWord, Heuristic, Leak, MutedScore, NearDuplicate, OptionOrder, Slice,
    Slicing,
};
pub(crate) use comparison::without_training_rows;
pub use comparison::{Change, Comparison};
pub use estimate::Estimate;
pub use evaluation::{Evaluation, check_answer, score_answers};
pub use example_report::{ExampleReport, Reply};
pub use gates::{Gate, Gates};
pub use report::{AttackCoverage, Cell, Gain, Metrics, Report, Row};
pub use shared_answers::score_shared_answers;
