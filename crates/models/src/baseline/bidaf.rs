//! BiDAF: a highway, a shared BiLSTM, attention flow, and two modelling layers.

use burn::prelude::*;

use super::layers::{AttentionFlow, BiLstm, Highway, Pass, Return};
use crate::Error;
use crate::source::Source;

/// The result is the four parts of the attention flow, and the modelling layers' state.
pub(super) const PARTS: usize = 5;

#[derive(Debug, Clone)]
pub(super) struct Bidaf {
    highway: Highway,
    context: BiLstm,
    flow: AttentionFlow,
    modelling: BiLstm,
}

impl Bidaf {
    pub(super) fn load(source: &mut Source, inputs: usize, width: usize) -> Result<Self, Error> {
        Ok(Self {
            highway: Highway::load(source, inputs, width)?,
            context: BiLstm::load(source, "context", [width, width], 1)?,
            flow: AttentionFlow::load(source, width, Return::Best)?,
            modelling: BiLstm::load(source, "modelling", [4 * width, width], 2)?,
        })
    }

    /// `[tokens, inputs]` to `[the documents' tokens, PARTS * width]`.
    pub(super) fn forward(&self, embedded: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        let (words, rows) = (self.highway.forward(embedded), pass.document.layout.clone());
        let [documents, questions] = [pass.document.clone(), pass.question.clone()]
            .map(|side| self.context.forward(side.of(&words), &side.layout, pass));
        let flow = self.flow.forward(documents, questions, pass);
        let modelled = self.modelling.forward(flow.clone(), &rows, pass);
        Tensor::cat(vec![flow, modelled], 1)
    }
}
