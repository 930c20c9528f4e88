//! One example, given by flags.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cvcqa_data::{
    ChoiceExample, Example, Page, Pages, PairExample, SelectExample, SpanExample, Task,
};

/// How pages are read.
#[derive(clap::Args)]
pub(crate) struct PageArgs {
    /// Keep only each page's main content, without comments, related links and the like
    #[arg(long, help_heading = "Pages")]
    main_content: bool,
    /// Read standard input and the files that are named as Markdown, whatever their names
    #[arg(long, help_heading = "Pages")]
    markdown: bool,
}

impl PageArgs {
    pub(crate) fn open(&self, paths: &[PathBuf]) -> Result<Pages> {
        Ok(cvcqa::pages(paths)
            .main_content(self.main_content)
            .markdown(self.markdown)
            .open()?)
    }

    pub(crate) fn is_given(&self) -> bool {
        self.main_content || self.markdown
    }
}

/// The flags that give one example. The command must also have a `--data`, which is their alternative.
#[derive(clap::Args)]
#[group(id = "one_example", conflicts_with = "data")]
pub(crate) struct QuestionArgs {
    /// One question, in place of --data; predict takes several about the same --html
    #[arg(
        long = "question",
        id = "question",
        value_name = "QUESTION",
        allow_hyphen_values = true
    )]
    pub(crate) questions: Vec<String>,
    /// The question's passage
    #[arg(long, allow_hyphen_values = true)]
    passage: Option<String>,
    /// Its pages: HTML, Markdown or text files, folders, - for standard input, or segment's output
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["passage", "options"])]
    pub(crate) html: Vec<PathBuf>,
    /// For multiple choice, one of its options; repeat the flag for each
    #[arg(long = "option", value_name = "OPTION", allow_negative_numbers = true)]
    options: Vec<String>,
    /// One pair's premise, in place of --data
    #[arg(long, allow_hyphen_values = true, requires = "hypothesis", conflicts_with_all = ["question", "passage", "html", "options"])]
    premise: Option<String>,
    /// The pair's hypothesis
    #[arg(long, allow_hyphen_values = true, requires = "premise")]
    hypothesis: Option<String>,
}

impl QuestionArgs {
    /// Returns the task that the flags imply, if any.
    pub(crate) fn task(&self) -> Option<Task> {
        let pair = self.premise.as_ref().map(|_| Task::Pair);
        pair.or((!self.html.is_empty()).then_some(Task::Select))
    }

    /// Builds the example for a model of this task, and returns it with the page that it was made from.
    pub(crate) fn example(
        &self,
        task: Task,
        asked: Option<Task>,
    ) -> Result<(Example, Option<Page>)> {
        let asked = asked.unwrap_or(task);
        ensure!(task == asked, "the model's task is {task}, not {asked}");
        ensure!(
            self.questions.len() <= 1,
            "give one --question; only predict with --html takes several"
        );
        let passage = self.passage.clone().unwrap_or_default();
        let question = self.questions.first().cloned().unwrap_or_default();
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
                self.options.is_empty() && (!self.html.is_empty() || self.passage.is_some()),
                "the model selects nodes: give --html or --passage, and no --option"
            );
            let page = if self.html.is_empty() {
                Page::from_text(&passage)
            } else {
                let pages = cvcqa::pages(&self.html).open()?;
                ensure!(
                    pages.page_count() <= 1,
                    "explain takes one page: give the file that predict names in its answer"
                );
                pages.all().clone()
            };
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
