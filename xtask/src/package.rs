//! Checks that cvcqa can be installed and imported without a checkout.
//!
//! Each package must include the licence texts and the README. The last commit is installed from git and from
//! the packaged crates, each binary trains in an empty folder, and each library is imported into a new project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::cargo::{self, cargo, root};

const LIBRARIES: [&str; 9] = [
    "data", "metrics", "attacks", "datasets", "kernels", "cvc", "models", "engine", "serve",
];
const WITHOUT_BURN: [&str; 4] = ["data", "metrics", "attacks", "datasets"];
/// Every published crate must include these files.
const DOCUMENTS: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The checks to run [default: all]
    checks: Vec<Check>,
    /// Install in the dev profile, which shares its dependencies with the tests
    #[arg(long)]
    debug: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    /// Each package includes the licence texts and the README
    Contents,
    /// `cargo install --git` gives a binary that trains
    Git,
    /// The crates that `cargo package` makes give a binary that trains
    Crates,
    /// A new project can import each packaged library alone, the first four without burn
    Libraries,
}

struct Scratch {
    folder: tempfile::TempDir,
    target: PathBuf,
    debug: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let metadata: Value = serde_json::from_str(&cargo::output(&mut cargo(
        "metadata --no-deps --format-version 1",
    ))?)?;
    let scratch = Scratch {
        folder: tempfile::tempdir()?,
        target: metadata["target_directory"]
            .as_str()
            .context("cargo names no target folder")?
            .into(),
        debug: args.debug,
    };
    let checks = if args.checks.is_empty() {
        Check::value_variants()
    } else {
        &args.checks
    };
    for check in checks {
        match check {
            Check::Contents => check_contents()?,
            Check::Git => scratch.install(&[
                "--locked",
                "--git",
                &format!("file://{}", root().display()),
                "cvcqa",
            ])?,
            Check::Crates => scratch.install_packages()?,
            Check::Libraries => scratch.import_libraries()?,
        }
    }
    Ok(())
}

fn package_names() -> impl Iterator<Item = String> {
    let libraries = LIBRARIES.iter().map(|name| format!("cvcqa-{name}"));
    libraries.chain(["cvcqa".into()])
}

fn check_contents() -> Result<()> {
    for name in package_names() {
        let files = cargo::output(cargo("package --list --allow-dirty --package").arg(&name))?;
        for document in DOCUMENTS {
            ensure!(
                files.lines().any(|file| file == document),
                "the package {name} does not include {document}"
            );
        }
    }
    Ok(())
}

impl Scratch {
    /// Makes a cargo command that runs in the scratch folder.
    fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", &self.target);
        command
    }

    /// Installs the binary, and trains with it in an empty folder.
    fn install(&self, source: &[&str]) -> Result<()> {
        let (installed, empty) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let mut install = self.cargo(if self.debug {
            "install --debug --root"
        } else {
            "install --root"
        });
        cargo::run(install.arg(installed.path()).args(source))?;
        let mut train = Command::new(installed.path().join("bin/cvcqa"));
        train.args(["train", "--limit", "32"]).current_dir(&empty);
        let table = cargo::output(
            train
                .env_remove("CVCQA_DATA_DIR")
                .env_remove("CVCQA_RUNS_DIR"),
        )?;
        ensure!(
            table.contains("CVC-MV"),
            "the installed binary printed no table:\n{table}"
        );
        Ok(())
    }

    /// Unpacks the packages into the scratch folder, and patches them in for the published crates.
    fn unpack(&self) -> Result<()> {
        cargo::run(&mut cargo(
            "package --workspace --exclude xtask --locked --no-verify",
        ))?;
        let mut config = "[patch.crates-io]\n".to_owned();
        for name in package_names() {
            let archive = self.target.join(format!("package/{name}-{VERSION}.crate"));
            cargo::run(
                Command::new("tar")
                    .arg("-xzf")
                    .arg(archive)
                    .current_dir(&self.folder),
            )?;
            config += &format!("{name} = {{ path = '{name}-{VERSION}' }}\n");
        }
        // A package has lost the workspace's profiles, and they save building everything again.
        let manifest = fs::read_to_string(root().join("Cargo.toml"))?;
        config += &manifest[manifest
            .find("[profile.")
            .context("the workspace has no profiles")?..];
        write(&self.folder.path().join(".cargo/config.toml"), &config)
    }

    fn install_packages(&self) -> Result<()> {
        self.unpack()?;
        self.install(&["--path", &format!("cvcqa-{VERSION}")])
    }

    fn import_libraries(&self) -> Result<()> {
        self.unpack()?;
        for name in LIBRARIES {
            let project = self.folder.path().join(format!("uses-{name}"));
            let manifest = format!(
                "[package]\nname = 'uses-{name}'\nedition = '2024'\n[dependencies]\ncvcqa-{name} = '{VERSION}'\n"
            );
            write(&project.join("Cargo.toml"), &manifest)?;
            write(
                &project.join("src/lib.rs"),
                &format!("pub use cvcqa_{name}::*;\n"),
            )?;
            cargo::run(self.cargo("check").current_dir(&project))?;
            let tree = cargo::output(self.cargo("tree --prefix none").current_dir(&project))?;
            let has_burn = tree.lines().any(|line| line.starts_with("burn"));
            ensure!(
                has_burn != WITHOUT_BURN.contains(&name),
                "whether cvcqa-{name} needs burn has changed"
            );
        }
        Ok(())
    }
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}
