//! `audit`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cvcqa_data::Task;
use cvcqa_engine::{Audit, DataAudit, Finding, FindingKind, Inference, Model, View};
use serde::Serialize;
use serde_json::{Value, json};

use crate::audited::{self, Advice, Report};
use crate::flags::Hardware;
use crate::pages::{self, AuditPage};
use crate::progress::Progress;
use crate::source::{Part, Source};
use crate::terminal::shell_word;
use crate::{models, note, print, repair, runs, tables, trial};

#[derive(clap::Args)]
#[command(
    mut_arg("model", |arg| arg.help("A run folder, a fine-tuned model's hub name or folder, or for nodes bm25 or first-k [default: with --data, none, and the data itself is audited; else the latest run]")),
    mut_arg("limit", |arg| arg.help("Take a seeded sample of this many examples [default: for a model, what two cores can do in five minutes]")),
    mut_arg("attacks", |arg| arg.default_value("all").help("all, none, or attacks with commas, as for eval")),
)]
pub(crate) struct Args {
    /// Also write the report as a page
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
    /// Take no sample
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Print JSON in place of the report
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trial: trial::Flags,
    #[command(flatten)]
    model: models::Flags,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.out.as_deref().map(pages::check_place).transpose()?;
    let compute = args.hardware.open()?;
    match (&args.model.model, &args.trial.data) {
        (None, Some(data)) => audit_data(&args, data)?,
        _ => audit_model(&args, args.model.open(&compute)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn audit_model(args: &Args, model: Model) -> Result<()> {
    let (mut source, mut part) = args.trial.examples(&model)?;
    let model = args
        .model
        .adjust(models::with_training_rows(model), part.task(), None)?;
    args.model.warn_if_it_cannot_abstain(&model, &part.examples);
    if !args.all && args.trial.selection.limit.is_none() {
        let size =
            Audit::sample_size(&model, &part.examples).map_err(|error| source.locate(error))?;
        source.limit = Some(size);
        part = source.sampled(part);
    }
    let evaluation = args.trial.plan(&model, &source, &part)?;
    let audit = evaluation.audit(&model, &part.examples, &mut Progress::new());
    let audit = audit.map_err(|error| source.locate(error))?;

    let run = model.run().map(|run| run.path());
    let name = args
        .model
        .model
        .as_deref()
        .or(run)
        .context("the model has no name")?
        .display()
        .to_string();
    let set = if part.name == "all" {
        "the data".into()
    } else {
        format!("its {} set", part.name)
    };
    let sample = match part.whole > part.examples.len() {
        true => format!(
            "a sample of {} of the {} examples of {set}; --limit or --all takes more",
            audit.n, part.whole
        ),
        false => format!("the {} examples of {set}", audit.n),
    };
    let mut report = Report {
        title: format!("Audit of {name} on {}", source.title()),
        summary: vec![
            format!(
                "{}{} is {}, where chance is {:.1}.",
                tables::metric_title(audit.metric),
                if audit.inference == Inference::Iv {
                    " by CVC-IV"
                } else {
                    ""
                },
                audit.clean,
                audit.chance
            ),
            format!(
                "This is measured on {sample}. Figures are in %, with 95% intervals that resample passages."
            ),
        ],
        sections: audited::model_sections(&audit),
        findings: advise(&audit.findings, &source, audit.task, retraining(&model)),
        next_step: None,
        has_too_few_passages: audit.too_few_passages,
    };
    report.next_step = next_step(&report, (&model, &name), &source, &part);
    report
        .summary
        .extend(tables::training_rows_remark(audit.training_rows));
    let mute = model.settings().mute;
    report
        .summary
        .extend((mute != View::FULL).then(|| format!("The model never sees {}.", mute.in_words())));
    if part
        .examples
        .iter()
        .any(|example| example.variant_of().is_some())
    {
        report.summary.push("Every row of this adversarial file counts, where its official score takes each question's worst.".into());
    }
    report.summary.extend(tables::left_out(&audit.coverage));
    show(
        args,
        &report,
        &source,
        &audit,
        json!({"model": name, "set": part.name, "sampled_from": part.whole}),
    )
}

fn audit_data(args: &Args, data: &str) -> Result<()> {
    let selection = args.trial.selection.clone();
    if selection.limit.is_some() {
        note("warning: --limit is ignored, since a sample would hide duplicates and leaks");
    }
    let source = Source::open(data, selection.reading, None)?;
    let parts = match selection.split {
        Some(split) => vec![source.named(Some(split))?],
        None => source.stored_parts()?,
    };
    let splits: Vec<_> = parts
        .iter()
        .map(|Part { name, examples, .. }| (*name, &examples[..]))
        .collect();
    let audit = DataAudit::new(&splits).map_err(|error| source.locate(error))?;
    let sizes: Vec<_> = splits
        .iter()
        .map(|(name, examples)| format!("{name}: {}", examples.len()))
        .collect();
    let mut report = Report {
        title: format!("Audit of the data {}", source.title()),
        summary: vec![
            format!(
                "It has {} examples of the task {} ({}).",
                audit.n,
                audit.task,
                sizes.join(", ")
            ),
            "Figures are in %, with 95% intervals that resample passages.".into(),
        ],
        sections: audited::data_sections(&audit),
        findings: advise(&audit.findings, &source, audit.task, Vec::new()),
        next_step: None,
        has_too_few_passages: false,
    };
    report.next_step = report
        .findings
        .iter()
        .find_map(|advice| advice.command.clone());
    if audit.heuristics.is_empty() {
        report
            .summary
            .push("No example has an answer, so no rule could be tried.".into());
    }
    show(args, &report, &source, &audit, json!({}))
}

/// `repair`, if the model has learned its task and a finding is of the kind that a repair is aimed at.
/// Otherwise, the training that the worst finding calls for, if any does.
fn next_step(
    report: &Report,
    (model, name): (&Model, &str),
    source: &Source,
    part: &Part,
) -> Option<String> {
    let findings = || report.findings.iter();
    if let Some(guessing) = findings().find(|advice| advice.finding.kind == FindingKind::Chance) {
        return guessing.command.clone();
    }
    let is_repairable = |advice: &Advice| {
        advice
            .finding
            .train_flags
            .iter()
            .any(|flag| flag == "--counterfactuals")
    };
    let has_weights = !matches!(model.inferences(), [Inference::Bm25 | Inference::FirstK]);
    if !has_weights || !findings().any(is_repairable) {
        return findings().find_map(|advice| advice.command.clone());
    }
    let out = runs::unused_path("repaired").display().to_string();
    let words = ["--model".into(), name.into()]
        .into_iter()
        .chain(repair::data_flags(source, part))
        .chain(["--out".into(), out]);
    Some(format!(
        "cvcqa repair {}",
        Vec::from_iter(words.map(|word| shell_word(&word))).join(" ")
    ))
}

/// The flags that train a run again as it was trained, or a model from elsewhere onward.
fn retraining(model: &Model) -> Vec<(&'static str, String)> {
    let settings = json!(model.settings());
    let names: &[_] = match model.run() {
        Some(_) => &[
            "backbone",
            "limit",
            "epochs",
            "max-steps",
            "learning-rate",
            "batch-size",
            "max-length",
            "question-first",
        ],
        None => &["backbone"],
    };
    let given = |&name: &&'static str| match &settings[name] {
        Value::String(text) if !text.is_empty() => Some((name, text.clone())),
        Value::Number(number) => Some((name, number.to_string())),
        Value::Bool(true) => Some((name, "on".into())),
        _ => None,
    };
    names.iter().filter_map(given).collect()
}

fn advise<'a>(
    findings: &'a [Finding],
    source: &Source,
    task: Task,
    settings: Vec<(&str, String)>,
) -> Vec<Advice<'a>> {
    let advice = |finding: &'a Finding| {
        let own = &finding.train_flags;
        let kept = settings
            .iter()
            .map(|(name, value)| [format!("--{name}"), value.clone()]);
        let kept = kept.filter(|[flag, _]| !own.contains(flag)).flatten();
        let words = source
            .flags_for_training(task)
            .into_iter()
            .chain(own.clone())
            .chain(kept);
        let words: Vec<_> = words.map(|word| shell_word(&word)).collect();
        Advice {
            finding,
            command: (!own.is_empty()).then(|| format!("cvcqa train {}", words.join(" "))),
        }
    };
    findings.iter().map(advice).collect()
}

fn show(
    args: &Args,
    report: &Report,
    source: &Source,
    audit: &impl Serialize,
    mut json: Value,
) -> Result<()> {
    let written = args
        .out
        .as_ref()
        .map(|out| pages::write(AuditPage { report }, out));
    if args.json {
        (json["data"], json["generated"]) = (
            source.dataset.name().into(),
            source.dataset.is_generated().into(),
        );
        for (key, value) in json!(audit).as_object().into_iter().flatten() {
            json[key] = value.clone();
        }
        (json["findings"], json["next_step"]) = (json!(report.findings), json!(report.next_step));
        print(json)?;
    } else {
        print(report)?;
    }
    written.unwrap_or(Ok(()))
}
