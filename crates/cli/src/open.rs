//! Opening a model by its name.

use std::path::Path;

use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{Compute, Model, Precision, Rule, RunFolder};

use crate::downloads::model_downloads;
use crate::error::Result;

/// Opens a run folder, a fine-tuned model by its hub name or folder, `hgnn`, `bm25` or `first-k`, on the CPU.
pub fn open(name: impl AsRef<Path>) -> Result<Model> {
    open_with(name.as_ref()).run()
}

/// Opens a model as [`open`] does, with options.
#[bon::builder(finish_fn = run)]
pub fn open_with(
    #[builder(start_fn)] name: &Path,
    /// The device and the precision. The default is the CPU in `f32`.
    compute: Option<&Compute>,
    /// The names of a hub model's labels in its own order, if it calls them `LABEL_0` and so on.
    labels: Option<&[String]>,
) -> Result<Model> {
    let compute = &compute.cloned().unwrap_or_else(Compute::cpu);
    let rule = [Rule::Bm25, Rule::FirstK]
        .into_iter()
        .find(|rule| name == rule.name());
    if let Some(rule) = rule.filter(|_| !RunFolder::exists(name)) {
        return Ok(Model::from_rule(rule));
    }
    if name == Model::HGNN && !RunFolder::exists(name) && !name.join("config.json").exists() {
        return Ok(Model::hgnn(
            compute,
            model_downloads("the encoder of hgnn"),
        )?);
    }
    // A path such as `runs/typo` is not a hub name.
    let holds_runs = |folder: &Path| {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        folder == "runs" || entries.any(|entry| RunFolder::exists(&entry.path()))
    };
    let is_owner = |owner: &Path| {
        owner.iter().count() == 1 && owner.file_name().is_some() && !holds_runs(owner)
    };
    let without_revision = Path::new(
        name.to_str()
            .and_then(|name| name.split('@').next())
            .unwrap_or_default(),
    );
    let is_backbone = if name.exists() {
        name.join("config.json").exists()
    } else {
        without_revision.parent().is_some_and(is_owner)
    };
    if is_backbone && !RunFolder::exists(name) {
        let name = name.to_string_lossy();
        let backbone = Backbone::open(&name, model_downloads(&name))?;
        let backbone = labels
            .into_iter()
            .try_fold(backbone, Backbone::with_labels)?;
        return Ok(Model::fine_tuned(&backbone, compute)?);
    }
    ensure!(
        labels.is_none(),
        "--labels is for a model that was fine-tuned elsewhere"
    );
    let model = Model::open(name, compute)?;
    if model.run().is_some_and(|run| run.summary().is_none()) {
        let path = name.display();
        log::warn!("{path} has not finished training; `train --resume --out {path}` continues it");
    }
    Ok(model)
}

/// Changes the precision, and warns if the processor cannot compute in it.
pub fn at_precision(compute: Compute, precision: Precision) -> Result<Compute> {
    let compute = compute.with_precision(precision)?;
    if compute.precision() != precision {
        log::warn!(
            "this processor has no {precision} instructions, so {} is used",
            compute.precision()
        );
    }
    Ok(compute)
}
