//! Questions in other words than the pages', asked of whole packages as a user would ask them.
//!
//! The questions and the headings of their answers in `questions/` are model-labelled.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use cvcqa::Model;
use cvcqa_engine::NodeRecord;
use serde::Deserialize;

pub(crate) const VALID: &str = include_str!("questions/valid.jsonl");
pub(crate) const TEST: &str = include_str!("questions/test.jsonl");

#[derive(Deserialize)]
struct Question {
    question: String,
    /// The sections that answer it; none if it is irrelevant.
    sections: Vec<Section>,
}

#[derive(Deserialize)]
struct Section {
    package: String,
    heading: String,
}

impl Section {
    fn holds(&self, node: &NodeRecord) -> bool {
        node.file().is_some_and(|file| file.contains(&self.package))
            && node.heading() == Some(&self.heading)
    }
}

/// Prints how many questions get a node of an answering section, and how many irrelevant ones get none.
pub(crate) fn print_scores(model: &Model, pages: &Path, questions: &str) -> Result<()> {
    let questions = questions.lines().map(serde_json::from_str);
    let questions: Vec<Question> = questions.collect::<Result<_, _>>()?;
    let sections = questions.iter().flat_map(|it| &it.sections);
    let folders = BTreeSet::from_iter(sections.map(|it| pages.join(&it.package)));
    let pages = cvcqa::pages(folders).main_content(true).open()?;

    let (mut right, mut wrong, mut missed, mut declined, mut irrelevant) = (0, 0, 0, 0, 0);
    let mut seconds = Vec::new();
    for Question { question, sections } in &questions {
        let start = Instant::now();
        let answer = cvcqa::ask(model, &pages, question).run()?;
        seconds.push(start.elapsed().as_secs_f64());
        let nodes = answer.nodes();
        if sections.is_empty() {
            irrelevant += 1;
            declined += usize::from(nodes.is_empty());
        } else if nodes.is_empty() {
            missed += 1;
        } else if nodes
            .iter()
            .any(|node| sections.iter().any(|it| it.holds(node)))
        {
            right += 1;
        } else {
            wrong += 1;
        }
    }
    seconds.sort_by(f64::total_cmp);
    println!(
        "\nOver {} pages, {right} questions get a node of an answering section, {wrong} get only other \
         nodes, and {missed} get none. Of {irrelevant} irrelevant questions, {declined} get none.\n\
         A question takes {:.2} s at the median, and {:.2} s at most.",
        pages.page_count(),
        seconds[seconds.len() / 2],
        seconds[seconds.len() - 1],
    );
    Ok(())
}
