//! WikiQA: a line for each question and sentence, in a `.tsv` file with a header, or in a
//! tokenised `.txt` file without one.
//!
//! Lines with the same `QuestionID`, or else the same question, make one example. Its id is the
//! `QuestionID`, or else its first line, as in `line-12`.

use std::{collections::HashMap, path::Path};

use super::collector::Collector;
use super::input::{Cause, Input};
use crate::{Document, Error, SelectExample};

/// Where each value stands in a line.
struct Columns {
    count: usize,
    id: Option<usize>,
    question: usize,
    sentence: usize,
    label: Option<usize>,
}

/// The lines of one question.
#[derive(Default)]
struct Group {
    first_line: usize,
    id: String,
    question: String,
    sentences: Vec<String>,
    selected: Vec<usize>,
    is_labelled: bool,
    /// A lost line would shift the sentences after it, so it takes its question with it.
    is_invalid: bool,
}

/// Whether a file's name and first lines are WikiQA's.
pub(super) fn is_in(path: &Path, head: &str) -> bool {
    let first_line = head.lines().next().unwrap_or_default();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = name.to_ascii_lowercase().starts_with("wikiqa") && first_line.contains('\t');
    // Many files have two texts and a label; in these, a question goes on for several lines.
    let is_row = matches!(fields(first_line)[..], [_, _, "0" | "1"]);
    let questions = head.lines().filter_map(|line| line.split_once('\t'));
    let questions: Vec<_> = questions.map(|(question, _)| question).collect();
    let repeats = questions.windows(2).any(|pair| pair[0] == pair[1]);
    Columns::from_header(first_line).is_some() || is_named || (is_row && repeats)
}

/// Whether the published folder has this file's questions in another file too.
pub(super) fn is_second_copy(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_split = |split| {
        let beside = path.with_file_name(format!("WikiQA-{split}"));
        ["tsv", "txt"].map(|form| beside.with_extension(form).is_file()) != [false; 2]
    };
    ["WikiQA.tsv", "WikiQASent.pos.ans.tsv"].contains(&&*name)
        && ["train", "dev", "test"].into_iter().any(has_split)
}

/// `id_prefix` keeps the default ids of merged files apart.
pub(super) fn read(input: Input, id_prefix: &str, collector: &mut Collector) -> Result<(), Error> {
    let mut columns = Columns::TOKENISED;
    let (mut groups, mut group_of_key) = (Vec::<Group>::new(), HashMap::new());
    for line in input.into_lines() {
        let line = line?;
        let place = format!("line {}", line.number);
        let text = match line.text {
            Ok(text) => text,
            Err(cause) => {
                if let Some(group) = groups.last_mut() {
                    group.is_invalid = true;
                }
                collector.reject(place, cause);
                continue;
            }
        };
        // Files joined with `cat` have a header at each joint.
        if let Some(header) = Columns::from_header(&text) {
            columns = header;
            continue;
        }
        let fields = fields(&text);
        let field = |column: usize| fields.get(column).copied().unwrap_or_default();
        let key = field(columns.id.unwrap_or(columns.question));
        let index = *group_of_key.entry(key.to_owned()).or_insert_with(|| {
            groups.push(Group {
                first_line: line.number,
                id: match columns.id {
                    Some(_) => key.to_owned(),
                    None => format!("{id_prefix}line-{}", line.number),
                },
                question: field(columns.question).to_owned(),
                is_labelled: columns.label.is_some(),
                ..Group::default()
            });
            groups.len() - 1
        });
        if let Err(cause) = groups[index].add(&fields, &columns) {
            groups[index].is_invalid = true;
            collector.reject(place, cause);
        }
    }
    for group in groups.into_iter().filter(|group| !group.is_invalid) {
        let document = Document::new(group.sentences.iter().map(String::as_str));
        let selected = group.is_labelled.then_some(group.selected);
        let example = SelectExample::new(group.id, document, group.question, selected);
        collector.add(format!("line {}", group.first_line), Ok(example));
    }
    Ok(())
}

/// Quotation marks are plain text here, so this is not CSV.
fn fields(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches('\u{feff}');
    line.split('\t').map(str::trim).collect()
}

impl Columns {
    const TOKENISED: Self = Self {
        count: 3,
        id: None,
        question: 0,
        sentence: 1,
        label: Some(2),
    };

    fn from_header(line: &str) -> Option<Self> {
        let names = fields(line);
        let column = |wanted: &str| names.iter().position(|&name| name == wanted);
        Some(Self {
            count: names.len(),
            id: Some(column("QuestionID")?),
            question: column("Question")?,
            sentence: column("Sentence")?,
            label: column("Label"),
        })
    }
}

impl Group {
    fn add(&mut self, fields: &[&str], columns: &Columns) -> Result<(), Cause> {
        if fields.len() != columns.count {
            return Err(format!(
                "a line of this WikiQA file has {} tab-separated fields, and this has {}",
                columns.count,
                fields.len()
            ));
        }
        if fields[columns.question] != self.question && !self.is_invalid {
            return Err(format!(
                "the id {:?} has another question at line {}",
                self.id, self.first_line
            ));
        }
        match columns.label.map(|column| fields[column]) {
            None | Some("0") => {}
            Some("1") => self.selected.push(self.sentences.len()),
            Some(other) => return Err(format!("the label must be 0 or 1, not `{other:.40}`")),
        }
        self.sentences.push(fields[columns.sentence].to_owned());
        Ok(())
    }
}
