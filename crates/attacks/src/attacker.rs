//! The settings that attacks run with.

use std::io::{self, Write};
use std::path::Path;

use cvcqa_data::{Example, SpanExample, Task};

use crate::draft::{self, Draft};
use crate::random::Random;
use crate::{Attack, AttackedSet, DEFAULT_SEED, Position, SheetError, SkipReason, WordNet};
use crate::{choice, select, sheet};

/// Runs attacks with one seed, and with what the span attacks need besides.
///
/// ```no_run
/// use std::path::Path;
///
/// use cvcqa_attacks::{Attack, Attacker, Position, WordNet};
/// use cvcqa_data::{Example, GoldSpan, SpanExample};
///
/// let gold = vec![GoldSpan::new("1902", Some(21))];
/// let (passage, question) = ("Ada won the prize in 1902.", "When did Ada win the prize?");
/// let example = Example::Span(SpanExample::new("prize", passage, question, Some(gold)));
///
/// let wordnet = WordNet::open(Path::new("/usr/share/wordnet"))?;
/// let attacker = Attacker::default().with_wordnet(wordnet).at(Position::Start);
/// let attacked = attacker.apply(Attack::AddVerb, &[example]);
/// assert!(attacked.examples[0].passage().starts_with("Ada lost the prize in "));
/// # Ok::<(), cvcqa_attacks::WordNetError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Attacker {
    seed: u64,
    wordnet: Option<WordNet>,
    position: Option<Position>,
}

impl Attacker {
    /// Creates an attacker without WordNet. It adds sentences at the end, as the published sets do, and
    /// nodes at random positions, so that a model cannot recognise them by position.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            wordnet: None,
            position: None,
        }
    }

    /// Sets the WordNet database. Without one, the span attacks skip every example.
    #[must_use]
    pub fn with_wordnet(mut self, wordnet: WordNet) -> Self {
        self.wordnet = Some(wordnet);
        self
    }

    /// Sets where the span and select attacks put their sentence or node, whose text does not
    /// depend on it.
    #[must_use]
    pub fn at(mut self, position: Position) -> Self {
        self.position = Some(position);
        self
    }

    /// Attacks every example that can safely be attacked, and counts the rest.
    ///
    /// The same examples and seed give the same result on any machine. Pass a whole data set, because
    /// Adv1, Adv2, Adv4 and Lookalike take answers, names and nodes from other examples.
    pub fn apply(&self, attack: Attack, examples: &[Example]) -> AttackedSet {
        match attack.task() {
            Task::Choice => choice::apply(attack, examples, self.seed),
            Task::Select => {
                let position = self.position.unwrap_or(Position::Random);
                select::apply(attack, examples, self.seed, position)
            }
            _ => self.add_drafts(attack, examples, self.drafts(attack, examples)),
        }
    }

    /// Works like [`apply`](Self::apply), and also writes the drafted sentences as CSV for a person to
    /// edit, accept or reject.
    ///
    /// # Errors
    /// Fails if `writer` does, or if `attack` is not a span attack and so drafts no sentences.
    pub fn review_sheet(
        &self,
        attack: Attack,
        examples: &[Example],
        writer: impl Write,
    ) -> io::Result<AttackedSet> {
        if attack.task() != Task::Span {
            let error = SheetError::NoSentences { attack };
            return Err(io::Error::new(io::ErrorKind::InvalidInput, error));
        }
        let drafts = self.drafts(attack, examples);
        let rows = (examples.iter().zip(&drafts))
            .filter_map(|(example, draft)| Some((example.as_span()?, draft.as_ref().ok()?)));
        sheet::write(rows, writer)?;
        Ok(self.add_drafts(attack, examples, drafts))
    }

    /// Attacks with the accepted sentences of a [review sheet](Self::review_sheet), as edited.
    /// It needs no WordNet.
    ///
    /// # Errors
    /// Fails if `attack` is not a span attack, or the sheet is unreadable or has errors (all are
    /// listed).
    pub fn apply_reviewed(
        &self,
        attack: Attack,
        examples: &[Example],
        sheet: &Path,
    ) -> Result<AttackedSet, SheetError> {
        if attack.task() != Task::Span {
            return Err(SheetError::NoSentences { attack });
        }
        Ok(self.add_sentences(attack, examples, sheet::read(sheet, examples)?))
    }

    fn drafts(&self, attack: Attack, examples: &[Example]) -> Vec<Result<Draft, SkipReason>> {
        draft::all(attack, examples, self.wordnet.as_ref(), self.seed)
    }

    fn add_drafts(
        &self,
        attack: Attack,
        examples: &[Example],
        drafts: Vec<Result<Draft, SkipReason>>,
    ) -> AttackedSet {
        let sentences = drafts.into_iter().map(|draft| Ok(draft?.sentence));
        self.add_sentences(attack, examples, sentences)
    }

    fn add_sentences(
        &self,
        attack: Attack,
        examples: &[Example],
        sentences: impl IntoIterator<Item = Result<String, SkipReason>>,
    ) -> AttackedSet {
        let outcomes = examples.iter().zip(sentences).map(|(example, sentence)| {
            let example = example.as_span().ok_or(SkipReason::OtherTask)?;
            Ok(Example::Span(
                self.add_sentence(attack, example, &sentence?),
            ))
        });
        AttackedSet::from_outcomes(outcomes.collect())
    }

    fn add_sentence(&self, attack: Attack, example: &SpanExample, sentence: &str) -> SpanExample {
        // A stream of its own, so that a reviewed sentence lands where its draft did.
        let id = format!("{}-{}", example.id, attack.set_name());
        let mut random = Random::new(self.seed, attack, &id);
        let position = self.position.unwrap_or_default();
        let (mut attacked, _) = position.insert(sentence, example, &mut random);
        attacked.variant_of = Some(std::mem::replace(&mut attacked.id, id));
        attacked
    }
}

impl Default for Attacker {
    /// Creates an attacker with [`DEFAULT_SEED`].
    fn default() -> Self {
        Self::new(DEFAULT_SEED)
    }
}
