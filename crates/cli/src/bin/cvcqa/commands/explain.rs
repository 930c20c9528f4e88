//! `explain`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use cvcqa::internal::adapt;
use cvcqa::render;

use crate::flags::{Hardware, ModelArgs, QuestionArgs, SplitArgs};
use crate::output::print_json;
use crate::page_file;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A catalogue name, a file or a folder
    #[arg(long, required_unless_present_any = ["question", "premise"])]
    data: Option<String>,
    /// The example's id in it, or any id that `audit` printed [default: its first]
    #[arg(long, requires = "data")]
    id: Option<String>,
    /// For an attacked id: the audit had --all
    #[arg(long, requires = "id", conflicts_with = "limit")]
    all: bool,
    /// For an attacked id: the audit's --attack-seed
    #[arg(long, value_name = "N", requires = "id")]
    attack_seed: Option<u64>,
    /// For an attacked id: the audit's --position
    #[arg(long, requires = "id")]
    position: Option<cvcqa_attacks::Position>,
    #[command(flatten)]
    selection: SplitArgs,
    #[command(flatten)]
    question: QuestionArgs,
    /// Also write the explanation as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Print JSON in place of the bars
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.out
        .as_deref()
        .map(page_file::check_place)
        .transpose()?;
    let model = args.model.open(&args.hardware.open()?)?;
    let explanation = match &args.data {
        Some(name) => {
            let mut attacks = cvcqa::AttackOptions::default();
            attacks.seed = args.attack_seed;
            attacks.position = args.position;
            cvcqa::explain(&model, &args.selection.open(name)?)
                .maybe_id(args.id.as_deref())
                .attacks(attacks)
                .all(args.all)
                .options(args.model.options())
                .run()?
        }
        None => {
            let task = args.question.task().or(args.selection.reading.task);
            let model = adapt(model, task, args.model.options())?;
            model.explain(&args.question.example(model.task(), task)?.0)?
        }
    };

    let written = args.out.map(|out| page_file::write(&explanation, &out));
    if args.json {
        print_json(&explanation)?;
    } else {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        writeln!(
            io::stdout(),
            "{}",
            render::explanation(&explanation, colour)
        )?;
    }
    written.transpose()?;
    Ok(ExitCode::SUCCESS)
}
