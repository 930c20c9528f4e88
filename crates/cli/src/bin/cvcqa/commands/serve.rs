//! `serve`

use std::num::NonZeroU32;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa::internal::adapt;
use cvcqa_data::Task;
use cvcqa_engine::Inference;
use cvcqa_serve::ServeOptions;

use crate::flags::{self, Hardware, ModelArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on; 0.0.0.0 lets other machines connect
    #[arg(long, default_value_t = ServeOptions::default().host)]
    host: String,
    /// The port to listen on, or 0 for any free one
    #[arg(long, default_value_t = ServeOptions::default().port)]
    port: u16,
    /// The key that clients must send as a bearer token; the variable keeps it out of the process list
    #[arg(
        long,
        value_name = "KEY",
        env = "CVCQA_API_KEY",
        hide_env_values = true
    )]
    api_key: Option<String>,
    /// Serve a cross-encoder or an NLI model only for select or for pair [default: all its tasks]
    #[arg(long)]
    task: Option<Task>,
    /// How a CVC run answers [default: iv]
    #[arg(long, value_parser = flags::inference(&["ct", "iv", "mv"]))]
    inference: Option<Inference>,
    /// The largest request body; a larger one gets 413
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_body_bytes, help_heading = "Limits")]
    max_body_bytes: NonZeroU32,
    /// The most texts, pairs or records in a request; more get 413
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_batch, help_heading = "Limits")]
    max_batch: NonZeroU32,
    /// The most requests that are accepted and not yet answered; further ones get 429
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_queue, help_heading = "Limits")]
    max_queue: NonZeroU32,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    hardware: Hardware,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let predict_options = args.model.options();
    let has_node_options = predict_options.keep.is_some() || predict_options.threshold.is_some();
    let task = args.task.or(has_node_options.then_some(Task::Select));
    let model = adapt(args.model.open(&compute)?, task, predict_options)?;
    if let Some(task) = task {
        let own = model.task();
        ensure!(own == task, "the model's task is {own}, not {task}");
    }

    let mut options = ServeOptions::default();
    options.host = args.host;
    options.port = args.port;
    options.api_key = args.api_key;
    options.max_body_bytes = args.max_body_bytes;
    options.max_batch = args.max_batch;
    options.max_queue = args.max_queue;
    options.inference = args.inference;
    options.compute = compute;
    cvcqa_serve::serve(model, &options, |address| {
        if !address.ip().is_loopback() && options.api_key.is_none() {
            log::warn!(
                "anyone who can reach this machine can use the model; CVCQA_API_KEY sets a key"
            );
        }
        log::info!("Listening on http://{address}");
    })?;
    log::info!("Stopped.");
    Ok(ExitCode::SUCCESS)
}
