//! What `audit`, `eval` and `compare` measure: a local model, an endpoint or a file of predictions.

use std::path::PathBuf;

use anyhow::Result;
use cvcqa::internal::{shortened, task_of};
use cvcqa::{Data, Endpoint, EndpointUsage, Predictions};
use cvcqa_engine::{Compute, Model, Predictor};
use serde_json::json;

use crate::flags::{EndpointArgs, EvalArgs, KEY_VARIABLE, ModelArgs};
use crate::output::{print, print_json};

/// The flags that give an audit something other than a local model.
#[derive(clap::Args)]
pub(crate) struct ExternalArgs {
    /// Audit the answers to a file that `probes` wrote from the same data and flags
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "endpoint"])]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) server: EndpointArgs,
}

impl ExternalArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.predictions.is_some() || self.server.endpoint.is_some()
    }

    pub(crate) fn open(
        &self,
        model: &ModelArgs,
        examples: &EvalArgs,
        compute: &Compute,
    ) -> Result<(AnyPredictor, Data)> {
        let Some(file) = &self.predictions else {
            return AnyPredictor::open(&self.server, model, examples, compute);
        };
        let data = examples.named_data("--predictions")?;
        let predictions = Predictions::open(file, task_of(&data)?)?;
        Ok((AnyPredictor::File(predictions), data))
    }
}

pub(crate) enum AnyPredictor {
    Local(Box<Model>),
    Remote(Box<Endpoint>),
    File(Predictions),
}

impl AnyPredictor {
    /// Opens the endpoint if one was named, or else a local model, and the data to measure it on.
    pub(crate) fn open(
        server: &EndpointArgs,
        model: &ModelArgs,
        examples: &EvalArgs,
        compute: &Compute,
    ) -> Result<(Self, Data)> {
        if server.endpoint.is_none() {
            let model = model.open(compute)?;
            let data = examples.data(&model)?;
            return Ok((Self::Local(model.into()), data));
        }
        model.check_fits_endpoint()?;
        let data = examples.named_data("--endpoint")?;
        let name = model.model.as_deref();
        let endpoint = server.open(name, &data, model.options(), KEY_VARIABLE)?;
        Ok((Self::Remote(endpoint.into()), data))
    }

    pub(crate) fn get(&self) -> &dyn Predictor {
        match self {
            Self::Local(model) => &**model,
            Self::Remote(endpoint) => &**endpoint,
            Self::File(predictions) => predictions,
        }
    }

    /// Logs what a report leaves out: the requests that were made, or the predictions left over.
    pub(crate) fn log_usage(&self) {
        let name = self.get().name();
        match self {
            Self::Local(_) => {}
            Self::File(predictions) => {
                if let count @ 1.. = predictions.unused() {
                    log::warn!(
                        "{count} predictions in {name} were not used, since `probes` had other data or flags"
                    );
                }
            }
            Self::Remote(endpoint) => {
                let usage = endpoint.usage();
                log::info!(
                    "{name}: {} requests were sent, and the cache answered {}.",
                    usage.requests,
                    usage.cached
                );
                if let Some(cause) = usage.first_refusal {
                    log::warn!(
                        "{} requests were refused, and count as unreadable; the first is {cause}",
                        usage.refused
                    );
                }
                if let Some(reply) = usage.first_unreadable {
                    log::warn!(
                        "some replies could not be read as answers; the first is {:?}",
                        shortened(&reply)
                    );
                }
            }
        }
    }
}

/// Prints the requests that a dry run has counted, in place of its report.
pub(crate) fn print_dry_run(
    predictors: &[&AnyPredictor],
    as_json: bool,
) -> Result<std::process::ExitCode> {
    let mut total = EndpointUsage::default();
    for predictor in predictors {
        if let AnyPredictor::Remote(endpoint) = predictor {
            let usage = endpoint.usage();
            total.requests += usage.requests;
            total.characters += usage.characters;
            total.cached += usage.cached;
        }
    }
    let EndpointUsage {
        requests,
        characters,
        cached,
        ..
    } = total;
    if as_json {
        print_json(&json!({"requests": requests, "characters": characters, "cached": cached}))?;
    } else {
        print(format!(
            "This would send {requests} requests, of {characters} characters in all. The cache would answer {cached} more."
        ))?;
    }
    Ok(std::process::ExitCode::SUCCESS)
}
