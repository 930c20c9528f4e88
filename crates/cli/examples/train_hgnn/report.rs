//! The scores of the trained graphs, beside those of the cross-encoder alone.

use cvcqa_metrics::{SelectionScore, Threshold, best_threshold};
use cvcqa_models::page_graph::{PageGraph, Vertex};
use rayon::prelude::*;

use crate::Labelled;

pub(crate) fn scores(graph: &PageGraph, examples: &[&Labelled]) -> Vec<Vec<f32>> {
    let examples = examples.par_iter();
    examples.map(|it| graph.scores(&it.document)).collect()
}

pub(crate) fn tuned_threshold(examples: &[&Labelled], scores: &[Vec<f32>]) -> Option<Threshold> {
    let pairs = scores.iter().zip(examples);
    best_threshold(&Vec::from_iter(
        pairs.map(|(scores, example)| (&scores[..], &example.gold[..])),
    ))
}

pub(crate) fn print_header() {
    println!("| Set | Examples | Cross-encoder | Without the graph | HGNN |");
    println!("|---|--:|--:|--:|--:|");
}

/// Prints a row for each form of the FAQ examples, which the ends of their ids tell apart.
pub(crate) fn print_by_form(examples: &[Labelled], graphs: [&PageGraph; 2]) {
    let forms = [
        "-kept",
        "-reworded",
        "-removed",
        "-section-removed",
        "-other-question",
    ];
    let form = |id: &str| forms.into_iter().rfind(|form| id.ends_with(form));
    for wanted in forms.map(Some).into_iter().chain([None]) {
        let name = wanted.map_or("spans", |form| &form[1..]);
        let own = examples.iter().filter(|it| form(&it.id) == wanted);
        let (paraphrased, own): (Vec<_>, _) = own.partition(|it| it.id.starts_with("paraphrased"));
        print_row(name, &own, graphs);
        print_row(&format!("{name}, paraphrased"), &paraphrased, graphs);
    }
    print_row("all", &Vec::from_iter(examples), graphs);
}

/// The graphs use their own thresholds. The cross-encoder is favoured: it gets the best threshold for
/// these very examples, and never chooses a heading.
pub(crate) fn print_row(name: &str, examples: &[&Labelled], graphs: [&PageGraph; 2]) {
    let logit = |node: &Vertex| match node.kind {
        Vertex::HEADING => f32::NEG_INFINITY,
        _ => node.logit,
    };
    let logits = |example: &&Labelled| example.document.nodes.iter().map(logit).collect();
    let logits = Vec::from_iter(examples.iter().map(logits));
    let Some(cross_encoder) = tuned_threshold(examples, &logits) else {
        return;
    };
    let [without_graph, with_graph] = graphs.map(|graph| {
        let f1 = |(scores, example): (Vec<f32>, &&Labelled)| {
            let chosen = (0..scores.len()).filter(|&it| scores[it] > graph.config().threshold);
            SelectionScore::new(&Vec::from_iter(chosen), &example.gold).f1
        };
        let all = scores(graph, examples).into_iter().zip(examples);
        100.0 * all.map(f1).sum::<f64>() / examples.len() as f64
    });
    println!(
        "| {name} | {} | {:.1} | {without_graph:.1} | {with_graph:.1} |",
        examples.len(),
        100.0 * cross_encoder.f1
    );
}
