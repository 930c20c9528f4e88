//! The project's checks, in groups by what they need.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::cargo::{self, cargo, root};

const GPU_BUILD: &str =
    "--locked --profile gpu-checks --package cvcqa --package cvcqa-kernels --features cuda,wgpu";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The groups to run [default: all]
    groups: Vec<Group>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    /// rustfmt, clippy and rustdoc
    Lint,
    /// ruff and mypy, which must be on the PATH
    Python,
    /// The tests that need nothing
    Test,
    /// The tests that need hub models, Chromium, the Python clients, and the data sets in CVCQA_DATA_DIR
    Real,
    /// The GPU kernels and training through wgpu, which need a Vulkan driver, in a build with CUDA
    Gpu,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let groups = if args.groups.is_empty() {
        Group::value_variants()
    } else {
        &args.groups
    };
    groups
        .iter()
        .flat_map(|&group| commands(group))
        .try_for_each(|mut command| cargo::run(&mut command))
}

fn commands(group: Group) -> Vec<Command> {
    let with = |mut command: Command, name: &str, value: &str| {
        command.env(name, value);
        command
    };
    let python = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(tool);
        command.args(arguments).current_dir(root().join("python"));
        command
    };
    match group {
        Group::Lint => vec![
            cargo("fmt --all --check"),
            cargo("clippy --locked --workspace --all-targets -- -D warnings"),
            with(
                cargo("doc --locked --workspace --no-deps"),
                "RUSTDOCFLAGS",
                "-D warnings",
            ),
        ],
        Group::Python => vec![
            python("ruff", &["check"]),
            python("ruff", &["format", "--check"]),
            python("mypy", &[]),
        ],
        Group::Test => vec![cargo("test --workspace")],
        Group::Real => vec![cargo("test --workspace --tests -- --ignored")],
        // One build serves all: it links CUDA, runs through wgpu, and is linted as it compiles.
        Group::Gpu => ["--test gpu", "--test end_to_end gpu::"]
            .map(|tests| {
                let command = cargo(&format!("test {GPU_BUILD} {tests}"));
                let command = with(command, "RUSTC_WORKSPACE_WRAPPER", "clippy-driver");
                with(command, "CLIPPY_ARGS", "-Dwarnings")
            })
            .into(),
    }
}
