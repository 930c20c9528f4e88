//! The benchmark behind `cargo xtask load`. It sends a span set's questions to `cvcqa serve` and to
//! the same model behind FastAPI and PyTorch, and checks every reply against `predict`'s answer.
//!
//! It fails if a reply of cvcqa's is lost, or differs in its text, offsets or score. The baseline's
//! differences are only counted. Nearly all the server's time is the model's, so only faster kernels
//! would raise its rate.

mod clients;
mod server;
mod workload;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use cvcqa::{Compute, Precision};

use clients::{Phase, percentile};
use server::Server;
use workload::Workload;

/// How many times as many clients there are in the overload.
const OVERLOAD: usize = 10;

#[derive(Parser)]
#[command(bin_name = "cargo xtask load")]
struct Args {
    /// The binary to measure
    #[arg(long, hide = true)]
    cvcqa: PathBuf,
    /// A span model's hub name or folder
    #[arg(
        long,
        default_value = "distilbert/distilbert-base-cased-distilled-squad"
    )]
    model: String,
    /// A span set
    #[arg(long, default_value = "squad")]
    data: String,
    /// The questions that are sent in turn. With too few, a batch has repeats, which cost nothing
    #[arg(long, default_value_t = 1000)]
    questions: usize,
    /// The clients, each of which sends its next request when it has a reply
    #[arg(long, default_value_t = 32)]
    clients: usize,
    /// How long the steady load lasts. The overload and the recovery each last a tenth of that
    #[arg(long, default_value_t = 300)]
    seconds: u64,
    /// The precisions at which each server is measured
    #[arg(long, value_delimiter = ',', default_value = "f32,int8")]
    precision: Vec<Precision>,
    /// The threads that each server computes on
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// A Python that has python/requirements.txt installed
    #[arg(long, env = "CVCQA_PYTHON", default_value = "python3")]
    python: PathBuf,
    /// Measure only cvcqa
    #[arg(long)]
    no_baseline: bool,
}

impl Args {
    /// Adds the flags that `predict`, `serve` and the baseline share.
    fn with_model(&self, mut command: Command, precision: Precision) -> Command {
        command
            .args(["--model", &self.model])
            .args(["--precision", &precision.to_string()])
            .args(["--threads", &self.threads.to_string()]);
        command
    }

    fn cvcqa(&self, name: &str, precision: Precision) -> Command {
        let mut command = Command::new(&self.cvcqa);
        command.arg(name).env_remove("CVCQA_API_KEY");
        self.with_model(command, precision)
    }

    fn baseline(&self, precision: Precision) -> Command {
        let mut command = Command::new(&self.python);
        command.args(["-m", "baselines.serve_fastapi"]);
        self.with_model(command, precision)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let steady = Duration::from_secs(args.seconds);
    let brief = steady / 10;
    let examples = cvcqa::dataset(&args.data)?
        .limit(args.questions)
        .read()?
        .examples;
    ensure!(
        args.clients > 0 && examples.len() >= 2 * args.clients,
        "there must be at least one client, and twice as many questions as clients"
    );
    let mut failures = 0;
    for &precision in &args.precision {
        ensure!(
            Compute::cpu().with_precision(precision)?.precision() == precision,
            "this processor has no {precision} instructions"
        );
        let (workload, predict_rate) =
            Workload::answered_by(|| args.cvcqa("predict", precision), &examples)?;
        println!(
            "\n## {precision}\n\n`predict` answers {predict_rate:.1} questions a second, without its start-up.\n"
        );
        println!(
            "| Server | Phase | Clients | Replies/s | Median, ms | p99, ms | Other answer | Other score | Lost | Refused | p99 of a refusal, ms | MiB over time |"
        );
        println!("{}|", "|---".repeat(12));
        let measure = |name: &str, phase: &str, server: &Server, clients, duration| {
            let measured = Phase::run(server, &workload, clients, duration)?;
            println!("| {name} | {phase} | {clients} | {}", row(&measured));
            anyhow::Ok(measured)
        };

        let server = Server::start(args.cvcqa("serve", precision))?;
        let phases = [
            measure("cvcqa", "warm-up", &server, args.clients, brief)?,
            measure("cvcqa", "steady", &server, args.clients, steady)?,
            measure("cvcqa", "overload", &server, OVERLOAD * args.clients, brief)?,
            measure("cvcqa", "recovery", &server, args.clients, brief)?,
        ];
        drop(server);
        failures += phases.iter().map(Phase::failures).sum::<usize>();
        let rate = phases[1].rate();
        let mut summary = format!("{:.0}% of `predict`'s rate", 100.0 * rate / predict_rate);

        if !args.no_baseline {
            let baseline = Server::start(args.baseline(precision))?;
            measure("FastAPI", "warm-up", &baseline, args.clients, brief)?;
            let measured = measure("FastAPI", "steady", &baseline, args.clients, steady)?;
            ensure!(measured.tally.lost == 0, "the baseline failed to reply");
            summary += &format!(", and {:.2} times FastAPI's", rate / measured.rate());
        }
        println!("\nUnder steady load, `serve` reaches {summary}.");
    }
    ensure!(
        failures == 0,
        "{failures} of cvcqa's replies were wrong or lost"
    );
    Ok(())
}

fn row(phase: &Phase) -> String {
    let milliseconds = |times: &[Duration], share| {
        percentile(times, share).map_or("".into(), |it| format!("{:.1}", 1e3 * it.as_secs_f64()))
    };
    let tally = &phase.tally;
    let memory = phase.memory_mib.iter().map(usize::to_string);
    format!(
        "{:.1} | {} | {} | {} | {} | {} | {} | {} | {} |",
        phase.rate(),
        milliseconds(&tally.replies, 0.5),
        milliseconds(&tally.replies, 0.99),
        tally.other_answers,
        tally.other_scores,
        tally.lost,
        tally.refusals.len(),
        milliseconds(&tally.refusals, 0.99),
        Vec::from_iter(memory).join(" "),
    )
}
