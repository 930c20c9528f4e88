//! `cargo xtask X …` builds `cvcqa` in release and runs `cvcqa X …`. `ci`, `bench`,
//! `faq-data`, `hgnn`, `load`, `package` and `tagger` are chores.

mod bench;
mod cargo;
mod ci;
mod faq_data;
mod hand_over;
mod load;
mod package;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the project's checks
    Ci(ci::Args),
    /// Time cvcqa beside PyTorch and ONNX Runtime
    Bench(bench::Args),
    /// Put `cvcqa serve` under load, beside FastAPI and PyTorch
    Load(load::Args),
    /// Make questions with automatic labels from Debian's documentation packages
    FaqData(faq_data::Args),
    /// Train the graph layers of the built-in HGNN again, on the data of faq-data
    #[command(disable_help_flag = true)]
    Hgnn {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<OsString>,
    },
    /// Check that the last commit installs, and that its packaged crates work outside the checkout
    Package(package::Args),
    /// Train the built-in tagger again, on ud-ewt in CVCQA_DATA_DIR
    Tagger,
}

/// The trainer is an example of cvcqa-data: to depend on that crate would slow every start.
const TRAIN_TAGGER: &str = "run --package cvcqa-data --example train_tagger -- \
    crates/data/src/text/perceptron/weights.bin";
const TRAIN_HGNN: &str = "run --release --package cvcqa --example train_hgnn --";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match arguments.first().and_then(|first| first.to_str()) {
        Some("ci" | "bench" | "faq-data" | "hgnn" | "load" | "package" | "tagger") => {
            match Chore::parse() {
                Chore::Ci(args) => ci::run(&args),
                Chore::Bench(args) => bench::run(&args),
                Chore::Hgnn { flags } => cargo::run(cargo::cargo(TRAIN_HGNN).args(flags)),
                Chore::Load(args) => load::run(&args),
                Chore::FaqData(args) => faq_data::run(&args),
                Chore::Package(args) => package::run(&args),
                Chore::Tagger => cargo::run(&mut cargo::cargo(TRAIN_TAGGER)),
            }
        }
        None | Some("help" | "--help" | "-h") => {
            eprintln!(
                "`cargo xtask` runs cvcqa's commands, and has chores of its own: ci, bench, faq-data, hgnn, load, package and tagger.\n"
            );
            hand_over::run(&arguments)
        }
        Some(_) => hand_over::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
