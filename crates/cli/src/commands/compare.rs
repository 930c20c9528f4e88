//! `compare`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use cvcqa_engine::{Answering, Comparison, Gate, Gates, Inference, Model, Precision};
use serde::Serialize;

use crate::flags::{self, Hardware, finite};
use crate::progress::Progress;
use crate::{compared, models, print, tables, terminal, trial};

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("limits").multiple(true),
    mut_arg("data", |arg| arg.help("A catalogue name, a file or a folder [default: B's own data and limit]")),
    mut_arg("attacks", |arg| arg.default_value("all").help("all, none, or attacks with commas, as for eval")),
)]
pub(crate) struct Args {
    /// The model to beat: a run folder, a fine-tuned model's hub name or folder, bm25 or first-k
    #[arg(value_name = "A")]
    a: PathBuf,
    /// The new one [default: with --precision-b, A itself]
    #[arg(value_name = "B", required_unless_present = "precision_b")]
    b: Option<PathBuf>,
    /// The precision that B answers at, where --precision is A's [default: the same]
    #[arg(long, value_parser = flags::precision(), help_heading = "Hardware")]
    precision_b: Option<Precision>,
    /// Exit with 1 if B's clean score is more than this many points below A's
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    max_clean_drop: Option<f64>,
    /// Exit with 1 if B's average gain is less than this many points, under the attacks that neither was trained on
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    min_gain: Option<f64>,
    /// Judge the lower bound of each difference's 95% interval, and not its value
    #[arg(long, requires = "limits")]
    lower_bound: bool,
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
    precisions: [Precision; 2],
    data: String,
    generated: bool,
    /// The size of the clean set before any sample was taken.
    sampled_from: usize,
    #[serde(flatten)]
    comparison: Comparison,
    gates: Vec<Gate>,
    passed: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let compute_b = args
        .precision_b
        .into_iter()
        .try_fold(compute.clone(), flags::at_precision)?;
    let name_b = args.b.as_ref().unwrap_or(&args.a);
    let (a, b) = (
        models::open(&args.a, None, &compute)?,
        models::open(name_b, None, &compute_b)?,
    );
    let (source, part) = args.trial.examples(&b)?;
    args.trial.check_unseen(&a, &source, &part)?;
    let for_task = |model: Model, name: &PathBuf| {
        let mut answering = Answering::default();
        answering.task = part.task();
        let model = models::with_training_rows(model).answering(answering)?;
        let (own, asked) = (model.task(), part.task().unwrap_or(model.task()));
        ensure!(
            own == asked,
            "the task of {} is {own}, and the data's is {asked}",
            name.display()
        );
        models::Flags::default().warn_if_it_cannot_abstain(&model, &part.examples);
        Ok(model)
    };
    let (a, b) = (for_task(a, &args.a)?, for_task(b, name_b)?);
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
        b: name_b.display().to_string(),
        inferences,
        precisions: [compute.precision(), compute_b.precision()],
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
    let is_named = args
        .trial
        .attacks
        .as_ref()
        .is_some_and(|list| !list.eq_ignore_ascii_case("all"));
    let empty = comparison
        .coverage
        .iter()
        .find(|attack| attack.attacked == 0);
    if let Some(empty) = empty.filter(|_| is_named && args.min_gain.is_some()) {
        bail!(
            "--min-gain cannot be judged, because {} attacks none of the examples",
            empty.attack
        );
    }
    let mut gates = Gates::default();
    (gates.max_clean_drop, gates.min_gain, gates.lower_bound) =
        (args.max_clean_drop, args.min_gain, args.lower_bound);
    Ok(gates.judge(comparison)?)
}

fn render(outcome: &Outcome, data: &str) -> String {
    let comparison @ Comparison { metric, sets, .. } = &outcome.comparison;
    let header = ["Set", "n", "A", "B", "B less A", "Mended", "Broken"].map(String::from);
    let [way_a, way_b] = [0, 1].map(|index| match outcome.precisions {
        [Precision::F32, Precision::F32] => outcome.inferences[index].to_string(),
        precisions => format!("{}, {}", outcome.inferences[index], precisions[index]),
    });
    let mut parts = vec![
        format!(
            "{} on {data}, in % with paired 95% intervals\nA is {} ({way_a}), and B is {} ({way_b}).",
            tables::metric_title(metric),
            outcome.a,
            outcome.b,
        ),
        tables::table(header.into(), compared::rows(comparison), 1),
    ];
    let remarks = compared::remarks(comparison, "A or B", outcome.sampled_from);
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
    parts.extend(outcome.gates.iter().map(compared::verdict));
    parts.join("\n\n")
}
