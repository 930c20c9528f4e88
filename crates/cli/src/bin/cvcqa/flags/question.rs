//! One example, given by flags.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cvcqa_data::{ChoiceExample, Example, Page, PairExample, SelectExample, SpanExample, Task};

/// The command must have a `--data`, which stands in for these.
#[derive(clap::Args)]
#[group(id = "one_example", conflicts_with = "data")]
pub(crate) struct QuestionArgs {
    /// One question, in place of --data
    #[arg(long, allow_hyphen_values = true)]
    question: Option<String>,
    /// Its passage
    #[arg(long, allow_hyphen_values = true)]
    passage: Option<String>,
    /// Its page, as an HTML or plain text file, whose nodes are selected
    #[arg(long, value_name = "FILE", conflicts_with_all = ["passage", "options"])]
    html: Option<PathBuf>,
    /// For multiple choice, one of its options; repeat the flag for each
    #[arg(long = "option", value_name = "OPTION", allow_negative_numbers = true)]
    options: Vec<String>,
    /// One pair's premise, in place of --data
    #[arg(long, allow_hyphen_values = true, requires = "hypothesis", conflicts_with_all = ["question", "passage", "html", "options"])]
    premise: Option<String>,
    /// Its hypothesis
    #[arg(long, allow_hyphen_values = true, requires = "premise")]
    hypothesis: Option<String>,
}

impl QuestionArgs {
    /// The task that the flags imply, if any.
    pub(crate) fn task(&self) -> Option<Task> {
        let pair = self.premise.as_ref().map(|_| Task::Pair);
        pair.or(self.html.as_ref().map(|_| Task::Select))
    }

    /// The example for a model of this task, and the page that it was made of.
    pub(crate) fn example(
        &self,
        task: Task,
        asked: Option<Task>,
    ) -> Result<(Example, Option<Page>)> {
        let asked = asked.unwrap_or(task);
        ensure!(task == asked, "the model's task is {task}, not {asked}");
        let [passage, question] =
            [&self.passage, &self.question].map(|text| text.clone().unwrap_or_default());
        if task == Task::Pair {
            let texts = self.premise.as_ref().zip(self.hypothesis.as_ref());
            let (premise, hypothesis) =
                texts.context("the model reads pairs: give --premise and --hypothesis")?;
            return Ok((
                PairExample::new("pair", premise, hypothesis, None).into(),
                None,
            ));
        }
        if task == Task::Select {
            ensure!(
                self.options.is_empty() && (self.html.is_some() || self.passage.is_some()),
                "the model selects nodes: give --html or --passage, and no --option"
            );
            let page = self.html.as_deref().map(Page::open).transpose()?;
            let page = page.unwrap_or_else(|| Page::from_text(&passage));
            let example = SelectExample::new("question", page.document().clone(), question, None);
            return Ok((example.into(), Some(page)));
        }
        if task == Task::Span {
            ensure!(
                self.options.is_empty(),
                "the model extracts spans, and takes no --option"
            );
            return Ok((
                SpanExample::new("question", passage, question, None).into(),
                None,
            ));
        }
        ensure!(
            self.options.len() >= 2,
            "the model is for multiple choice: give --option at least twice, or for a cross-encoder --task select"
        );
        ensure!(
            self.passage.is_some(),
            "give --passage, even if it is empty"
        );
        let example = ChoiceExample::new("question", passage, question, &self.options, None);
        Ok((example.into(), None))
    }
}
