//! Add1Truth2Opt and Add2Truth2Opt (Adv1, Adv2): wrong options become other questions' answers.
//!
//! Nothing is borrowed from a similar question: two on the main idea, two on one speaker's mood, or two
//! with mostly the same words. Nor is an answer borrowed that overlaps the gold by half, gives the same
//! yes or no, or restates the question's topic.

use cvcqa_data::ChoiceExample;

use crate::SkipReason;
use crate::choice::question::QuestionType;
use crate::choice::target::{Target, names_options};
use crate::lexical::bag_of_words::{MAX_ADDED_BYTES, terms};
use crate::random::Random;

/// This many other questions are tried for one example, which keeps the running time linear.
const MAX_CANDIDATES: usize = 64;

/// The examples on one passage whose gold options make sense elsewhere.
pub(crate) struct AnswerPool<'a> {
    candidates: Vec<&'a Target<'a>>,
}

impl<'a> AnswerPool<'a> {
    pub(crate) fn new(targets: impl Iterator<Item = &'a Target<'a>>) -> Self {
        let is_usable = |target: &&Target| {
            target.gold().len() <= MAX_ADDED_BYTES && !names_options(target.gold())
        };
        let mut candidates: Vec<_> = targets.filter(is_usable).collect();
        // Sorting makes the result independent of the order of the examples.
        candidates.sort_by_key(|candidate| &candidate.example.id);
        Self { candidates }
    }

    /// Replaces `count` wrong options of `target`.
    pub(crate) fn attack(
        &self,
        target: &Target,
        count: usize,
        random: &mut Random,
    ) -> Result<ChoiceExample, SkipReason> {
        target.check_replaceable(count)?;
        let mut candidates = random.some_of(&self.candidates, MAX_CANDIDATES);
        candidates.retain(|candidate| is_safe(candidate, target));
        candidates.sort_by_cached_key(|candidate| is_related(candidate, target));

        let mut chosen: Vec<&Target> = Vec::new();
        for candidate in candidates {
            if !chosen
                .iter()
                .any(|other| other.gold_words().has_same_words(candidate.gold_words()))
            {
                chosen.push(candidate);
            }
            if chosen.len() == count {
                let truths: Vec<_> = chosen.iter().map(|candidate| candidate.gold()).collect();
                return Ok(target.with_options(&truths, random));
            }
        }
        Err(SkipReason::NoTruthToBorrow)
    }
}

fn is_safe(candidate: &Target, target: &Target) -> bool {
    let truth = candidate.gold_words();
    target.admits(truth)
        && truth.content.overlap(&target.gold_words().content) < 0.5
        && !target.question.resembles(&candidate.question)
        && !speaks_to_question(candidate, target)
        && yes_or_no(candidate.gold()).is_none_or(|reply| yes_or_no(target.gold()) != Some(reply))
}

/// Returns whether the candidate's answer is a broad statement on the topic of `target`'s question.
fn speaks_to_question(candidate: &Target, target: &Target) -> bool {
    let (question, truth) = (&target.question, &candidate.gold_words().content);
    let is_broad = matches!(
        candidate.question.kind,
        QuestionType::Gist | QuestionType::AnyTruth
    );
    let on_topic = truth.shared(&question.topic);
    !question.kind.is_narrow()
        && ((is_broad && on_topic > 0 && 3 * on_topic >= question.topic.len())
            || (on_topic > 1 && 2 * on_topic >= question.topic.len()))
}

/// Returns whether the two have anything in common, which makes `candidate` a last resort.
fn is_related(candidate: &Target, target: &Target) -> bool {
    let (truth, gold) = (
        &candidate.gold_words().content,
        &target.gold_words().content,
    );
    truth.shared(gold) > 0
        || gold.overlap(&candidate.question.topic) > 0.5
        || (target.question.kind == QuestionType::Gist
            && candidate.question.kind == QuestionType::AnyTruth)
}

fn yes_or_no(option: &str) -> Option<String> {
    let first_word = option.split_whitespace().next()?;
    terms(first_word)
        .next()
        .filter(|word| word == "yes" || word == "no")
}
