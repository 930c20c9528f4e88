//! Builds `cvcqa` and the example `load`, which is the benchmark, and runs one against the other.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, root};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    /// The Cargo profile. It must come before the benchmark's flags
    #[arg(long, default_value = "release")]
    profile: String,
    /// The benchmark's flags, which --help lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let built = cargo::build_all(&format!(
        "--profile {} --workspace --bin cvcqa --example load",
        args.profile
    ))?;
    let find = |name: &str| {
        let mut programs = built.iter();
        programs
            .find(|path| path.file_stem().is_some_and(|stem| stem == name))
            .with_context(|| format!("cargo did not build {name}"))
    };
    cargo::run(
        Command::new(find("load")?)
            .arg("--cvcqa")
            .arg(find("cvcqa")?)
            .env("PYTHONPATH", root().join("python"))
            .args(&args.flags),
    )
}
