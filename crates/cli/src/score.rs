//! Scoring a file of predictions.

use std::path::Path;

use cvcqa_data::{Answer, read_answers};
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
    let mut not_options = Vec::new();
    for example in examples.clone() {
        let Some(answer) = answers.get(example.id()) else {
            missing.push(example.id());
            continue;
        };
        if let Err(cvcqa_engine::Error::Example { id, cause }) = check_answer(example, answer) {
            return Err(invalid!("{file}, id {id:?}: {cause}"));
        }
        if *answer != Answer::None
            && example
                .as_choice()
                .is_some_and(|choice| answer.option_in(choice).is_none())
        {
            not_options.push(example.id());
        }
    }

    let matched = subset.examples.len() - missing.len();
    ensure!(
        matched > 0 || missing.is_empty(),
        "{file}: no id is one of the {} set of {}, whose ids look like {:?}",
        subset.name,
        data.title(),
        missing[0]
    );
    for (ids, problem) in [
        (missing, "have no prediction"),
        (
            not_options,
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
    let answers = Vec::from_iter(
        examples
            .clone()
            .map(|example| answers.get(example.id()).cloned()),
    );
    let report = score_shared_answers(subset.name, &subset.examples, &answers)
        .map_err(|error| data.locate(error))?;
    Ok(EvalReport::of_examples(data, examples, None, report))
}
