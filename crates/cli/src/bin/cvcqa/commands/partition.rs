//! `data partition`

use anyhow::Result;
use cvcqa_data::text::{BuiltInTagger, NlpruleTagger, Part, Partition, Tagger};
use cvcqa_datasets::Store;
use serde_json::{Value, json};

use crate::output::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An English or Chinese question
    #[arg(allow_hyphen_values = true)]
    question: String,
    /// What tags English; nlprule's data is downloaded
    #[arg(long, value_parser = ["built-in", "nlprule"], default_value = "built-in")]
    tagger: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(
    Args {
        question,
        tagger,
        json,
    }: Args,
) -> Result<()> {
    let tagger: Box<dyn Tagger> = match &*tagger {
        "nlprule" => {
            let file = Store::from_env().nlprule(&mut cvcqa::internal::data_downloads())?;
            Box::new(NlpruleTagger::open(&file)?)
        }
        _ => Box::new(BuiltInTagger::new()),
    };
    let partition = Partition::if_supported(&question, "", &*tagger).unwrap_or_else(|| {
        log::warn!(
            "the question is in neither English nor Chinese, so there are no rules to divide it"
        );
        Partition::new("", &*tagger)
    });
    let parts = [Part::Entity, Part::Verb, Part::Stop].map(|part| {
        let own = partition.parts().filter(|(.., own)| *own == part);
        (
            part.to_string(),
            own.map(|(word, ..)| word).collect::<Vec<_>>(),
        )
    });
    if !json {
        let lines = parts.map(|(part, words)| format!("{part}: {}", words.join(" ")));
        return Ok(print(lines.join("\n"))?);
    }

    let code_points = |byte| question[..byte].chars().count();
    let words = partition.parts().map(|(word, range, part)| {
        let [start, end] = [range.start, range.end].map(code_points);
        json!({"text": word, "part": part.to_string(), "start": start, "end": end})
    });
    let mut output: Value = parts.into_iter().collect();
    output["words"] = words.collect();
    print_json(&output)
}
