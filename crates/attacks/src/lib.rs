//! Seeded adversarial attacks on question-answering examples.
//!
//! These are the attacks of "Counterfactual Variable Control for Robust and
//! Interpretable Question Answering". Those on multiple choice make a wrong option look more like
//! the passage; those on spans, which an [`Attacker`] runs, add a sentence that looks like the
//! question. Two more, for node selection, add a node that does. None asks a model anything. Rules
//! that the paper does not have keep the gold the only right answer; an example for which they
//! cannot is left out and counted.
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

mod appended_sentence;
mod attack;
mod attacked_set;
mod attacker;
mod borrowed_truth;
mod choice;
mod counterfactual;
mod draft;
mod over_correction;
mod passage_group;
mod passage_sentence;
mod position;
mod question;
mod random;
mod select;
mod sheet;
mod span;
mod stand_ins;
mod target;
mod wording;
mod wordnet;

pub use attack::{Attack, DEFAULT_SEED, UnknownAttack};
pub use attacked_set::{AttackedSet, SkipReason};
pub use attacker::Attacker;
pub use counterfactual::{Counterfactual, Counterfactuals};
pub use over_correction::{OVER_CORRECTION, over_correction_probe};
pub use position::{Position, UnknownPosition};
pub use sheet::{SheetError, SheetFault};
pub use wordnet::{WordNet, WordNetError};
