//! The examples at the end of each command's help.

use clap::Command;

/// Each example is shown under every command that it begins with, and each command's first under `cvcqa` too.
const EXAMPLES: &[&str] = &[
    "train",
    "train --data questions.csv --method ct --out runs/ct",
    "train --data questions.csv --map question=Frage --map options=A,B,C --answers from-1",
    "train --resume --out runs/ct",
    "pretrain --corpus pages/ --size small --out runs/backbone",
    "eval --model runs/ct --mute",
    "eval --model distilbert/distilbert-base-cased-distilled-squad --data squad --limit 200",
    "audit --model runs/ct --out report.html",
    "audit --data questions.csv",
    "audit --endpoint http://127.0.0.1:8080/v1 --model my-llm --data mctest --dry-run",
    "audit --data questions.csv --predictions answers.jsonl",
    "probes --data questions.csv --out probes.jsonl",
    "repair --model distilbert/distilbert-base-cased-distilled-squad --data squad --out runs/repaired",
    "repair --model runs/ct --data dream --test questions.csv --minutes 10 --out runs/repaired",
    "explain --model runs/cvc --data questions.csv --id q17 --out why.html",
    "compare runs/ct runs/cvc --max-clean-drop 2 --min-gain 0",
    "compare runs/ct --precision-b int8 --max-clean-drop 0.5 --min-gain -0.5",
    "export runs/cvc --out my-model",
    "predict --model runs/ct --data questions.parquet",
    "predict --model runs/ct --data -",
    "predict --model bm25 --html page.html --question 'How long do I boil it?'",
    "predict --model bm25 --html docs/ notes.md --question 'How do I log in?'",
    "serve --model distilbert/distilbert-base-cased-distilled-squad --precision int8",
    "serve --model cross-encoder/ms-marco-MiniLM-L6-v2 --host 0.0.0.0 --port 80",
    "score --data squad --predictions answers.json",
    "attack --data dream --attack adv3 --out adv3.jsonl",
    "reproduce cvc-table3 --scale cpu --seeds 3 --dry-run",
    "reproduce --list",
    "segment page.html",
    "segment docs/ --main-content",
    "data check questions.csv",
    "data list",
    "data fetch dream",
    "data from-pages git-doc/ zsh-doc/ vim-doc/ --out faq",
    "data partition 'When did the old bridge collapse?'",
    "completions bash",
    "completions zsh",
    "completions fish",
];

/// Adds examples to a command's help. `words` are those that lead to the command, each followed by a space.
pub(crate) fn added_to(command: Command, words: &str) -> Command {
    let mut own = EXAMPLES.to_vec();
    own.retain(|example| format!("{example} ").starts_with(words));
    if words.is_empty() {
        own.dedup_by_key(|example| example.split(' ').next());
    }
    let lines: String = own
        .iter()
        .map(|example| format!("\n  cvcqa {example}"))
        .collect();
    command
        .after_help(format!("Examples:{lines}"))
        .mut_subcommands(|inner| {
            let words = format!("{words}{} ", inner.get_name());
            added_to(inner, &words)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        fn check(command: &Command) {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains("\n  cvcqa "), "{}", command.get_name());
            command.get_subcommands().for_each(check);
        }
        check(&crate::command());
        for example in EXAMPLES {
            let (flags, quoted) = example.split_once(" '").unzip();
            let words = flags.unwrap_or(example).split(' ').chain(quoted);
            let parsed = crate::command().try_get_matches_from(["cvcqa"].into_iter().chain(words));
            assert!(parsed.is_ok(), "{example}: {}", parsed.unwrap_err());
        }
    }
}
