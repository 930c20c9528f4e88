//! `compare`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use cvcqa_engine::{Answering, Change, Comparison, Inference, Model};
use serde::Serialize;

use crate::flags::{Hardware, finite};
use crate::progress::Progress;
use crate::{models, print, tables, terminal, trial};

#[derive(clap::Args)]
#[command(
    mut_arg("data", |arg| arg.help("A catalogue name, a file or a folder [default: B's own data and limit]")),
    mut_arg("attacks", |arg| arg.default_value("all").help("all, none, or attacks with commas, as for eval")),
)]
pub(crate) struct Args {
    /// The model to beat: a run folder, a fine-tuned model's hub name or folder, bm25 or first-k
    #[arg(value_name = "A")]
    a: PathBuf,
    /// The new one
    #[arg(value_name = "B")]
    b: PathBuf,
    /// Exit with 1 if B's clean score is more than this many points below A's
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true)]
    max_clean_drop: Option<f64>,
    /// Exit with 1 if B's average gain is less than this many points, under the attacks that neither was trained on
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true)]
    min_gain: Option<f64>,
    /// How B answers, if it is a CVC run; A answers in its default way [default: iv]
    #[arg(long, value_parser = ["iv", "mv"])]
    inference: Option<String>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trial: trial::Flags,
    #[command(flatten)]
    hardware: Hardware,
}

#[derive(Serialize)]
struct Outcome {
    a: String,
    b: String,
    inferences: [Inference; 2],
    data: String,
    generated: bool,
    /// The size of the clean set before any sample was taken.
    sampled_from: usize,
    #[serde(flatten)]
    comparison: Comparison,
    gates: Vec<Gate>,
    passed: bool,
}

#[derive(Serialize)]
struct Gate {
    gate: &'static str,
    limit: f64,
    value: f64,
    passed: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let (a, b) = (
        models::open(&args.a, None, &compute)?,
        models::open(&args.b, None, &compute)?,
    );
    let (source, part) = args.trial.examples(&b)?;
    args.trial.check_unseen(&a, &source, &part)?;
    let for_task = |model: Model, name: &PathBuf| {
        let mut answering = Answering::default();
        answering.task = part.task();
        let model = model.answering(answering)?;
        let (own, asked) = (model.task(), part.task().unwrap_or(model.task()));
        ensure!(
            own == asked,
            "the task of {} is {own}, and the data's is {asked}",
            name.display()
        );
        models::Flags::default().warn_if_it_cannot_abstain(&model, &part.examples);
        Ok(model)
    };
    let (a, b) = (for_task(a, &args.a)?, for_task(b, &args.b)?);
    let inferences = [
        a.inferences()[0],
        models::inference(&b, args.inference.as_deref())?,
    ];

    let evaluation = args.trial.plan(&b, &source, &part)?;
    let comparison = evaluation.compare(
        [(&a, inferences[0]), (&b, inferences[1])],
        &part.examples,
        &mut Progress::new(),
    );
    let comparison = comparison.map_err(|error| source.locate(error))?;
    let gates = gates(&args, &comparison)?;
    let outcome = Outcome {
        a: args.a.display().to_string(),
        b: args.b.display().to_string(),
        inferences,
        data: source.dataset.name().into(),
        generated: source.dataset.is_generated(),
        sampled_from: part.whole,
        comparison,
        passed: gates.iter().all(|gate| gate.passed),
        gates,
    };
    let printed = print(match args.json {
        true => serde_json::to_string(&outcome)?,
        false => terminal::printable_lines(&render(&outcome, &source.title())),
    });
    // A closed pipe must not turn a failed gate into a success.
    if outcome.passed {
        printed?;
    }
    Ok(ExitCode::from(u8::from(!outcome.passed)))
}

fn gates(args: &Args, comparison: &Comparison) -> Result<Vec<Gate>> {
    // A difference that equals its limit passes, however it was rounded.
    const ROUNDING: f64 = 1e-9;
    let mut gates = Vec::new();
    if let Some(limit) = args.max_clean_drop {
        let value = 0.0 - comparison.sets[0].difference.value;
        gates.push(Gate {
            gate: "max-clean-drop",
            limit,
            value,
            passed: value <= limit + ROUNDING,
        });
    }
    if let Some(limit) = args.min_gain {
        let is_named = args
            .trial
            .attacks
            .as_ref()
            .is_some_and(|list| !list.eq_ignore_ascii_case("all"));
        if let Some(empty) = comparison
            .coverage
            .iter()
            .find(|attack| is_named && attack.attacked == 0)
        {
            bail!(
                "--min-gain cannot be judged, because {} attacks none of the examples",
                empty.attack
            );
        }
        let value = comparison
            .gain
            .context("--min-gain needs an attacked set of a kind that neither model was trained on, and there is none")?
            .value;
        gates.push(Gate {
            gate: "min-gain",
            limit,
            value,
            passed: value >= limit - ROUNDING,
        });
    }
    Ok(gates)
}

fn render(outcome: &Outcome, data: &str) -> String {
    let Comparison {
        metric, sets, gain, ..
    } = &outcome.comparison;
    let row = |change: &Change| {
        vec![
            tables::label(&change.set)
                + if change.worst_case {
                    ", worst case"
                } else {
                    ""
                }
                + if change.seen_in_training {
                    tables::SEEN
                } else {
                    ""
                },
            change.n.to_string(),
            format!("{:.1}", change.a.value),
            format!("{:.1}", change.b.value),
            format!("{:+}", change.difference),
            change.mended.len().to_string(),
            change.broken.len().to_string(),
        ]
    };
    let gain = gain.map(|gain| {
        ["Average gain", "", "", "", &format!("{gain:+}"), "", ""]
            .map(String::from)
            .into()
    });
    let header = ["Set", "n", "A", "B", "B less A", "Mended", "Broken"].map(String::from);
    let mut parts = vec![
        format!(
            "{} on {data}, in % with paired 95% intervals\nA is {} ({}), and B is {} ({}).",
            tables::metric_title(metric),
            outcome.a,
            outcome.inferences[0],
            outcome.b,
            outcome.inferences[1]
        ),
        tables::table(header.into(), sets.iter().map(row).chain(gain), 1),
    ];
    if sets.iter().any(|change| change.seen_in_training) {
        parts.push(format!(
            "{} marks a kind of attack that A or B was trained on, which the average leaves out.",
            tables::SEEN
        ));
    }
    let sample = (outcome.sampled_from > sets[0].n && !sets[0].worst_case).then(|| {
        format!(
            "These are {} of the set's {} examples.",
            sets[0].n, outcome.sampled_from
        )
    });
    let remarks = Vec::from_iter(
        sample
            .into_iter()
            .chain(tables::left_out(&outcome.comparison.coverage)),
    );
    parts.extend((!remarks.is_empty()).then(|| remarks.join("\n")));
    for change in sets {
        for (what, cases) in [
            ("Mended", &change.mended_cases),
            ("Broken", &change.broken_cases),
        ] {
            parts.extend(
                cases
                    .first()
                    .map(|case| format!("{what} in {}:\n{}", change.set, terminal::case(case))),
            );
        }
    }
    parts.extend(outcome.gates.iter().map(
        |Gate {
             gate,
             limit,
             value,
             passed,
         }| {
            format!(
                "{}: --{gate} {limit}, with {value:.2}.",
                if *passed { "Passed" } else { "FAILED" }
            )
        },
    ));
    parts.join("\n\n")
}
