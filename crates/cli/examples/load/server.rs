//! A server's process.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

pub(crate) struct Server {
    child: Child,
    pub(crate) url: String,
}

impl Server {
    /// Starts it on a free port of loopback, and waits until it says which.
    pub(crate) fn start(mut command: Command) -> Result<Self> {
        command.args(["--port", "0"]).stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
        let mut stderr = BufReader::new(child.stderr.take().context("it has no standard error")?);
        let mut server = Self {
            child,
            url: String::new(),
        };
        let mut said = String::new();
        while server.url.is_empty() {
            ensure!(
                stderr.read_line(&mut said)? > 0,
                "{command:?} failed:\n{said}"
            );
            if let Some((_, url)) = said.split_once("Listening on ") {
                server.url = url.trim().into();
            }
        }
        thread::spawn(move || io::copy(&mut stderr, &mut io::stderr()));
        Ok(server)
    }

    /// Returns its resident memory, which only Linux tells in this way.
    pub(crate) fn memory_mib(&self) -> Option<usize> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let value = status.lines().find_map(|it| it.strip_prefix("VmRSS:"))?;
        let kib: usize = value.split_whitespace().next()?.parse().ok()?;
        Some(kib / 1024)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
