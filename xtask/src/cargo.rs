//! Running cargo and other programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The checkout. Cargo sets this when it runs us; the value at build time may be another checkout's,
/// if they share a target folder.
pub(crate) fn root() -> PathBuf {
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask)
        .parent()
        .unwrap_or(Path::new("."))
        .to_owned()
}

/// `cargo` with these arguments, in the checkout.
pub(crate) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command
        .current_dir(root())
        .args(arguments.split_whitespace());
    // Some build scripts watch these, and would run again whenever cargo was called another way.
    let describes_us = |name: &OsString| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
    };
    for name in std::env::vars_os()
        .map(|(name, _)| name)
        .filter(describes_us)
    {
        command.env_remove(name);
    }
    command
}

/// Builds one program in release, and says where it is.
pub(crate) fn build(target: &str) -> Result<PathBuf> {
    let built = build_all(&format!("--release --package cvcqa {target}"))?;
    built
        .into_iter()
        .next_back()
        .context("cargo built no program")
}

/// Builds with these arguments, and says where the programs are.
pub(crate) fn build_all(arguments: &str) -> Result<Vec<PathBuf>> {
    let messages = output(&mut cargo(&format!(
        "build --message-format json-render-diagnostics {arguments}"
    )))?;
    let executable = |line| {
        Some(
            serde_json::from_str::<Value>(line).ok()?["executable"]
                .as_str()?
                .into(),
        )
    };
    Ok(messages.lines().filter_map(executable).collect())
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {}", describe(command)))?;
    ensure!(status.success(), "{} failed ({status})", describe(command));
    Ok(())
}

/// Runs a program for its standard output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {}", describe(command)))?;
    ensure!(
        output.status.success(),
        "{} failed ({})",
        describe(command),
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!(
        "`{}`",
        words
            .map(|word| word.to_string_lossy())
            .collect::<Vec<_>>()
            .join(" ")
    )
}
