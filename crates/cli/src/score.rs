//! Scoring a file of predictions.

use std::path::Path;

use cvcqa_data::{Answer, Example, read_answers};
use cvcqa_engine::{check_answer, score_shared_answers};

use crate::error::Result;
use crate::{Data, EvalReport};

/// Scores anyone's predictions: the lines that `predict` writes, or one JSON object from id to answer.
pub fn score(data: &Data, predictions: impl AsRef<Path>) -> Result<EvalReport> {
    let file = predictions.as_ref().display();
    let answers = read_answers(predictions.as_ref()).map_err(|problem| invalid!("{problem}"))?;
    let subset = data.read_shared(data.split)?;
    let examples = subset
        .examples
        .without_passages()
        .map(|(example, _)| example);
    let mut missing = Vec::new();
    let mut unreadable = Vec::new();
    let mut read = Vec::new();
    for example in examples.clone() {
        let Some(answer) = answers.get(example.id()) else {
            missing.push(example.id());
            read.push(None);
            continue;
        };
        let answer = read_reply(example, answer);
        match answer.as_ref().map(|answer| check_answer(example, answer)) {
            Some(Err(cvcqa_engine::Error::Example { id, cause })) => {
                return Err(invalid!("{file}, id {id:?}: {cause}"));
            }
            None if example.is_labelled() => unreadable.push(example.id()),
            _ => {}
        }
        read.push(answer);
    }

    let matched = subset.examples.len() - missing.len();
    ensure!(
        matched > 0 || missing.is_empty(),
        "{file}: no id is one of the {} set of {}, whose ids look like {:?}",
        subset.name,
        data.title(),
        missing[0]
    );
    if examples.clone().any(|example| example.as_pair().is_some()) && unreadable.len() == matched {
        return Err(invalid!(
            "{file}: no prediction names a label, such as \"entailment\""
        ));
    }
    for (ids, problem) in [
        (&missing, "have no prediction"),
        (
            &unreadable,
            "have a prediction that is none of their options",
        ),
    ] {
        if let Some(first) = ids.first() {
            log::warn!(
                "{} examples {problem} and count as wrong; the first is {first:?}",
                ids.len()
            );
        }
    }
    if answers.len() > matched {
        log::warn!(
            "{} predictions are for no example of this set",
            answers.len() - matched
        );
    }
    let mut report = score_shared_answers(subset.name, &subset.examples, &read)
        .map_err(|error| data.locate(error))?;
    // A missing prediction is not an unreadable one.
    report.results[0].unreadable = unreadable.len();
    Ok(EvalReport::of_examples(data, examples, None, report))
}

/// Finds the option or the label in a prediction's text, or returns `None` if it names none. A span
/// is left as it was given, since that is what the official scorers compare.
pub(crate) fn read_reply(example: &Example, answer: &Answer) -> Option<Answer> {
    match (example, answer) {
        (Example::Choice(choice), Answer::Text(_) | Answer::Index(_) | Answer::Number(_))
            if !answer.is_ambiguous_in(choice) =>
        {
            answer.option_in(choice).map(Answer::Index)
        }
        (Example::Pair(_), Answer::Text(text)) => Answer::from_reply(text, example),
        _ => Some(answer.clone()),
    }
}
