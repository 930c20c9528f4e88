//! The catalogue of data sets, their downloads and the built-in samples.
//!
//! ```
//! use cvcqa_datasets::{Store, cvcqa_data::Split};
//!
//! // A file, a folder or a name such as "dream" opens in the same way.
//! let dataset = Store::from_env().open("sample", None, &mut |_download_progress| {})?;
//! assert!(dataset.is_generated());
//!
//! let test = dataset.read(Split::Test)?.into_valid()?;
//! assert_eq!(test.examples.len(), 240);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod catalogue;
mod compression;
mod dataset;
mod download;
mod error;
mod folder;
mod sample;
mod splits;
mod store;

pub use catalogue::{Entry, catalogue, find};
pub use cvcqa_data;
pub use dataset::Dataset;
pub use download::FetchEvent;
pub use error::Error;
pub use sample::{
    generate_pair_sample, generate_sample, generate_select_sample, generate_span_sample,
};
pub use splits::{SplitName, SplitPlan, Subset};
pub use store::Store;
