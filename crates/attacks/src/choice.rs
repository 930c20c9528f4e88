//! The attacks on multiple choice, and the code that runs one of them over a data set.
//!
//! Every attack keeps the question, the gold option and its index. It skips examples that have no gold
//! answer or have duplicate options. It also skips languages that have no rules, since an unrecognised
//! negation would give a NOT question a second right answer.

mod add1_ent2pas;
mod add1_pas2opt;
mod add_truth2opt;
mod question;
pub(crate) mod target;

use cvcqa_data::{ChoiceExample, Example};
use rayon::prelude::*;

use self::add_truth2opt::AnswerPool;
use self::add1_ent2pas::EntityPool;
use self::add1_pas2opt::SentencePool;
use self::target::Target;
use crate::lexical::bag_of_words::BagOfWords;
use crate::passage_group::PassageGroup;
use crate::random::Random;
use crate::{Attack, AttackedSet, SkipReason};

type Outcome = Result<ChoiceExample, SkipReason>;

pub(crate) fn apply(attack: Attack, examples: &[Example], seed: u64) -> AttackedSet {
    let groups = PassageGroup::all(examples, Example::as_choice);
    let entities = (attack == Attack::Adv4).then(|| {
        let passages: Vec<_> = groups.iter().map(|group| group.passage).collect();
        EntityPool::learn(&passages)
    });
    AttackedSet::from_outcomes(PassageGroup::outcomes(&groups, examples.len(), |group| {
        attack_passage(attack, group, entities.as_ref(), seed)
    }))
}

fn attack_passage(
    attack: Attack,
    group: &PassageGroup<ChoiceExample>,
    entities: Option<&EntityPool>,
    seed: u64,
) -> Vec<Result<Example, SkipReason>> {
    let targets: Vec<_> = group
        .examples
        .par_iter()
        .map(|example| Target::new(example))
        .collect();
    let attack_each = |recipe: &(dyn Fn(&Target, &mut Random) -> Outcome + Sync)| {
        let attack_one = |target: &Result<Target, SkipReason>| {
            let target = target.as_ref().map_err(|&reason| reason)?;
            let id = &target.example.id;
            let mut attacked = recipe(target, &mut Random::new(seed, attack, id))?;
            attacked.id = format!("{id}-{}", attack.set_name());
            Ok(attacked.into())
        };
        targets.par_iter().map(attack_one).collect()
    };
    match attack {
        Attack::Adv1 | Attack::Adv2 => {
            let count = if attack == Attack::Adv1 { 1 } else { 2 };
            let truths = AnswerPool::new(targets.iter().flatten());
            attack_each(&|target, random| truths.attack(target, count, random))
        }
        Attack::Adv3 => {
            let sentences = SentencePool::new(group.passage);
            attack_each(&|target, random| sentences.attack(target, random))
        }
        Attack::Adv4 => {
            let entities = entities.expect("learned for Adv4");
            let passage = BagOfWords::new(group.passage);
            attack_each(&|target, random| entities.attack(target, &passage, random))
        }
        _ => vec![Err(SkipReason::OtherTask); targets.len()],
    }
}
