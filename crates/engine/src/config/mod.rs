//! The settings of a run, and the device that it runs on.

mod architecture;
mod compute;
mod method;
mod profile;
mod settings;
mod tagging;
mod view;

pub use architecture::Architecture;
pub use compute::{Compute, Precision};
pub use method::{Bias, BiasTraining, Method};
pub(crate) use profile::TaskProfile;
pub(crate) use settings::DEFAULT_EPOCHS;
pub(crate) use settings::checks::{differences, require};
pub use settings::{AdaptorOrder, DEFAULT_BACKBONE, Edge, GraphStart, Settings};
pub use tagging::TaggerKind;
pub use view::View;
