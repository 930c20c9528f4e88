//! The hierarchical graph layers of "ComQA: Compositional Question Answering via Hierarchical
//! Graph Neural Networks".
//!
//! The encoder reads `[CLS] question [SEP]`, and then each node closed by a marker. A marker is the
//! separator token plus an embedding of the node's kind, which starts at zero. A node's logit is read
//! at its marker.
//!
//! Dropout follows each layer's GELU. The edges are cliques and a star, so the product with the
//! adjacency matrix is a few sums, and that matrix is never built. Under CVC, each branch has its own
//! graph layers.

use burn::prelude::*;
use burn::tensor::activation;
use cvcqa_kernels::{Affine, Edges, Graph, add_norm, linear, lookup, propagate};
use serde::{Deserialize, Serialize};

use crate::encoder::first_site;
use crate::nodes::Vertices;
use crate::source::Source;
use crate::{BertConfig, Error, TokenBatch};

const MAX_HOPS: usize = 64;

/// How a hop uses the kinds of edge.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Aggregation {
    /// One layer over the union of all kinds of edge.
    #[default]
    Fused,
    /// One layer for each kind of edge in turn: intra, inter, global.
    Pipeline,
}

/// The state of a node's marker token when the graph layers begin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Readout {
    /// The mean of the encoder's states for the node's tokens and the marker. A pretrained encoder
    /// gives every separator nearly the same state, and takes long to unlearn that.
    #[default]
    Mean,
    /// The encoder's state for the marker alone, as in the paper.
    Marker,
}

/// The graph layers between an encoder and the scores of nodes. The default is the paper's, with a
/// residual connection and [`Readout::Mean`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HgnnConfig {
    /// The number of hops. With 0 there is no graph, which is the paper's BERT baseline.
    pub hops: usize,
    /// How a hop uses the kinds of edge.
    pub aggregation: Aggregation,
    /// The state that each node's marker starts from.
    pub readout: Readout,
    /// Whether edges join the tokens of each node, and those of the question.
    pub intra: bool,
    /// Whether edges join all the markers, and the separator after the question.
    pub inter: bool,
    /// Whether edges join the separator after the question to every token.
    pub global: bool,
    /// Whether a layer adds its input to its result.
    pub residual: bool,
    /// Whether the layers' matrices start at zero, so that at first they only normalise.
    pub starts_at_identity: bool,
}

impl Default for HgnnConfig {
    fn default() -> Self {
        Self {
            hops: 4,
            aggregation: Aggregation::Fused,
            readout: Readout::Mean,
            intra: true,
            inter: true,
            global: true,
            residual: true,
            starts_at_identity: false,
        }
    }
}

impl HgnnConfig {
    /// Returns an error if the layers could not tell two nodes apart.
    pub fn validate(&self) -> Result<(), Error> {
        let is_pipeline = self.aggregation == Aggregation::Pipeline;
        let cause = if self.hops > MAX_HOPS {
            &format!("hops is {}, but must be at most {MAX_HOPS}", self.hops)
        } else if self.residual || self.hops == 0 {
            return Ok(());
        } else if self.inter && (is_pipeline || !self.intra) {
            "without a residual, inter edges give every node the same vector under pipeline \
             aggregation or without intra edges"
        } else if self.starts_at_identity {
            "without a residual, graph layers cannot start at the identity"
        } else {
            return Ok(());
        };
        Err(Error::Architecture(cause.into()))
    }

    /// Returns whether the weights of `other`'s graph layers fit this configuration.
    pub fn has_layers_of(&self, other: &Self) -> bool {
        let layers = |graph: &Self| {
            (
                graph.hops * graph.stages().len(),
                graph.aggregation,
                graph.residual,
            )
        };
        layers(self) == layers(other) || (self.hops, other.hops) == (0, 0)
    }

    /// The edges of each layer of one hop.
    fn stages(&self) -> Vec<Edges> {
        let among = |[intra, inter, global]: [bool; 3]| Edges {
            intra: self.intra && intra,
            inter: self.inter && inter,
            global: self.global && global,
        };
        match self.aggregation {
            Aggregation::Fused => vec![among([true; 3])],
            Aggregation::Pipeline => (0..3)
                .map(|stage| among([0, 1, 2].map(|kind| kind == stage)))
                .filter(|edges| edges.intra || edges.inter || edges.global)
                .collect(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Hgnn {
    /// Each layer's projection and norm, hop after hop.
    layers: Vec<(Affine<2>, Affine<1>)>,
    graph: HgnnConfig,
    config: BertConfig,
}

impl Hgnn {
    pub(crate) fn load(
        config: &BertConfig,
        graph: HgnnConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Self, Error> {
        graph.validate()?;
        let width = config.hidden_size;
        let layer = |index| {
            Ok((
                source.affine(&format!("{name}.{index}.dense"), [width, width])?,
                source.affine(&format!("{name}.{index}.LayerNorm"), [width])?,
            ))
        };
        let layers = (0..graph.hops * graph.stages().len()).map(layer);
        Ok(Self {
            layers: layers.collect::<Result<_, Error>>()?,
            graph,
            config: config.clone(),
        })
    }

    /// `[tokens, width]` to `[vertices, width]`. A layer is
    /// LayerNorm(H + GELU(D^−½ Ã D^−½ (HW + b))).
    pub(crate) fn forward(
        &self,
        tokens: Tensor<2>,
        batch: &TokenBatch,
        vertices: &Vertices,
    ) -> Tensor<2> {
        let graph = |edges| Graph::new(vertices.nodes.clone(), vertices.documents.clone(), edges);
        let graphs: Vec<_> = self.graph.stages().into_iter().map(graph).collect();
        let rows = batch.all_tokens.only(&vertices.tokens);
        let mut hidden = lookup(tokens, &vertices.tokens);
        if self.graph.readout == Readout::Mean {
            // Over cliques alone, the normalised product gives each vertex the mean of its own.
            let cliques = graph(Edges {
                intra: true,
                inter: false,
                global: false,
            });
            let means = propagate(hidden.clone(), &cliques);
            let count = vertices.tokens.len() as u32;
            let mut rows = Vec::from_iter(0..count);
            for &closer in vertices.markers.iter().chain(&vertices.hubs) {
                rows[closer as usize] += count;
            }
            hidden = lookup(Tensor::cat(vec![hidden, means], 0), &rows);
        }
        let layers = self.layers.iter().zip(graphs.iter().cycle());
        for (site, ((dense, norm), graph)) in
            (first_site(self.config.num_hidden_layers)..).zip(layers)
        {
            let change = activation::gelu(propagate(linear(hidden.clone(), dense.clone()), graph));
            let kept = if self.graph.residual {
                hidden
            } else {
                hidden.zeros_like()
            };
            let mask = rows.dropout(self.config.hidden_dropout_prob, site);
            hidden = add_norm(change, kept, norm.clone(), self.config.layer_norm_eps, mask);
        }
        hidden
    }
}
