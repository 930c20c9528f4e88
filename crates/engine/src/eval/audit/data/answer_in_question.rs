//! Questions that contain their own answer.

use cvcqa_data::text::{keywords, terms};
use cvcqa_data::{ChoiceExample, Example};

use super::benchmark::Benchmark;
use super::significance::Tally;
use crate::Error;
use crate::eval::audit::finding::{Finding, FindingKind};
use crate::task::gold_text;

const SIGNIFICANCE_LEVEL: f64 = 0.01;
/// An option with this many keywords does not get into its question by chance.
const KEYWORDS_BEYOND_CHANCE: usize = 3;
/// A question with one of these words offers alternatives, and has to name its answer.
const OR: [&str; 3] = ["or", "还是", "或"];
const CHARACTERS_QUOTED: usize = 60;

/// Returns the ids of the examples whose question contains the answer.
pub(super) fn find(
    benchmark: &Benchmark,
    findings: &mut Vec<Finding>,
) -> Result<Vec<String>, Error> {
    let affected = match benchmark.examples[0] {
        Example::Choice(_) => right_options_in_questions(benchmark),
        Example::Pair(_) => Vec::new(),
        _ => benchmark
            .all()
            .filter(|&index| has_answer_in_question(benchmark.examples[index]))
            .collect(),
    };
    if affected.is_empty() {
        return Ok(Vec::new());
    }
    let item = |&index: &usize| {
        let mut answer = gold_text(benchmark.examples[index]).unwrap_or_default();
        if let Some((end, _)) = answer.char_indices().nth(CHARACTERS_QUOTED) {
            answer.replace_range(end.., "…");
        }
        benchmark.item(
            index,
            &format!("the question contains its answer, \"{answer}\""),
        )
    };
    findings.push(Finding {
        kind: FindingKind::AnswerInQuestion,
        subject: "questions".into(),
        title: "Some questions contain their own answer".into(),
        text: format!(
            "In {} of {} examples, the question has the answer word for word, so copying from it scores without the passage. Reword the listed questions, or correct their answers.",
            affected.len(),
            benchmark.examples.len()
        ),
        points: benchmark.share(benchmark.all(), affected.iter().copied())?,
        cases: benchmark.cases(affected.iter().copied()),
        items: affected.iter().map(item).collect(),
        command: None,
        train_flags: Vec::new(),
    });
    Ok(affected
        .into_iter()
        .map(|index| benchmark.examples[index].id().into())
        .collect())
}

fn has_answer_in_question(example: &Example) -> bool {
    let question = phrase(example.question());
    let offers_alternatives = question.split(' ').any(|word| OR.contains(&word));
    let is_quoted =
        |answer: String| question.contains(&phrase(&answer)) && !keywords(&answer).is_empty();
    !offers_alternatives && gold_text(example).is_some_and(is_quoted)
}

/// Questions often name a wrong option too, such as a story's hero. So short right options count
/// only if the option that a question names is right more often than by chance.
fn right_options_in_questions(benchmark: &Benchmark) -> Vec<usize> {
    let quoting = benchmark.all().filter_map(|index| {
        let choice = benchmark.examples[index].as_choice()?;
        Some((index, choice, choice.answer?, only_quoted_option(choice)?))
    });
    let mut quoting = Vec::from_iter(quoting);
    quoting.sort_by_key(|&(index, ..)| benchmark.groups[index]);
    let mut tally = Tally::default();
    for &(index, choice, right, quoted) in &quoting {
        tally.add(
            benchmark.groups[index],
            quoted == right,
            1.0 / choice.options.len() as f64,
        );
    }
    let is_systematic = tally.log_p_value() < SIGNIFICANCE_LEVEL.ln();
    quoting.retain(|&(_, choice, right, quoted)| {
        quoted == right
            && (is_systematic || keywords(&choice.options[right]).len() >= KEYWORDS_BEYOND_CHANCE)
    });
    quoting.into_iter().map(|(index, ..)| index).collect()
}

/// Returns the option that the question contains, if any others that it contains are parts of that one.
fn only_quoted_option(choice: &ChoiceExample) -> Option<usize> {
    let question = phrase(&choice.question);
    let options = choice
        .options
        .iter()
        .map(|option| phrase(option))
        .enumerate();
    let mut quoted = Vec::from_iter(
        options.filter(|(_, option)| !option.trim().is_empty() && question.contains(option)),
    );
    quoted.sort_by_key(|(_, option)| option.len());
    let (index, longest) = quoted.pop()?;
    let is_part = |(_, other): &(usize, String)| *other != longest && longest.contains(other);
    quoted.iter().all(is_part).then_some(index)
}

/// Joins a text's terms with a space around each, so that `contains` matches only whole words.
fn phrase(text: &str) -> String {
    format!(" {} ", terms(text).join(" "))
}
