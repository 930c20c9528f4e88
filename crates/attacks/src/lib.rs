//! Seeded adversarial attacks on question-answering examples.
//!
//! These are the attacks of "Counterfactual Variable Control for Robust and Interpretable Question
//! Answering". The multiple-choice attacks make a wrong option look more like the passage. The span
//! attacks add a sentence that looks like the question, and two further attacks do the same for node
//! selection. No attack queries a model. Additional rules keep the gold answer the only right one;
//! where they cannot, the example is skipped and counted.
//!
//! [`Counterfactuals`] makes the training examples that defend against them, and
//! [`over_correction_probe`] tests that the defence has not gone too far.
//!
//! ```
//! use cvcqa_attacks::{Attack, DEFAULT_SEED};
//! use cvcqa_data::{ChoiceExample, Example};
//!
//! let story = "Mia flew a kite. It rained all evening.";
//! let example = ChoiceExample::new("kite", story, "Who flew a kite?", ["Mia", "Tom"], Some(0));
//!
//! let attack: Attack = "adv3".parse()?;
//! let attacked = attack.apply(&[Example::Choice(example)], DEFAULT_SEED);
//!
//! let Example::Choice(example) = &attacked.examples[0] else { unreachable!() };
//! assert_eq!(example.id, "kite-adv3");
//! assert_eq!(example.options, ["Mia", "It rained all evening."]);
//! # Ok::<(), cvcqa_attacks::UnknownAttack>(())
//! ```

mod attack;
mod attacked_set;
mod attacker;
mod choice;
mod counterfactual;
mod lexical;
mod over_correction;
mod passage_group;
mod perturbation;
mod position;
mod random;
mod select;
mod sheet;
mod span;
mod wordnet;

use span::draft;

pub use attack::{Attack, DEFAULT_SEED, UnknownAttack};
pub use attacked_set::{AttackedSet, SkipReason};
pub use attacker::Attacker;
pub use counterfactual::{Counterfactual, Counterfactuals};
pub use over_correction::{OVER_CORRECTION, over_correction_probe};
pub use perturbation::{SIMILAR_PASSAGE, TYPOS, add_similar_passage, add_typos, rotate_options};
pub use position::{Position, UnknownPosition};
#[doc(hidden)]
pub use sheet::cell::guarded as spreadsheet_cell;
pub use sheet::{SheetError, SheetFault};
pub use wordnet::{WordNet, WordNetError};
