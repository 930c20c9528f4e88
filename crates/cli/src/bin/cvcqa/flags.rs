//! Flags that several commands share.

mod data;
mod endpoint;
mod evaluation;
mod hardware;
mod model;
mod question;
mod training;

pub(crate) use data::{Layout, ReadArgs, SplitArgs};
pub(crate) use endpoint::{EndpointArgs, KEY_VARIABLE, api};
pub(crate) use evaluation::EvalArgs;
pub(crate) use hardware::{Hardware, precision};
pub(crate) use model::{ModelArgs, inference, parse_switch};
pub(crate) use question::{PageArgs, QuestionArgs};
pub(crate) use training::{TrainingArgs, overrides};

/// Parses a finite number. JSON would turn NaN into null, which reads as a flag that was not given.
pub(crate) fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("not a finite number")
}

/// Changes `eval`'s `--attacks` for a command that ignores a run's own attacks.
pub(crate) fn all_attacks_by_default(flag: clap::Arg) -> clap::Arg {
    let start = "all, none, or attacks with commas";
    let files = "addonesent and hans are published files, and these are generated";
    flag.default_value("all")
        .help(format!("{start}, which --help lists"))
        .long_help(attack_help(&format!("{start}. {files}")))
}

/// Appends a line for each attack to a flag's help.
pub(crate) fn attack_help(start: &str) -> String {
    let line = |attack: cvcqa_attacks::Attack| {
        format!("\n  {attack} ({}): {}", attack.task(), attack.description())
    };
    format!(
        "{start}:{}",
        String::from_iter(cvcqa_attacks::Attack::all().map(line))
    )
}
