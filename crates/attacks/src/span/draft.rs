//! Drafting a distracting sentence from a question.
//!
//! The question is tagged and rewritten as a statement with a gap for its answer. AddVerb then
//! replaces the verb, or AddSent the entities, and a fake answer fills the gap. An example is
//! skipped at the first step that is unsure of it.
//!
//! Yes-or-no, negated, double and non-English questions are skipped, as are unlabelled and unanswerable
//! examples. A sentence depends only on the seed, the attack and its own example.

use cvcqa_data::{Example, SpanExample};
use rayon::prelude::*;

use super::grammar::{statement::Statement, words};
use super::{add_sent, add_verb, fake_answer, gold_in, golds};
use crate::lexical::bag_of_words::BagOfWords;
use crate::lexical::check_language;
use crate::passage_group::PassageGroup;
use crate::random::Random;
use crate::{Attack, SkipReason, WordNet};

/// A sentence to add to a passage.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) sentence: String,
    /// The part of the sentence that a fooled model would answer with.
    pub(crate) fake_answer: String,
}

/// The facts about one example that every drafting step may use.
pub(super) struct Context<'a> {
    pub(super) attack: Attack,
    pub(super) wordnet: &'a WordNet,
    pub(super) passage: &'a BagOfWords,
    pub(super) question: BagOfWords,
    /// The first gold answer, whose type the fake takes.
    pub(super) gold: &'a str,
    /// All the gold answers.
    pub(super) golds: BagOfWords,
}

/// Drafts a sentence for each example, or gives the reason why it is skipped.
pub(crate) fn all(
    attack: Attack,
    examples: &[Example],
    wordnet: Option<&WordNet>,
    seed: u64,
) -> Vec<Result<Draft, SkipReason>> {
    let groups = PassageGroup::all(examples, Example::as_span);
    PassageGroup::outcomes(&groups, examples.len(), |group| {
        let passage = BagOfWords::new(wordnet.map_or("", |_| group.passage));
        let drafts = group.examples.par_iter().map(|example| {
            let wordnet = wordnet.ok_or(SkipReason::NoWordNet)?;
            let mut random = Random::new(seed, attack, &example.id);
            draft(attack, example, &passage, wordnet, &mut random)
        });
        drafts.collect()
    })
}

fn draft(
    attack: Attack,
    example: &SpanExample,
    passage: &BagOfWords,
    wordnet: &WordNet,
    random: &mut Random,
) -> Result<Draft, SkipReason> {
    let golds = golds(example)?;
    check_language(&example.question, &example.passage).or(Err(SkipReason::NotEnglish))?;
    let question = words::of_question(&example.question, wordnet)?;
    let mut statement = Statement::new(&question, wordnet).ok_or(SkipReason::NoStatement)?;
    let context = Context {
        attack,
        wordnet,
        passage,
        question: BagOfWords::new(&example.question),
        gold: golds[0],
        golds: BagOfWords::new(&golds.join("\n")),
    };
    if attack == Attack::AddVerb {
        add_verb::apply(&mut statement, &context, random)?;
    } else {
        add_sent::apply(&mut statement, &context, random)?;
    }
    let fake = fake_answer::choose(&statement, &context, random).ok_or(SkipReason::NoFakeAnswer)?;
    let sentence = statement.with_answer(&fake.phrase);
    if gold_in(&sentence, &golds).is_some() {
        return Err(SkipReason::GoldInSentence);
    }
    Ok(Draft {
        sentence,
        fake_answer: fake.answer,
    })
}

impl Context<'_> {
    /// Returns whether `text` shares no word with the question or a gold answer, stop words apart, and
    /// has one that the passage lacks.
    pub(super) fn is_new(&self, text: &str) -> bool {
        let text = BagOfWords::new(text).content;
        text.shared(&self.golds.content) == 0
            && text.shared(&self.question.content) == 0
            && text.shared(&self.passage.content) < text.len()
    }
}
