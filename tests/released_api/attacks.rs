//! The released interface of `cvcqa-attacks`. It is frozen: see the parent module.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use cvcqa_attacks::{
    Attack, AttackedSet, Attacker, DEFAULT_SEED, Position, SheetError, SheetFault, SkipReason,
    UnknownAttack, UnknownPosition, WordNet, WordNetError,
};
use cvcqa_data::{Example, Task};

use super::AutoTraits;

structs! {
    AttackedSet {
        examples: Vec<Example>, sources: Vec<usize>, skipped: Vec<(SkipReason, usize)>, ..
    }
    SheetFault { line: usize, cause: String, .. }
}

non_exhaustive_enums! {
    Attack {
        Adv1 = 0, Adv2 = 1, Adv3 = 2, Adv4 = 3, AddSent = 4, AddVerb = 5, Echo = 6, Lookalike = 7
    }
    Position { Start = 0, End = 1, Random = 2 }
    SheetError {
        NoSentences { attack: Attack }, Read { path: PathBuf, source: io::Error },
        Faults { path: PathBuf, faults: Vec<SheetFault> }
    }
    SkipReason {
        OtherTask = 0, NoGoldAnswer = 1, DuplicateOptions = 2, TooFewOptions = 3,
        NegativeQuestion = 4, OpenQuestion = 5, GoldNamesOptions = 6, NoTruthToBorrow = 7,
        NoSafeSentence = 8, NoEntity = 9, NoWordNet = 10, Unanswerable = 11, NotEnglish = 12,
        NoStatement = 13, NoVerb = 14, NoOtherVerb = 15, NothingToAlter = 16, NoFakeAnswer = 17,
        GoldInSentence = 18, NotInSheet = 19, Unreviewed = 20, Rejected = 21, EmptyQuestion = 22,
        GoldRepeatsQuestion = 23, NoLookalike = 24, NoSafeLookalike = 25
    }
    WordNetError {
        Read { path: PathBuf, source: io::Error }, Damaged { path: PathBuf, cause: String }
    }
}

implements! {
    Attack:
        AutoTraits, Clone, Copy, Debug, Display, Eq, FromStr<Err = UnknownAttack>, Hash, PartialEq;
    AttackedSet: AutoTraits, Clone, Debug, Eq, PartialEq;
    Attacker: AutoTraits, Clone, Debug, Default;
    Position:
        AutoTraits, Clone, Copy, Debug, Default, Display, Eq, FromStr<Err = UnknownPosition>, Hash,
        PartialEq;
    SheetError: Send, Sync, Unpin, Debug, Display, std::error::Error;
    SheetFault: AutoTraits, Clone, Debug, Eq, PartialEq;
    SkipReason: AutoTraits, Clone, Copy, Debug, Display, Eq, Hash, Ord, PartialEq, PartialOrd;
    UnknownAttack: AutoTraits, Clone, Debug, Display, Eq, PartialEq, std::error::Error;
    UnknownPosition: AutoTraits, Clone, Debug, Display, Eq, PartialEq, std::error::Error;
    WordNet: AutoTraits, Clone, Debug;
    WordNetError: Send, Sync, Unpin, Debug, Display, std::error::Error;
}

constants! {
    DEFAULT_SEED: u64;
}

functions! {
    Attack::for_task: fn(Task) -> &'static [Attack];
    Attack::name: fn(Attack) -> &'static str;
    Attack::title: fn(Attack) -> &'static str;
    Attack::set_name: fn(Attack) -> &'static str;
    Attack::behind: fn(&str) -> Option<Attack>;
    Attack::task: fn(Attack) -> Task;
    Attack::apply: fn(Attack, &[Example], u64) -> AttackedSet;
    Attacker::new: fn(u64) -> Attacker;
    Attacker::with_wordnet: fn(Attacker, WordNet) -> Attacker;
    Attacker::at: fn(Attacker, Position) -> Attacker;
    Attacker::apply: fn(&Attacker, Attack, &[Example]) -> AttackedSet;
    Attacker::apply_reviewed: fn(
        &Attacker, Attack, &[Example], &Path
    ) -> Result<AttackedSet, SheetError>;
    WordNet::open: fn(&Path) -> Result<WordNet, WordNetError>;
}

fn attacker_review_sheet(
    this: &Attacker,
    attack: Attack,
    examples: &[Example],
    writer: impl Write,
) -> io::Result<AttackedSet> {
    Attacker::review_sheet(this, attack, examples, writer)
}
