//! Ctrl-C and termination signals.

use std::sync::atomic::{AtomicBool, Ordering};

/// The exit code that a shell reports for a program that Ctrl-C ended.
pub(crate) const EXIT_CODE: u8 = 130;

static STEPPING: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);

/// From now on, a signal during training steps asks for a checkpoint. A second one, or one at any
/// other time, ends the process at once, which is safe because files appear by rename.
pub(crate) fn listen() {
    let installed = ctrlc::set_handler(|| {
        if REQUESTED.swap(true, Ordering::SeqCst) || !STEPPING.load(Ordering::SeqCst) {
            std::process::exit(EXIT_CODE.into());
        }
        log::info!("\nStopping after this step. Interrupt again to stop at once.");
    });
    if let Err(cause) = installed {
        log::warn!("Ctrl-C will not save a checkpoint: {cause}");
    }
}

pub(crate) fn set_stepping(stepping: bool) {
    STEPPING.store(stepping, Ordering::SeqCst);
}

pub(crate) fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}
