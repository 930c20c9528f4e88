//! Answering with some variables muted, as an audit does.

use cvcqa_data::Example;
use cvcqa_models::Branch;

use super::{Body, Model};
use crate::config::View;
use crate::predict::forward::Request;
use crate::task::Prediction;
use crate::{Error, Observer, Stage};

impl Model {
    /// Answers by the default inference method with `view` muted. For a network, tokens are deleted
    /// after the whole example has fixed its truncation and windows, so muting the question never
    /// reveals more of a long passage. For a rule or the built-in HGNN, the text is deleted instead.
    pub fn predict_muted(
        &self,
        examples: &[Example],
        view: View,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Prediction>, Error> {
        view.check(self.task())?;
        let inference = self.inferences()[0];
        let Body::Network(network) = &self.body else {
            let muted = examples.iter().map(|example| view.apply(example));
            return self.predict(&muted.collect::<Result<Vec<_>, _>>()?, inference, observer);
        };
        let view = view.and(self.settings.mute);
        let encoded = network.preprocessor.encode_all(examples.iter(), &[view])?;
        let request = Request {
            examples: &encoded,
            branch: Branch::Robust,
            view,
        };
        let logits = network
            .forward(false)
            .score(&[request], Stage::Prediction, observer)?;
        network.decoder(self, inference).predict(&encoded, &logits)
    }

    /// Returns whether the scores are probabilities. A rule's or a word tagger's scores are not.
    #[doc(hidden)]
    pub fn gives_probabilities(&self) -> bool {
        !self.is_rule() && !self.settings.architecture.tags_words()
    }
}
