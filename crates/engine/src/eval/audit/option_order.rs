//! Whether a model's choice depends on the order of the options.

use cvcqa_attacks::rotate_options;
use serde::{Deserialize, Serialize};

use super::finding::MARGIN;
use super::{AffectedItem, Clean, Finding, FindingKind};
use crate::Error;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples, quoted};
use crate::eval::sets::{Set, SetScores};

/// How the answers change over all rotations of the options.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OptionOrder {
    /// The number of questions whose options were rotated.
    pub n: usize,
    /// The percentage of questions on which the model chooses the same option in every rotation.
    pub consistency: Estimate,
    /// The percentage of questions that the model answers correctly in every rotation.
    pub worst_case: Estimate,
    /// The percentage of the model's choices that fall on each position, from the first.
    pub position_shares: Vec<f64>,
    /// The position, from 0, that the model chooses clearly more often than an unbiased model would.
    pub preferred_position: Option<usize>,
}

/// Makes a set for each rotation of the options, except the original order.
pub(super) fn sets(clean: &Set) -> impl Iterator<Item = Set> {
    let rotations = (1..).map(|steps| rotate_options(&clean.examples, steps));
    let rotations = rotations.take_while(|rotated| !rotated.examples.is_empty());
    rotations.map(|rotated| clean.changed("option-order", rotated))
}

/// The answer to one question under one order of its options.
#[derive(Clone, Copy)]
struct Turn<'a> {
    set: &'a Set,
    scores: &'a SetScores,
    index: usize,
}

impl Turn<'_> {
    fn position(self) -> Option<usize> {
        let answer = self.scores.responses[self.index].answer.as_ref()?;
        answer.option_in(self.set.examples[self.index].as_choice()?)
    }

    fn option(self) -> Option<String> {
        self.scores.answer_text(self.set, self.index)
    }

    fn is_right(self) -> bool {
        self.scores.each[self.index].is_right()
    }
}

/// Returns `None` if no example has options to rotate.
pub(super) fn measure(
    clean: Clean,
    sets: &[Set],
    scores: &[SetScores],
    findings: &mut Vec<Finding>,
) -> Result<Option<OptionOrder>, Error> {
    let given_order = |index| {
        vec![Turn {
            set: clean.set,
            scores: clean.scores,
            index,
        }]
    };
    let mut questions = Vec::from_iter((0..clean.set.examples.len()).map(given_order));
    for (set, scores) in sets.iter().zip(scores) {
        for index in 0..set.examples.len() {
            let (_, original) = set
                .original(index, clean.set)
                .expect("a rotation has an original");
            questions[original].push(Turn { set, scores, index });
        }
    }
    questions.retain(|turns| turns.len() > 1);
    if questions.is_empty() {
        return Ok(None);
    }
    let mean = |value: &dyn Fn(&[Turn]) -> f64| {
        Estimate::mean(
            questions
                .iter()
                .map(|turns| (value(turns), clean.set.passages[turns[0].index])),
        )
    };
    let consistency = mean(&|turns| first_change(turns).is_none().into())?;
    let worst_case = mean(&|turns| turns.iter().all(|turn| turn.is_right()).into())?;

    // A question has as many turns as options, so an indifferent model takes each position once.
    let share = |turns: &[Turn], position| {
        turns
            .iter()
            .filter(|turn| turn.position() == Some(position))
            .count() as f64
            / turns.len() as f64
    };
    let shares = (0..=sets.len()).map(|position| {
        100.0
            * questions
                .iter()
                .map(|turns| share(turns, position))
                .sum::<f64>()
            / questions.len() as f64
    });
    let position_shares = Vec::from_iter(shares);
    let most = (0..position_shares.len())
        .max_by(|&a, &b| position_shares[a].total_cmp(&position_shares[b]))
        .unwrap_or(0);
    let excess = Estimate::difference(questions.iter().map(|turns| {
        let indifferent = f64::from(most < turns.len()) / turns.len() as f64;
        (
            share(turns, most),
            indifferent,
            clean.set.passages[turns[0].index],
        )
    }))?;
    let order = OptionOrder {
        n: questions.len(),
        consistency,
        worst_case,
        position_shares,
        preferred_position: (excess.low > MARGIN).then_some(most),
    };
    if 100.0 - consistency.high > MARGIN {
        let points = mean(&|turns| (turns[0].is_right() && first_change(turns).is_some()).into())?;
        findings.push(finding(clean, &order, &questions, points));
    }
    Ok(Some(order))
}

/// Finds the first rotation in which another option is chosen.
fn first_change<'a>(turns: &[Turn<'a>]) -> Option<Turn<'a>> {
    turns[1..]
        .iter()
        .copied()
        .find(|turn| turn.option() != turns[0].option())
}

fn finding(
    clean: Clean,
    order: &OptionOrder,
    questions: &[Vec<Turn>],
    points: Estimate,
) -> Finding {
    let changes = Vec::from_iter(
        questions
            .iter()
            .filter_map(|turns| Some((turns[0], first_change(turns)?))),
    );
    let item = |(given, rotated): &(Turn, Turn)| {
        let evidence = format!(
            "It chooses {} in the given order, and {} in this one.",
            quoted(given.option()),
            quoted(rotated.option())
        );
        AffectedItem::new(rotated.set.examples[rotated.index].id(), evidence)
    };
    let spoiled = changes.iter().filter(|(given, _)| given.is_right());
    let shown = pick_examples(
        &clean.set.examples,
        spoiled.clone().map(|(given, _)| given.index),
    );
    let case = |(given, rotated): &(Turn, Turn)| {
        ExampleReport::new(&rotated.set.examples[rotated.index])
            .with("In the given order", given.set, given.scores, given.index)
            .with("In this order", rotated.set, rotated.scores, rotated.index)
    };
    let preference = order.preferred_position.map_or(String::new(), |position| {
        format!(
            " It prefers option {}, which gets {:.0}% of its choices.",
            position + 1,
            order.position_shares[position]
        )
    });
    Finding {
        kind: FindingKind::OptionOrder,
        subject: "option-order".into(),
        title: "Its choice depends on the order of the options".into(),
        text: format!(
            "It chooses the same option in every rotation for {}% of {} questions, and is right in all of them for {}%.{preference}",
            order.consistency, order.n, order.worst_case
        ),
        points,
        cases: spoiled
            .filter(|(given, _)| shown.contains(&given.index))
            .map(case)
            .collect(),
        items: changes.iter().map(item).collect(),
        command: None,
        train_flags: Vec::new(),
    }
}
