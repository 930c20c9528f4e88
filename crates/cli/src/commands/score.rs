//! `score`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use cvcqa_data::{Answer, Label, read_answers};
use cvcqa_engine::{View, score_answers};

use super::eval::Titled;
use crate::flags::Selection;
use crate::note;
use crate::source::Source;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long)]
    data: String,
    /// The lines that `predict` writes, or one JSON object from id to answer
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let answers = read_answers(&args.predictions).map_err(|problem| anyhow!("{problem}"))?;
    let (source, part) = Source::select(&args.data, args.selection)?;
    let (mut given, mut missing, mut strange) = (Vec::new(), Vec::new(), Vec::new());
    for example in &part.examples {
        let answer = answers.get(example.id());
        let pair = answer.zip(example.as_choice());
        ensure!(
            !pair.is_some_and(|(answer, example)| answer.is_ambiguous_in(example)),
            "{}, id {:?}: the number could be an index or an option's text; put it under \"index\", or in quotes",
            args.predictions.display(),
            example.id()
        );
        let fault = |cause: &str| {
            anyhow!(
                "{}, id {:?}: {cause}",
                args.predictions.display(),
                example.id()
            )
        };
        match (answer, example.as_pair()) {
            (Some(Answer::Text(name)), Some(_)) => {
                name.parse::<Label>()
                    .map_err(|cause| fault(&cause.to_string()))?;
            }
            (None | Some(Answer::None), _) | (_, None) => {}
            _ => {
                return Err(fault(
                    "a label is given by its name, such as \"entailment\"",
                ));
            }
        }
        match (answer, example.as_select()) {
            (Some(Answer::Nodes(nodes)), Some(page))
                if nodes.last() >= Some(&page.document.len()) =>
            {
                let count = page.document.len();
                return Err(fault(&format!(
                    "a node is out of range: the {count} are counted from 0"
                )));
            }
            (None | Some(Answer::Nodes(_) | Answer::None), Some(_)) => {}
            (Some(_), Some(_)) => {
                return Err(fault(
                    "nodes are given as a list of indices, under \"selected\"",
                ));
            }
            (Some(Answer::Nodes(_)), None) => {
                return Err(fault("a list of nodes needs --task select"));
            }
            _ => {}
        }
        match (answer, pair) {
            (None, _) => missing.push(example.id()),
            (_, Some((answer, example)))
                if *answer != Answer::None && answer.option_in(example).is_none() =>
            {
                strange.push(&*example.id)
            }
            (Some(Answer::Index(_)), None) => bail!(
                "{}, id {:?}: a span is given as text, under \"answer\", and not by an index",
                args.predictions.display(),
                example.id()
            ),
            _ => {}
        }
        given.push(answer.cloned());
    }

    let (file, matched) = (
        args.predictions.display(),
        part.examples.len() - missing.len(),
    );
    ensure!(
        matched > 0 || missing.is_empty(),
        "{file}: no id is one of the {} set of {}, whose ids look like {:?}",
        part.name,
        source.title(),
        missing[0]
    );
    for (ids, fault) in [
        (missing, "have no prediction"),
        (strange, "have a prediction that is none of their options"),
    ] {
        if let Some(first) = ids.first() {
            note(format_args!(
                "warning: {} examples {fault} and count as wrong; the first is {first:?}",
                ids.len()
            ));
        }
    }
    if answers.len() > matched {
        note(format_args!(
            "warning: {} predictions are for no example of this set",
            answers.len() - matched
        ));
    }
    Titled::new(
        &source,
        &part,
        View::FULL,
        score_answers(part.name, &part.examples, &given)?,
    )
    .print(args.json)?;
    Ok(ExitCode::SUCCESS)
}
