//! RACE: each file is one JSON object, with a passage and parallel lists about its questions.

use std::path::Path;

use serde::Deserialize;

use super::{
    collector::{Collector, Entry, WHOLE_FILE, letter_index},
    input::{Cause, Input},
    passage::Passage,
};
use crate::{ChoiceExample, Error};

#[derive(Deserialize)]
#[serde(expecting = "an object with `article`, `questions` and `options`")]
struct Article {
    id: Option<String>,
    article: String,
    questions: Vec<String>,
    options: Vec<Vec<String>>,
    answers: Option<Vec<String>>,
}

pub(super) fn read(input: Input, collector: &mut Collector) -> Result<(), Error> {
    let default_id = id_from_path(input.path());
    match input.into_record()?.and_then(|text| parse_article(&text)) {
        Ok((article, passage)) => add_questions(article, &passage, &default_id, collector),
        Err(cause) => collector.reject(WHOLE_FILE, cause),
    }
    Ok(())
}

fn parse_article(text: &str) -> Result<(Article, Passage), Cause> {
    let article: Article =
        serde_json::from_str(text).map_err(|error| format!("not a RACE record: {error}"))?;
    let passage = Passage::new(&*article.article).within_limit()?;
    let questions = article.questions.len();
    let answers = article.answers.as_ref().map_or(questions, Vec::len);
    for (key, length) in [("options", article.options.len()), ("answers", answers)] {
        if length != questions {
            return Err(format!(
                "`questions` has {questions} entries, but `{key}` has {length}"
            ));
        }
    }
    Ok((article, passage))
}

fn add_questions(article: Article, passage: &Passage, default_id: &str, collector: &mut Collector) {
    let id = article
        .id
        .as_deref()
        .unwrap_or(default_id)
        .trim_end_matches(".txt");
    for (index, (question, options)) in article
        .questions
        .into_iter()
        .zip(article.options)
        .enumerate()
    {
        let number = index + 1;
        let answer = article
            .answers
            .as_ref()
            .map(|letters| letter_index(&letters[index], options.len()));
        let id = format!("{id}-q{number}");
        let entry = Entry::new(format!("question {number}"), &id, passage);
        let parsed = answer
            .transpose()
            .map(|answer| ChoiceExample::new(id, "", question, options, answer));
        collector.add(entry, parsed);
    }
}

/// The official ids are the folder's name and the file's: `high17.txt`.
fn id_from_path(path: &Path) -> String {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    format!(
        "{}{}",
        folder.display(),
        path.file_name().unwrap_or_default().display()
    )
}
