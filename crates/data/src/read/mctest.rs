//! MCTest: a story and its four questions on each line of a `.tsv` file, and their four answer
//! letters on the matching line of an `.ans` file.
//!
//! Without the `.ans` file the questions are unlabelled. The prefixes `one:` and `multiple:` are
//! dropped, and `\newline` and `\tab` are decoded. Ids are like `mc160.dev.0-q1`.

use std::path::Path;

use super::{
    collector::{Collector, WHOLE_FILE, letter_index},
    input::{self, Cause, Input, Line},
    passage::Passage,
};
use crate::{ChoiceExample, Error};

const QUESTIONS: usize = 4;
const OPTIONS: usize = 4;
/// An id, notes on the author and the story, then each question with its options.
pub(super) const FIELDS: usize = 3 + QUESTIONS * (1 + OPTIONS);

type Answers = [Option<usize>; QUESTIONS];

pub(super) fn is_in(path: &Path, first_line: &str) -> bool {
    let is_named = first_line.starts_with("mc") && first_line.contains('\t');
    first_line.split('\t').count() == FIELDS || is_named || path.with_extension("ans").exists()
}

pub(super) fn read(input: Input, collector: &mut Collector) -> Result<(), Error> {
    let answer_file = input.path().with_extension("ans");
    let stories: Vec<Line> = input.into_lines().collect::<Result<_, _>>()?;
    let answers = if answer_file.exists() {
        read_answers(&answer_file, stories.len(), collector)?
    } else {
        vec![Some([None; QUESTIONS]); stories.len()]
    };
    for (story, answers) in stories.into_iter().zip(answers) {
        let record = format!("line {}", story.number);
        match story
            .text
            .and_then(|text| parse_story(&text, answers.unwrap_or_default()))
        {
            Ok(examples) if answers.is_some() => {
                for (number, example) in (1..).zip(examples) {
                    collector.add(format!("{record}, question {number}"), Ok(example));
                }
            }
            // The error in its answers has been reported.
            Ok(_) => {}
            Err(cause) => collector.reject(record, cause),
        }
    }
    Ok(())
}

/// The answers for each story, or `None` where they are invalid.
fn read_answers(
    file: &Path,
    stories: usize,
    collector: &mut Collector,
) -> Result<Vec<Option<Answers>>, Error> {
    collector.files.push(file.to_owned());
    let lines: Vec<Line> = input::open(file, None)
        .map_err(Error::io(file))?
        .into_lines()
        .collect::<Result<_, _>>()?;
    if lines.len() != stories {
        // Only position ties answers to a story, so after a lost line none can be trusted.
        let cause = format!(
            "expected a line of answers for each of {stories} stories, found {}",
            lines.len()
        );
        collector.reject_in(file, WHOLE_FILE, cause);
        return Ok(vec![None; stories]);
    }
    let parse_or_report = |line: Line| {
        line.text
            .and_then(|text| parse_answers(&text))
            .map_err(|cause| collector.reject_in(file, format!("line {}", line.number), cause))
            .ok()
    };
    Ok(lines.into_iter().map(parse_or_report).collect())
}

fn parse_answers(line: &str) -> Result<Answers, Cause> {
    let answers: Vec<_> = line
        .split_whitespace()
        .map(|letter| letter_index(letter, OPTIONS).map(Some))
        .collect::<Result<_, _>>()?;
    let found = answers.len();
    answers
        .try_into()
        .map_err(|_| format!("expected {QUESTIONS} answers, found {found}"))
}

fn parse_story(line: &str, answers: Answers) -> Result<Vec<ChoiceExample>, Cause> {
    // Quotation marks are plain text here, so this is not CSV.
    let fields: Vec<&str> = line.split('\t').collect();
    if fields.len() != FIELDS {
        return Err(format!(
            "an MCTest line has {FIELDS} tab-separated fields, and this has {}",
            fields.len()
        ));
    }
    let (id, story) = (fields[0], unescape(fields[2]));
    Passage::new(&*story).within_limit()?;
    let questions = fields[3..].chunks(1 + OPTIONS).zip(answers);
    let examples = (1..).zip(questions).map(|(number, (fields, answer))| {
        let question = unescape(without_sentence_count(fields[0]));
        let options = fields[1..].iter().map(|option| unescape(option));
        ChoiceExample::new(format!("{id}-q{number}"), &story, question, options, answer)
    });
    Ok(examples.collect())
}

/// Each question opens by saying how many sentences it takes to answer.
fn without_sentence_count(question: &str) -> &str {
    question
        .strip_prefix("one:")
        .or_else(|| question.strip_prefix("multiple:"))
        .unwrap_or(question)
}

fn unescape(field: &str) -> String {
    field
        .trim()
        .replace("\\newline", "\n")
        .replace("\\tab", "\t")
}
