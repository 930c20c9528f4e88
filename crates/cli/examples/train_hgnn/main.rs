//! Trains the graph layers of the built-in HGNN: `cargo xtask hgnn FAQ_DATA`.
//!
//! It writes the weights, and then prints the figures of docs/results.md. The checkpoint and the threshold
//! are chosen on validation data, and the same data always gives the same weights.

mod data;
mod questions;
mod report;
mod training;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use cvcqa::{Compute, Model, Precision};
use cvcqa_data::{Example, Split};
use cvcqa_models::Backbone;
use cvcqa_models::page_graph::{DocumentGraph, PageGraph, PageGraphConfig};

const ENCODER: &str =
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a";

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(bin_name = "cargo xtask hgnn")]
struct Args {
    /// The folder that `cargo xtask faq-data` made
    faq_data: PathBuf,
    /// Where the weights are written
    #[arg(
        long,
        default_value = "crates/models/src/page_graph/weights.safetensors"
    )]
    out: PathBuf,
    /// The number of graph layers. A model with none is trained too, for comparison
    #[arg(long, default_value_t = 3)]
    hops: usize,
    /// The width of the graph's states
    #[arg(long, default_value_t = 48)]
    width: usize,
    /// The passes over the training examples
    #[arg(long, default_value_t = 12)]
    epochs: u64,
    /// Stop before the test sets, as one must while choosing settings
    #[arg(long)]
    valid_only: bool,
}

/// An example after the cross-encoder has read it.
struct Labelled {
    id: String,
    document: DocumentGraph,
    gold: Vec<usize>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let backbone = Backbone::open(ENCODER, |_| ())?;
    let config = |hops| PageGraphConfig {
        encoder: ENCODER.into(),
        encoder_width: backbone.config().hidden_size,
        width: args.width,
        hops,
        threshold: 0.5,
    };
    let untrained = PageGraph::new(config(0), &PageGraph::initial_parameters(config(0), 0)?)?;
    let compute = Compute::cpu().with_precision(Precision::Int8)?;
    let reader = Model::with_graph(&backbone, untrained, &compute)?;
    let read = |examples| read(&reader, examples);

    let faq = &*args.faq_data.join("faq").to_string_lossy().into_owned();
    let (train, valid) = data::train_and_valid(faq)?;
    let (train, valid) = (read(train)?, read(valid)?);
    let (trained, weights) = training::train(config(args.hops), args.epochs, &train, &valid)?;
    weights.write(&args.out, Some(serde_json::to_string(trained.config())?))?;
    let (without_graph, _) = training::train(config(0), args.epochs, &train, &valid)?;
    drop(train);

    let models = [&without_graph, &trained];
    report::print_header();
    let questions = if args.valid_only {
        report::print_by_form(&valid, models);
        questions::VALID
    } else {
        report::print_by_form(&read(data::read(faq, Split::Test)?)?, models);
        for name in ["multirc", "wikiqa"] {
            let examples = read(data::open(name)?.read()?.examples)?;
            report::print_row(name, &Vec::from_iter(&examples), models);
        }
        questions::TEST
    };
    let model = Model::with_graph(&backbone, trained, &Compute::cpu())?;
    questions::print_scores(&model, &args.faq_data.join("pages"), questions)
}

fn read(reader: &Model, examples: Vec<Example>) -> Result<Vec<Labelled>> {
    let mut labelled = Vec::new();
    // The forms of a question are neighbours, and share most of their nodes, which are read once.
    for chunk in examples.chunks(500) {
        eprintln!("Reading: {} of {}", labelled.len(), examples.len());
        let examples = chunk.iter().flat_map(Example::as_select);
        let pairs = examples.zip(reader.document_graphs(chunk)?);
        labelled.extend(pairs.map(|(example, document)| Labelled {
            id: example.id.clone(),
            document,
            gold: example.selected.clone().unwrap_or_default(),
        }));
    }
    labelled.retain(|example| !example.document.nodes.is_empty());
    Ok(labelled)
}
