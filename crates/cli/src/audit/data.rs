//! Auditing a data set, with no model.

use cvcqa_datasets::SplitName;
use cvcqa_engine::DataAudit;
use serde::{Deserialize, Serialize};

use crate::Data;
use crate::error::Result;

/// What the audit of a data set found. Serialised, it is the output of `audit --data D --json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataAuditReport {
    /// The name of the data set.
    pub data: String,
    /// Whether the data is generated.
    pub generated: bool,
    /// The name and the size of each split.
    pub splits: Vec<(String, usize)>,
    /// The measurements and the findings.
    #[serde(flatten)]
    pub audit: DataAudit,
    /// The command that lists the examples to edit, if there are findings.
    pub next_step: Option<String>,
}

/// Looks for a data set's shortcuts, duplicates and leaks, in all its splits or in the chosen one.
pub fn audit_data(data: &Data) -> Result<DataAuditReport> {
    let mut data = data.clone();
    if data.limit.take().is_some() {
        log::warn!("--limit is ignored, since a sample would hide duplicates and leaks");
    }
    let names = match data.split {
        Some(name) => vec![Some(name)],
        None => data
            .stored_splits()
            .into_iter()
            .map(|split| split.map(SplitName::file))
            .collect(),
    };
    let subsets = names
        .into_iter()
        .map(|name| data.read_shared(name))
        .collect::<Result<Vec<_>>>()?;
    let splits = Vec::from_iter(subsets.iter().map(|subset| (subset.name, &subset.examples)));
    let audit = DataAudit::of_shared(&splits).map_err(|error| data.locate(error))?;
    Ok(DataAuditReport {
        data: data.source().name().into(),
        generated: data.source().is_generated(),
        splits: subsets
            .iter()
            .map(|subset| (subset.name.into(), subset.total))
            .collect(),
        next_step: (!audit.findings.is_empty())
            .then(|| super::advice::list_items(&data, audit.task)),
        audit,
    })
}
