//! The progress of downloads, which is shown only to a program that listens to the library's log.

use cvcqa_datasets::FetchEvent;
use cvcqa_engine::cvcqa_models::Download;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const DOWNLOAD_TEMPLATE: &str = "{prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left";

/// Makes a progress bar on standard error.
pub fn bar(label: impl Into<String>, length: u64, template: &str) -> ProgressBar {
    if !log::log_enabled!(log::Level::Info) {
        return ProgressBar::hidden().with_prefix(label.into());
    }
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    ProgressBar::new(length)
        .with_style(style)
        .with_prefix(label.into())
        .with_finish(ProgressFinish::AndClear)
}

/// Shows the downloads of a data set.
pub fn data_downloads() -> impl FnMut(FetchEvent) {
    let mut current = ProgressBar::hidden();
    move |event| match event {
        FetchEvent::Licence {
            name,
            credit,
            licence,
            ..
        } => {
            log::info!("{name}: {credit}\nLicence: {licence}");
        }
        FetchEvent::Started { file, bytes } => {
            current.finish_and_clear();
            log::info!("Downloading {file}");
            current = bar(file, bytes.unwrap_or(0), DOWNLOAD_TEMPLATE);
        }
        FetchEvent::Advanced { bytes } => current.inc(bytes),
        FetchEvent::Retrying {
            file, cause, delay, ..
        } => log::warn!("{file}: {cause}; retrying in {}", HumanDuration(delay)),
        _ => current.finish_and_clear(),
    }
}

/// Shows the downloads of a model.
pub fn model_downloads(model: &str) -> impl FnMut(Download) {
    let mut current = ProgressBar::hidden();
    move |Download {
              file, done, total, ..
          }| {
        if current.prefix() != file {
            current.finish_and_clear();
            log::info!("Downloading {file} of {model}");
            current = bar(file, total, DOWNLOAD_TEMPLATE);
        }
        current.set_length(total);
        current.set_position(done);
    }
}
