//! The message that asks a chat model one question.

use std::sync::LazyLock;

use cvcqa_data::{Example, Task, option_letter};
use regex::{Captures, Regex};

use crate::error::Result;

// The passage comes first, so that a server can reuse its work for the other questions on it.
const CHOICE: &str = "{passage}\n\nQuestion: {question}\n{options}\n\n\
    Reply with only the letter of the correct option.";
const SPAN: &str = "{passage}\n\nQuestion: {question}\n\n\
    Reply with only the shortest phrase of the passage that answers the question, copied exactly.";
const ABSTENTION: &str = " If the passage has no answer, reply \"unanswerable\".";
const PAIR: &str = "Premise: {premise}\nHypothesis: {hypothesis}\n\n\
    How does the premise relate to the hypothesis? \
    Reply with only one word: entailment, neutral or contradiction.";

/// Matches a placeholder. Other braces, such as those of a JSON example or of `\boxed{}`, are plain text.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z_]{2,})\}").expect("the pattern is fixed"));

pub(super) struct Prompt(String);

impl Prompt {
    /// Checks the user's template, or takes the task's default.
    pub(super) fn new(template: Option<&str>, task: Task, may_abstain: bool) -> Result<Self> {
        let (default, names): (String, &[&str]) = match task {
            Task::Choice => (CHOICE.into(), &["options", "question", "passage"]),
            Task::Pair => (PAIR.into(), &["hypothesis", "premise"]),
            _ if may_abstain => ([SPAN, ABSTENTION].concat(), &["question", "passage"]),
            _ => (SPAN.into(), &["question", "passage"]),
        };
        let template = template.map_or(default, String::from);
        let known = format!("for the task {task} it may have {{{}}}", names.join("}, {"));
        for found in PLACEHOLDER.captures_iter(&template) {
            ensure!(
                names.contains(&&found[1]),
                "the prompt has {}, but {known}",
                &found[0]
            );
        }
        let needed = format!("{{{}}}", names[0]);
        ensure!(
            template.contains(&needed),
            "the prompt needs {needed}; {known}"
        );
        Ok(Self(template))
    }

    /// Fills the template in one pass, so that braces in the example stay as they are.
    pub(super) fn fill(&self, example: &Example) -> String {
        let text_for = |found: &Captures| match &found[1] {
            "passage" | "premise" => example.passage().to_owned(),
            "question" | "hypothesis" => example.question().to_owned(),
            _ => {
                let choice = example.as_choice();
                let options = choice.into_iter().flat_map(|choice| &choice.options);
                let line = |(index, option)| format!("{}. {option}", option_letter(index));
                Vec::from_iter(options.enumerate().map(line)).join("\n")
            }
        };
        PLACEHOLDER.replace_all(&self.0, text_for).trim().into()
    }
}
