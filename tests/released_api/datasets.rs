//! The released interface of `cvcqa-datasets`. It is frozen: see the parent module.

use std::fmt::{Debug, Display};
use std::io;
use std::path::{Path, PathBuf};

use cvcqa_data::{Contents, Example, Format, ReadOptions, Split, Task};
#[allow(unused_imports)]
use cvcqa_datasets::cvcqa_data as _;
use cvcqa_datasets::{
    Dataset, Entry, Error, FetchEvent, Store, catalogue, find, generate_pair_sample,
    generate_sample, generate_select_sample, generate_span_sample,
};

use super::AutoTraits;

non_exhaustive_enums! {
    Error {
        Data(cvcqa_data::Error), NotFound { spec: String },
        MissingSplit { name: String, split: Split, present: Vec<Split> },
        Task { name: String, source: cvcqa_data::Error }, NothingToFetch { name: &'static str },
        FetchByHand { name: &'static str, files: String, origin: &'static str, place: String },
        NoCacheFolder, Download { url: String, source: Box<dyn std::error::Error + Send + Sync> },
        Checksum { url: String, expected: &'static str, found: String },
        Unpack { file: &'static str, source: io::Error },
        Decompress { path: PathBuf, source: io::Error }, Write { path: PathBuf, source: io::Error }
    }
    FetchEvent {
        Licence { name: &'static str, credit: &'static str, licence: &'static str },
        Started { file: String, bytes: Option<u64> }, Advanced { bytes: u64 }, Finished
    }
}

implements! {
    Dataset: AutoTraits, Clone, Debug;
    Entry: AutoTraits, Debug;
    Error: Send, Sync, Unpin, Debug, Display, From<cvcqa_data::Error>, std::error::Error;
    FetchEvent: AutoTraits, Clone, Debug;
    Store: AutoTraits, Clone, Debug;
}

functions! {
    Dataset::name: fn(&Dataset) -> &str;
    Dataset::spec: fn(&Dataset) -> &str;
    Dataset::entry: fn(&Dataset) -> Option<&'static Entry>;
    Dataset::is_generated: fn(&Dataset) -> bool;
    Dataset::splits: fn(&Dataset) -> Vec<Split>;
    Dataset::published_size: fn(&Dataset, Split) -> Option<usize>;
    Dataset::with_task: fn(Dataset, Task) -> Dataset;
    Dataset::with_options: fn(Dataset, ReadOptions) -> Dataset;
    Dataset::options: fn(&Dataset) -> &ReadOptions;
    Dataset::file: fn(&Dataset) -> Option<&Path>;
    Dataset::read: fn(&Dataset, Split) -> Result<Contents, Error>;
    Dataset::read_all: fn(&Dataset) -> Result<Contents, Error>;
    Entry::name: fn(&Entry) -> &'static str;
    Entry::description: fn(&Entry) -> &'static str;
    Entry::task: fn(&Entry) -> Task;
    Entry::licence: fn(&Entry) -> &'static str;
    Entry::credit: fn(&Entry) -> &'static str;
    Entry::is_generated: fn(&Entry) -> bool;
    Entry::is_by_hand: fn(&Entry) -> bool;
    Entry::published_size: fn(&Entry, Split) -> usize;
    Entry::published_attacks: fn(&Entry) -> &'static [&'static str];
    Store::wordnet: fn(&Store, &mut dyn FnMut(FetchEvent)) -> Result<PathBuf, Error>;
    Store::nlprule: fn(&Store, &mut dyn FnMut(FetchEvent)) -> Result<PathBuf, Error>;
    Store::from_env: fn() -> Store;
    Store::open: fn(
        &Store, &str, Option<Format>, &mut dyn FnMut(FetchEvent)
    ) -> Result<Dataset, Error>;
    Store::locate: fn(&Store, &Entry) -> Option<PathBuf>;
    Store::fetch: fn(&Store, &'static Entry, &mut dyn FnMut(FetchEvent)) -> Result<PathBuf, Error>;
    catalogue: fn() -> &'static [Entry];
    find: fn(&str) -> Option<&'static Entry>;
    generate_pair_sample: fn(usize, f64, u64) -> Vec<Example>;
    generate_sample: fn(usize, f64, u64) -> Vec<Example>;
    generate_select_sample: fn(usize, f64, u64) -> Vec<Example>;
    generate_span_sample: fn(usize, u64) -> Vec<Example>;
}
