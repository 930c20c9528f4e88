//! Writing a run folder, so that a kill at any moment leaves every file whole.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cvcqa_data::atomic::{STAGING_PREFIX, write_atomically};
use cvcqa_models::{Export, Parameters};
use serde::Serialize;

use super::exposure::Exposure;
use super::tensors::Note;
use super::{
    ADAPTOR, BIAS_MODEL, BIAS_OUTPUTS, CARD, EARLIER_STATE, EXPOSURE, FINE_TUNED, LOG, MANIFEST,
    ORIGINAL, PLOT, PRETRAINING, REPAIR_REPORTS, REPAIRED_MODEL, REPORT, RESUME_STATE, RunFolder,
    START, SUMMARY, TAGGER, TEACHER_MODEL, TEACHER_OUTPUTS, TOKENIZER, WEIGHTS, tensors,
};
use crate::Error;

/// The lock file, held while a process writes. It also identifies a folder as ours before it is a run.
pub(super) const LOCK: &str = ".cvcqa-lock";

/// Exclusive write access to a run folder, which one process holds at a time.
#[derive(Debug)]
pub(crate) struct RunWriter {
    path: PathBuf,
    _lock: File,
}

impl RunWriter {
    /// Claims a folder for a new run. It removes a run's own files if `replace`, and never others.
    pub(crate) fn create(path: &Path, replace: bool) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(|cause| Error::run(path, cause))?;
        let is_empty = fs::read_dir(path)
            .map_err(|cause| Error::run(path, cause))?
            .next()
            .is_none();
        if !is_empty && !path.join(LOCK).exists() && !RunFolder::exists(path) {
            return Err(Error::run(
                path,
                "the folder holds files that are not a run; choose a new or empty one",
            ));
        }
        if path.join(PRETRAINING).exists() {
            return Err(Error::run(
                path,
                "the folder holds a pre-training; choose a new or empty one",
            ));
        }
        let writer = Self::lock(path)?;
        let results = [MANIFEST, SUMMARY, WEIGHTS, ADAPTOR];
        let is_repair = path.join(FINE_TUNED).join(LOCK).exists();
        let is_begun = RunFolder::exists(&path.join(FINE_TUNED));
        if !replace && (is_begun || results.iter().any(|name| path.join(name).exists())) {
            return Err(Error::RunExists(path.to_owned()));
        }
        // A start that was killed before its first step has an empty log, and nothing to lose.
        let has_trained = fs::metadata(path.join(LOG)).is_ok_and(|log| log.len() > 0);
        if !replace && has_trained {
            return Err(Error::run(
                path,
                "it has checkpoints but no run.json; put that file back to resume, or start again with --force",
            ));
        }
        for name in results.into_iter().chain([
            REPORT,
            RESUME_STATE,
            EARLIER_STATE,
            START,
            EXPOSURE,
            LOG,
            PLOT,
            TAGGER,
            TOKENIZER,
            BIAS_OUTPUTS,
            TEACHER_OUTPUTS,
        ]) {
            writer.remove(name)?;
        }
        if is_repair {
            writer.remove_repair_results()?;
            writer.remove(ORIGINAL)?;
        }
        for inner in [BIAS_MODEL, TEACHER_MODEL, FINE_TUNED].map(|name| path.join(name)) {
            if inner.join(LOCK).exists() {
                Self::create(&inner, true)?.remove(LOCK)?;
                // The folder stays if the user has put something there.
                fs::remove_dir(&inner).ok();
            }
        }
        Ok(writer)
    }

    /// Fails if a repair in this folder would replace, or find in its way, something that is not its own.
    pub(crate) fn check_room_for_repair(path: &Path) -> Result<(), Error> {
        let is_repair = path.join(FINE_TUNED).join(LOCK).exists();
        let is_exported = |name: &OsStr| {
            Export::FILES
                .iter()
                .chain(&[CARD, EXPOSURE])
                .any(|own| name == *own)
        };
        let exported = fs::read_dir(path.join(REPAIRED_MODEL))
            .into_iter()
            .flatten()
            .flatten();
        let others = exported
            .filter(|entry| !is_repair || !is_exported(&entry.file_name()))
            .map(|entry| entry.path());
        let reports = REPAIR_REPORTS
            .iter()
            .map(|name| path.join(name))
            .filter(|file| !is_repair && file.exists());
        match others.chain(reports).next() {
            Some(file) => Err(Error::run(
                &file,
                "a repair did not write this, and needs its place; move it, or choose another folder",
            )),
            None => Ok(()),
        }
    }

    /// Removes the export and the reports of a judged repair, which must not outlive its weights.
    pub(crate) fn remove_repair_results(&self) -> Result<(), Error> {
        let exported = Export::FILES.into_iter().rev().chain([CARD, EXPOSURE]);
        let exported = exported.map(|name| format!("{REPAIRED_MODEL}/{name}"));
        for name in exported.chain(REPAIR_REPORTS.map(String::from)) {
            self.remove(&name)?;
        }
        // The folder stays if the user has put something there.
        fs::remove_dir(self.path.join(REPAIRED_MODEL)).ok();
        Ok(())
    }

    pub(crate) fn lock(path: &Path) -> Result<Self, Error> {
        let lock = File::create(path.join(LOCK)).map_err(|cause| Error::run(path, cause))?;
        // Some network file systems have no locks, and that is no reason to refuse to train.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::run(path, "another process is writing to this run"));
        }
        // Remove any staging folders that a killed process left behind.
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .starts_with(STAGING_PREFIX)
            {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        Ok(Self {
            path: path.to_owned(),
            _lock: lock,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file atomically: `fill` writes to a temporary path, which is then renamed.
    pub(crate) fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<(), Box<dyn std::error::Error>>,
    ) -> Result<(), Error> {
        let target = self.path.join(name);
        write_atomically(&target, fill)
            .map_err(|cause| Error::run(&target, format!("cannot be written: {cause}")))
    }

    /// Copies a file into the run folder.
    pub(crate) fn copy(&self, name: &str, from: &Path) -> Result<(), Error> {
        self.write(name, |path| {
            io::copy(&mut File::open(from)?, &mut File::create(path)?)?;
            Ok(())
        })
    }

    /// Copies another run's tokenizer, and its tagger's data if it has any.
    pub(crate) fn copy_text_tools(&self, run: &Path) -> Result<(), Error> {
        let tagger = run.join(TAGGER).exists().then_some(TAGGER);
        let mut names = std::iter::once(TOKENIZER).chain(tagger);
        names.try_for_each(|name| self.copy(name, &run.join(name)))
    }

    pub(crate) fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.write(name, |path| {
            Ok(fs::write(
                path,
                serde_json::to_string_pretty(value)? + "\n",
            )?)
        })
    }

    pub(crate) fn write_tensors(&self, name: &str, weights: &Parameters) -> Result<(), Error> {
        self.write(name, |path| Ok(tensors::write(path, weights, Note::new())?))
    }

    /// Writes the checkpoint for resuming, and keeps the last valid one beside it.
    pub(crate) fn write_state(
        &self,
        state: &Parameters,
        note: Note,
        is_latest_sound: bool,
    ) -> Result<(), Error> {
        let latest = self.path.join(RESUME_STATE);
        let is_kept = is_latest_sound && latest.exists();
        if is_kept {
            // Remove the oldest checkpoint first, so that the disk never holds three.
            self.remove(EARLIER_STATE)?;
        }
        self.write(RESUME_STATE, |path| {
            tensors::write(path, state, note)?;
            if is_kept {
                // Not every file system has links, and training can do without this one.
                fs::hard_link(&latest, self.path.join(EARLIER_STATE)).ok();
            }
            Ok(())
        })
    }

    pub(crate) fn remove_state(&self) -> Result<(), Error> {
        [EARLIER_STATE, RESUME_STATE, START]
            .iter()
            .try_for_each(|name| self.remove(name))
    }

    pub(crate) fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        let absent = |cause: io::Error| {
            if cause.kind() == ErrorKind::NotFound {
                Ok(())
            } else {
                Err(cause)
            }
        };
        fs::remove_file(&path)
            .or_else(absent)
            .map_err(|cause| Error::run(&path, cause))
    }
}

/// Writes a backbone beside `folder`, which must be new or empty, and renames it when it is whole.
pub(crate) fn write_backbone(
    folder: &Path,
    export: &Export,
    card: Option<&str>,
    exposure: Option<&Exposure>,
) -> Result<(), Error> {
    let check_empty = || {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::run(
                folder,
                "the folder is not empty; choose a new one",
            ));
        }
        Ok(())
    };
    check_empty()?;
    let written = write_atomically(folder, |staged| -> Result<_, Box<dyn std::error::Error>> {
        fs::create_dir(staged)?;
        for name in Export::FILES {
            write_atomically(
                &staged.join(name),
                |path| -> Result<_, Box<dyn std::error::Error>> { Ok(export.write(name, path)?) },
            )?;
        }
        if let Some(card) = card {
            fs::write(staged.join(CARD), card)?;
        }
        if let Some(exposure) = exposure {
            fs::write(staged.join(EXPOSURE), serde_json::to_string(exposure)?)?;
        }
        fs::remove_dir(folder).ok();
        Ok(())
    });
    // If another process has filled the folder meanwhile, that is the cause.
    written.or_else(|cause| {
        check_empty().and(Err(Error::run(
            folder,
            format!("cannot be written: {cause}"),
        )))
    })
}
