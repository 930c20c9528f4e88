//! DREAM: one JSON array of dialogues, each `[turns, questions, id]`.
//!
//! The turns are joined by spaces. A question's id is the dialogue's with its own number: `14-349-q1`.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    collector::{Collector, Entry, WHOLE_FILE},
    input::{Cause, Input, check_record_size},
    passage::Passage,
};
use crate::{ChoiceExample, Error};

struct Dialogue {
    id: String,
    passage: Passage,
    // Parsed one by one, so that an invalid question does not take the others with it.
    questions: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `question` and `choice`")]
struct Question {
    question: String,
    choice: Vec<String>,
    /// The text of the right option.
    answer: Option<String>,
}

pub(super) fn read(input: Input, collector: &mut Collector) -> Result<(), Error> {
    if let Err(cause) = input
        .into_text()?
        .and_then(|text| add_dialogues(&text, collector))
    {
        collector.reject(WHOLE_FILE, cause);
    }
    Ok(())
}

fn add_dialogues(text: &str, collector: &mut Collector) -> Result<(), Cause> {
    let records: Vec<&RawValue> = serde_json::from_str(text)
        .map_err(|error| format!("not a JSON array of dialogues: {error}"))?;
    for (position, record) in (1..).zip(records) {
        match parse_dialogue(record.get()) {
            Ok(dialogue) => add_questions(&dialogue, collector),
            Err(cause) => collector.reject(format!("dialogue number {position}"), cause),
        }
    }
    Ok(())
}

fn parse_dialogue(record: &str) -> Result<Dialogue, Cause> {
    check_record_size(record.len())?;
    // Going through a value drops line numbers, which would count from the record, not the file.
    let (turns, questions, id): (Vec<String>, _, _) = serde_json::from_str::<Value>(record)
        .and_then(serde_json::from_value)
        .map_err(|error| format!("not of the form [turns, questions, id]: {error}"))?;
    let passage = Passage::new(turns.join(" ")).within_limit()?;
    Ok(Dialogue {
        id,
        passage,
        questions,
    })
}

fn add_questions(dialogue: &Dialogue, collector: &mut Collector) {
    for (number, question) in (1..).zip(&dialogue.questions) {
        let id = format!("{}-q{number}", dialogue.id);
        let place = format!("dialogue {}, question {number}", dialogue.id);
        collector.add(
            Entry::new(place, &id, &dialogue.passage),
            parse_question(id, question),
        );
    }
}

fn parse_question(id: String, record: &Value) -> Result<ChoiceExample, Cause> {
    let Question {
        question,
        choice,
        answer,
    } = Question::deserialize(record).map_err(|error| error.to_string())?;
    let find_option = |answer: String| {
        let index = choice.iter().position(|option| *option == answer);
        index.ok_or_else(|| format!("the answer {answer:?} is not one of the options"))
    };
    let answer = answer.map(find_option).transpose()?;
    Ok(ChoiceExample::new(id, "", question, choice, answer))
}
