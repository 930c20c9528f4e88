//! `pretrain`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cvcqa::ConfigOverrides;
use cvcqa::internal::{GPU_MICRO_BATCH_TOKENS, model_downloads, new_run_folder, table};
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{
    Compute, Error, HeldOutScore, Pretraining, PretrainingSettings, PretrainingSummary,
};
use serde::Serialize;

use crate::flags::{self, Hardware, finite};
use crate::interrupt;
use crate::output::{print, print_json};
use crate::progress::Progress;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder, which becomes a backbone [default: a new one under runs/]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Continue the pre-training in --out, with its own settings
    #[arg(long, requires = "out")]
    resume: bool,
    /// Save the state for --resume this often, besides on Ctrl-C
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    save_every: u64,
    /// A TOML file of settings, named as these flags are; flags win over it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Flags,
    #[command(flatten)]
    hardware: Hardware,
}

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
struct Flags {
    /// A folder of HTML pages, or JSON lines with title and text, plain or gzipped
    #[arg(long, value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// Go on from this hub name or folder [default: start from nothing]
    #[arg(long)]
    backbone: Option<String>,
    /// From nothing: tiny is 2 layers of 128, small 6 of 512, base 12 of 768, large 24 of 1024 [default: small]
    #[arg(long, value_parser = ["tiny", "small", "base", "large"])]
    size: Option<String>,
    /// From nothing: the most tokens in the new vocabulary [default: 50000]
    #[arg(long, value_name = "N")]
    vocab_size: Option<usize>,
    /// Masked words, question selection and node selection, with commas [default: all three]
    #[arg(long, value_parser = ["mlm", "qs", "ns"], value_delimiter = ',')]
    objectives: Option<Vec<String>>,
    /// HGNN's hops; 0 is the encoder alone [default: 4]
    #[arg(long, value_name = "N")]
    hops: Option<usize>,
    /// As for train [default: fused]
    #[arg(long, value_parser = ["fused", "pipeline"])]
    aggregation: Option<String>,
    /// As for train [default: mean]
    #[arg(long, value_parser = ["mean", "marker"])]
    readout: Option<String>,
    /// Keep a backbone as step-N in the folder, and score the held-out pages, every so many steps
    #[arg(long, value_name = "N")]
    keep_every: Option<u64>,

    /// The optimiser's steps [default: 1000000]
    #[arg(long, alias = "max-steps", value_name = "N", help_heading = "Training")]
    steps: Option<u64>,
    /// Sequences in a step [default: 256]
    #[arg(long, value_name = "N", help_heading = "Training")]
    batch_size: Option<usize>,
    /// Accumulate a batch's gradients over passes of this many tokens [default: 3072; on GPUs, 16384]
    #[arg(long, value_name = "N", help_heading = "Training")]
    micro_batch_tokens: Option<usize>,
    /// The tokens of a sequence [default: 1024, or the backbone's positions]
    #[arg(long, value_name = "N", help_heading = "Training")]
    max_length: Option<usize>,
    /// The peak learning rate [default: 1e-4]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    learning_rate: Option<f64>,
    /// The steps over which the rate rises [default: 5000, or a tenth if that is fewer]
    #[arg(long, value_name = "N", help_heading = "Training")]
    warmup_steps: Option<u64>,
    /// AdamW's weight decay [default: 0.1]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    weight_decay: Option<f64>,
    /// The largest global norm of the gradients; 0 does not clip [default: 0.2]
    #[arg(long, value_name = "NORM", value_parser = finite, help_heading = "Training")]
    clip_norm: Option<f64>,
    /// The dropout rate [default: 0.1]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    dropout: Option<f64>,
    /// Decides new weights, the order of sequences, their corruption and dropout [default: 42]
    #[arg(long, value_name = "N", help_heading = "Training")]
    seed: Option<u64>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    interrupt::listen();
    let compute = args.hardware.open()?;
    let overrides = flags::overrides(args.config.as_deref(), &args.settings)?;
    let is_unnamed = args.out.is_none();
    let out = args.out.unwrap_or_else(|| new_run_folder("pretrained"));
    let mut objectives = Vec::new();
    let pretraining = match Pretraining::settings_in(&out)? {
        Some(own) if args.resume => Pretraining::resume(&out, overrides.apply(own)?, &compute),
        Some(_) => bail!(
            "{} already holds a pre-training: --resume continues it",
            out.display()
        ),
        None => {
            let (settings, backbone) = begin(&overrides, &compute)?;
            Pretraining::start(&out, settings, backbone.as_ref(), &compute)
        }
    };
    let outcome = pretraining.and_then(|pretraining| {
        objectives.clone_from(&pretraining.settings().objectives);
        log::info!("Pre-training in {}.", out.display());
        pretraining
            .save_every(Duration::from_secs(args.save_every))
            .run(&mut Progress::new())
    });
    interrupt::set_stepping(false);
    for (summary, objective) in outcome
        .iter()
        .flat_map(|summary| objectives.iter().map(move |each| (summary, each)))
    {
        if summary
            .held_out
            .iter()
            .all(|score| score.objective != *objective)
        {
            log::warn!(
                "{objective} had nothing to ask of the held-out pages, and so may have had little or nothing to learn from"
            );
        }
    }
    if is_unnamed {
        cvcqa::internal::remove_if_empty(&out);
    }
    let out = out.display();
    match outcome {
        Ok(summary) if args.json => print_json(&summary)?,
        Ok(summary) => print(render(&summary))?,
        Err(Error::RunFinished(_)) => {}
        Err(Error::Stopped(step)) => {
            log::info!("Saved after step {step}. To go on: pretrain --resume --out {out}");
            return Ok(ExitCode::from(interrupt::EXIT_CODE));
        }
        Err(error) => return Err(error.into()),
    }
    log::info!("{out} has finished. To fine-tune it: train --task select --backbone {out}");
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn begin(
    overrides: &ConfigOverrides,
    compute: &Compute,
) -> Result<(PretrainingSettings, Option<Backbone>)> {
    let corpus = overrides.text("corpus").context("give --corpus")?;
    let open = |name| Backbone::open(name, model_downloads(name));
    let backbone = overrides.text("backbone").map(open).transpose()?;
    ensure!(
        backbone.is_none() || !(overrides.has("size") || overrides.has("vocab-size")),
        "size and vocab-size are for starting from nothing; a backbone has its own"
    );
    let mut defaults = PretrainingSettings::new(corpus, backbone.as_ref());
    if compute.is_gpu() {
        let fitting = backbone.as_ref().map(Backbone::config);
        let fitting = fitting.and_then(|config| compute.gpu_micro_batch_tokens(config));
        defaults.micro_batch_tokens = fitting.unwrap_or(GPU_MICRO_BATCH_TOKENS);
    }
    let mut settings = overrides.apply(defaults)?;
    settings.corpus = std::path::absolute(&settings.corpus).context("corpus")?;
    Ok((settings, backbone))
}

fn render(summary: &PretrainingSummary) -> String {
    let PretrainingSummary {
        steps,
        epochs,
        pages,
        broken_pages,
        held_out,
        ..
    } = summary;
    let counts = format!(
        "Steps: {steps}. Passes over the corpus: {epochs}. Pages: {pages}, of which {broken_pages} were broken and skipped."
    );
    if held_out.is_empty() {
        return counts + " There were too few to hold any out.";
    }
    let header = [
        "On held-out pages",
        "n",
        "Loss",
        "Trivial",
        "Accuracy",
        "Trivial",
    ];
    let line = |score: &HeldOutScore| {
        vec![
            score.objective.to_string(),
            score.n.to_string(),
            format!("{:.3}", score.loss),
            format!("{:.3}", score.trivial_loss),
            format!("{:.1}", score.accuracy),
            format!("{:.1}", score.trivial_accuracy),
        ]
    };
    let table = table(
        header.map(String::from).into(),
        held_out.iter().map(line),
        1,
    );
    format!(
        "{counts}\n\n{table}\n\n\"Trivial\" is the best that a predictor can do without reading the pages."
    )
}
