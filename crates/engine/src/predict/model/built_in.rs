//! The built-in HGNN: a frozen cross-encoder reads a document's nodes and passages, and trained graph
//! layers score the nodes.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::text::terms;
use cvcqa_data::{Document, Example, Node, NodeKind, SelectExample, Task};
use cvcqa_models::page_graph::{DocumentGraph, PageGraph, Vertex};
use cvcqa_models::{Backbone, Branch, Download};
use rayon::prelude::*;

use super::loaded::LoadedNetwork;
use super::{Body, Model, PredictOptions};
use crate::config::{Compute, View};
use crate::predict::forward::{BranchOutputs, Request, within_budget};
use crate::task::{Cutoff, Prediction, YES, check, marker};
use crate::{Error, Observer, Stage};

/// The length of a passage, which is about that of the passages that the cross-encoder was trained on.
const PASSAGE_BYTES: usize = 450;
/// The most of a heading that is repeated before each passage of its section.
const HEADING_BYTES: usize = 200;
/// The number of nodes whose states are held at once, unless one document has more.
const NODES_AT_ONCE: usize = 50_000;

impl Model {
    /// The name of the [built-in HGNN](Self::hgnn).
    pub const HGNN: &str = "hgnn";

    /// Loads the built-in HGNN, which selects the nodes of a page that answer a question, or none. Its
    /// graph layers ship with cvcqa, and its encoder is downloaded from the hub on first use.
    pub fn hgnn(compute: &Compute, on_download: impl FnMut(Download)) -> Result<Self, Error> {
        let graph = PageGraph::built_in()?;
        let backbone = Backbone::open(&graph.config().encoder, on_download)?;
        Self::with_graph(&backbone, graph, compute)
    }

    /// Puts other graph layers over a cross-encoder. It is for the program that trains them.
    #[doc(hidden)]
    pub fn with_graph(
        cross_encoder: &Backbone,
        graph: PageGraph,
        compute: &Compute,
    ) -> Result<Self, Error> {
        let options = PredictOptions {
            task: Some(Task::Select),
            ..PredictOptions::default()
        };
        let mut model = Self::fine_tuned(cross_encoder, compute)?.answering(options)?;
        model.body = Body::Graph(model.network()?.clone().into(), Arc::new(graph));
        model.backbone = None;
        model.settings.backbone = Self::HGNN.into();
        Ok(model)
    }

    /// Scores texts by the logits of the built-in HGNN's cross-encoder alone. Other models have no such part.
    #[doc(hidden)]
    pub fn rerank(&self, question: &str, texts: &[String]) -> Result<Vec<f32>, Error> {
        let document = Document::new(texts.iter().map(String::as_str));
        let example = SelectExample::new("passages", document, question, None).into();
        let outputs = run(
            self.cross_encoder()?,
            &[&example],
            Stage::Prediction,
            &mut (),
        )?;
        Ok(outputs.logits[0].iter().map(|row| row[YES]).collect())
    }

    /// Returns what the graph layers would be given. It is for the program that trains them.
    #[doc(hidden)]
    pub fn document_graphs(&self, examples: &[Example]) -> Result<Vec<DocumentGraph>, Error> {
        read(self.cross_encoder()?, examples, Stage::Prediction, &mut ())
    }

    fn cross_encoder(&self) -> Result<&LoadedNetwork, Error> {
        match &self.body {
            Body::Graph(network, _) => Ok(network),
            _ => Err(Error::Setting("the model is not the built-in HGNN".into())),
        }
    }
}

pub(super) fn predict(
    (network, graph): (&LoadedNetwork, &PageGraph),
    examples: &[Example],
    cutoff: Cutoff,
    stage: Stage,
    observer: &mut dyn Observer,
) -> Result<Vec<Prediction>, Error> {
    let nodes = |example: &Example| example.as_select().map_or(0, |it| it.document.len());
    let mut predictions = Vec::new();
    for examples in within_budget(examples, NODES_AT_ONCE, nodes) {
        let documents = read(network, examples, stage, observer)?;
        let choose = |document| Prediction::Select(cutoff.choose(graph.scores(document)));
        predictions.par_extend(documents.par_iter().map(choose));
    }
    Ok(predictions)
}

/// Runs the cross-encoder on the nodes and the passages of each example.
fn read(
    network: &LoadedNetwork,
    examples: &[Example],
    stage: Stage,
    observer: &mut dyn Observer,
) -> Result<Vec<DocumentGraph>, Error> {
    examples.iter().try_for_each(|it| check(it, Task::Select))?;
    let outlines = Vec::from_iter(
        examples
            .iter()
            .flat_map(Example::as_select)
            .map(Outline::of),
    );
    // Each example is followed by one whose nodes are its passages.
    let texts = examples.iter().zip(&outlines);
    let texts = Vec::from_iter(texts.flat_map(|(nodes, outline)| [nodes, &outline.passage_texts]));
    let outputs = run(network, &texts, stage, observer)?;

    let read = (texts, outputs.logits, outputs.features).into_par_iter();
    let read = read.map(|(example, logits, states)| vertices(example, &logits, states));
    let mut read = read.collect::<Vec<_>>().into_iter();
    let graph = |outline: Outline| {
        let (nodes, passages) = (read.next()?, read.next()?);
        let passages = passages.into_iter().map(|vertex| Vertex {
            kind: Vertex::PASSAGE,
            ..vertex
        });
        Some(DocumentGraph {
            nodes,
            passages: passages.zip(outline.passages).collect(),
            sections: outline.sections,
        })
    };
    Ok(outlines.into_iter().map_while(graph).collect())
}

fn run(
    network: &LoadedNetwork,
    examples: &[&Example],
    stage: Stage,
    observer: &mut dyn Observer,
) -> Result<BranchOutputs, Error> {
    let encoded = network
        .preprocessor
        .encode_all(examples.iter().copied(), &[])?;
    let request = Request {
        examples: &encoded,
        branch: Branch::Robust,
        view: View::FULL,
    };
    let forward = network.forward(true);
    Ok(forward.score(&[request], stage, observer)?.remove(0))
}

fn vertices(example: &Example, logits: &[Vec<f32>], states: Vec<Vec<f32>>) -> Vec<Vertex> {
    let words = |text| HashSet::<String>::from_iter(terms(text));
    let question = words(example.question());
    let nodes = example.as_select().into_iter();
    let nodes = nodes.flat_map(|it| it.document.nodes());
    let vertex = |((node, logits), state): ((Node, &Vec<f32>), _)| {
        let own = HashSet::from_iter(terms(node.text));
        let shared = own.intersection(&question).count() as f32;
        Vertex {
            state,
            logit: logits[YES],
            bytes: node.text.len(),
            overlap: [&question, &own].map(|all| shared / all.len().max(1) as f32),
            kind: marker(node.kind),
        }
    };
    nodes.zip(logits).zip(states).map(vertex).collect()
}

/// A document's division into sections, and of those into passages.
struct Outline {
    /// The number of nodes in each section.
    sections: Vec<usize>,
    /// The number of nodes in each passage.
    passages: Vec<usize>,
    /// The question, with each passage as a node.
    passage_texts: Example,
}

impl Outline {
    fn of(example: &SelectExample) -> Self {
        let nodes = Vec::from_iter(example.document.nodes());
        let (mut passages, mut texts) = (Vec::new(), Vec::new());
        let sections = sections(example, &nodes);
        for (section, heading) in &sections {
            let heading = &heading[..heading.floor_char_boundary(HEADING_BYTES)];
            let length = |node: &Node| body_text(node).len();
            for passage in within_budget(&nodes[section.clone()], PASSAGE_BYTES, length) {
                let parts = std::iter::once(heading).chain(passage.iter().map(body_text));
                texts.push(Vec::from_iter(parts.filter(|it| !it.is_empty())).join(" "));
                passages.push(passage.len());
            }
        }
        let document = Document::new(texts.iter().map(String::as_str));
        Self {
            sections: sections.iter().map(|(nodes, _)| nodes.len()).collect(),
            passages,
            passage_texts: SelectExample::new(&example.id, document, &example.question, None)
                .into(),
        }
    }
}

fn body_text<'a>(node: &Node<'a>) -> &'a str {
    match node.kind {
        NodeKind::Heading => "",
        _ => node.text,
    }
}

/// Returns each section's nodes and its heading's text. In an excerpt of pages, a section may begin
/// after its heading, and then only the page knows the heading.
fn sections<'a>(example: &'a SelectExample, nodes: &[Node<'a>]) -> Vec<(Range<usize>, &'a str)> {
    let page = example.page();
    let place = |index| page.map(|page| (page.file(index), page.heading(index)));
    let mut sections = Vec::<(Range<usize>, &str)>::new();
    for (index, node) in nodes.iter().enumerate() {
        let heading = (node.kind == NodeKind::Heading).then_some(node.text);
        match sections.last_mut() {
            Some((section, _)) if heading.is_none() && place(index) == place(index - 1) => {
                section.end += 1;
            }
            _ => {
                let heading = heading.or_else(|| page?.heading(index));
                sections.push((index..index + 1, heading.unwrap_or_default()));
            }
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use cvcqa_data::Page;

    use super::*;

    #[test]
    fn passages_stay_within_a_section_and_begin_with_its_heading() {
        let long = "Stir and stir. ".repeat(20).replace(". S", ", s");
        let html = format!("<p>Hello.<h2>Rice</h2><p>{long}<p>{long}<p>Serve.<h2>Tea</h2>");
        let example = SelectExample::on_page("a", Page::from_html(&html).unwrap(), "How?");

        let outline = Outline::of(&example);

        assert_eq!(outline.sections, [1, 4, 1]);
        assert_eq!(outline.passages, [1, 2, 2, 1]);
        let long = long.trim();
        assert_eq!(
            outline.passage_texts.passage(),
            format!("Hello.\nRice {long}\nRice {long} Serve.\nTea")
        );
    }
}
