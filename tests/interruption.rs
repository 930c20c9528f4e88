//! Ctrl-C, kills, a full disk and damage, each followed by `--resume`.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::{Output, Sandbox, TRAIN};

const STEPS: usize = 30;

struct Trial {
    sandbox: Sandbox,
    train: String,
    unbroken: Output,
    took: Duration,
}

impl Trial {
    fn new() -> Self {
        let (sandbox, start) = (Sandbox::new(), Instant::now());
        let train = format!("{TRAIN} --max-steps {STEPS} --attacks none --save-every 0 --out");
        let unbroken = sandbox.run(&format!("{train} unbroken"));
        Self {
            sandbox,
            train,
            unbroken,
            took: start.elapsed(),
        }
    }

    /// Starts a run, and waits until its log has this many lines.
    fn start(&self, run: &str, lines: usize) -> Child {
        let mut command = self.sandbox.command(&format!("{} {run}", self.train));
        let child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (log, start) = (self.sandbox.path(run).join("metrics.jsonl"), Instant::now());
        while fs::read_to_string(&log).map_or(0, |log| log.lines().count()) < lines {
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "{run} does not train"
            );
            std::thread::sleep(Duration::from_millis(1));
        }
        child
    }

    /// Ctrl-C, after a few steps.
    fn interrupt(&self, run: &str) {
        let mut child = self.start(run, 5);
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }

    /// Gives what the resumed run remarked.
    #[track_caller]
    fn assert_resumes(&self, run: &str) -> String {
        let resumed = self.sandbox.run(&format!("{} {run} --resume", self.train));
        assert_eq!(resumed.stdout, self.unbroken.stdout);
        for file in ["model.safetensors", "adaptor.safetensors", "metrics.jsonl"] {
            let [ours, unbroken] =
                [run, "unbroken"].map(|run| self.sandbox.read(&format!("{run}/{file}")));
            assert!(ours == unbroken, "{run}: {file}");
        }
        resumed.stderr
    }
}

#[test]
fn a_kill_at_any_of_twenty_moments_changes_nothing() {
    let (trial, mut random) = (Trial::new(), ChaCha8Rng::seed_from_u64(1));
    let mut resumed = 0;
    for moment in 0..20 {
        // From before the folder exists to the fitting of the adaptor, and anywhere within a step.
        let (run, lines) = (format!("run-{moment}"), moment * (STEPS + STEPS / 3) / 19);
        let mut child = trial.start(&run, lines);
        std::thread::sleep(trial.took.mul_f64(random.random::<f64>() / STEPS as f64));
        child.kill().unwrap();
        child.wait().unwrap();
        resumed += usize::from(trial.assert_resumes(&run).contains("Resuming after step"));
    }
    assert!(resumed >= 10, "only {resumed} kills fell into training");
}

#[test]
fn a_full_disk_and_a_damaged_checkpoint_lose_nothing() {
    let trial = Trial::new();
    let Trial { sandbox, .. } = &trial;
    trial.interrupt("full");
    // A limit on the size of files fails a write as a full disk does.
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 100; exec "$0" train --resume --out full"#,
        env!("CARGO_BIN_EXE_cvcqa"),
    ]);
    let Output { code, stderr, .. } = Output::of(
        limited
            .current_dir(sandbox.path(""))
            .env_remove("CVCQA_RUNS_DIR"),
    );
    assert!(
        code == Some(2) && stderr.contains("safetensors: cannot be written"),
        "{stderr}"
    );
    sandbox.run("eval --model full");
    assert!(trial.assert_resumes("full").contains("Resuming after step"));

    type Damage = fn(&mut Vec<u8>);
    let damages: [(_, Damage, _); 2] = [
        (
            "cut",
            |bytes| bytes.truncate(bytes.len() / 2),
            "not a whole safetensors file",
        ),
        (
            "flipped",
            |bytes| *bytes.last_mut().unwrap() ^= 1,
            "do not match their checksum",
        ),
    ];
    for (run, damage, message) in damages {
        let spoil = |file: &str| {
            let (file, mut bytes) = (
                format!("{run}/{file}"),
                sandbox.read(&format!("{run}/{file}")),
            );
            damage(&mut bytes);
            sandbox.write(&file, bytes);
        };
        trial.interrupt(run);
        spoil("resume.safetensors");
        let remarks = trial.assert_resumes(run);
        assert!(
            remarks.contains(message) && remarks.contains("the checkpoint before it"),
            "{remarks}"
        );
        spoil("model.safetensors");
        sandbox.assert_refuses(&format!("eval --model {run}"), message);
    }
}
