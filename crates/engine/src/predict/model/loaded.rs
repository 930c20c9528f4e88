//! Running a loaded network on sets of examples to get predictions.

use cvcqa_cvc::{Adaptor, AdaptorKind};
use cvcqa_data::Example;
use cvcqa_models::Branch;

use super::{Model, SetPredictions};
use crate::config::{Compute, View};
use crate::predict::forward::{BranchOutputs, Forward, Request, requests};
use crate::predict::inference::{Decoder, Inference};
use crate::predict::network::Network;
use crate::task::Preprocessor;
use crate::{Error, Event, Observer, Stage};

#[derive(Debug, Clone)]
pub(super) struct LoadedNetwork {
    pub(super) preprocessor: Preprocessor,
    pub(super) weights: Network,
    pub(super) adaptor: Option<Adaptor>,
    pub(super) compute: Compute,
}

impl LoadedNetwork {
    /// Implements [`Model::predict_sets`]. One pass over each branch serves all the inference methods.
    pub(super) fn predict_sets(
        &self,
        model: &Model,
        sets: &[(&str, &[Example])],
        inferences: &[Inference],
        muted: &[View],
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<SetPredictions>, Error> {
        let (settings, with_shortcuts) = (&model.settings, inferences.contains(&Inference::Mv));
        // Encode all sets at once, since attacked sets share their passages with the clean one.
        let views = [&settings.views(with_shortcuts), muted].concat();
        let all = sets.iter().flat_map(|&(_, examples)| examples);
        let mut all = self.preprocessor.encode_all(all, &views)?.into_iter();
        let mut encoded = Vec::new();
        for &(set, examples) in sets {
            let examples: Vec<_> = all.by_ref().take(examples.len()).collect();
            let fit = self.preprocessor.truncation_stats(&examples);
            observer.notify(Event::Encoded { set, fit });
            encoded.push(examples);
        }

        let mut wanted: Vec<_> = encoded
            .iter()
            .flat_map(|set| requests(settings, set, with_shortcuts))
            .collect();
        let (unmuted, branches) = (wanted.len(), wanted.len() / sets.len());
        wanted.extend(muted.iter().map(|view| Request {
            examples: &encoded[0],
            branch: Branch::Robust,
            view: view.and(settings.mute),
        }));
        let with_features = with_shortcuts && settings.adaptor == AdaptorKind::Features;
        let logits = self
            .forward(with_features)
            .score(&wanted, stage, observer)?;

        let answered = |set: usize, logits: &[BranchOutputs], inference, muted| {
            let predictions = self
                .decoder(model, inference)
                .predict(&encoded[set], logits)?;
            Ok(SetPredictions {
                set,
                inference,
                muted,
                predictions,
            })
        };
        let by_set = logits[..unmuted].chunks(branches).enumerate();
        let by_set = by_set.flat_map(|(set, logits)| {
            inferences
                .iter()
                .map(move |&inference| answered(set, logits, inference, None))
        });
        let by_view = logits[unmuted..].chunks(1).zip(muted);
        by_set
            .chain(by_view.map(|(logits, &view)| answered(0, logits, inferences[0], Some(view))))
            .collect()
    }

    pub(super) fn decoder(&self, model: &Model, inference: Inference) -> Decoder<'_> {
        Decoder {
            adaptor: self.adaptor.as_ref().filter(|_| inference == Inference::Mv),
            decoding: model.decoding,
            cutoff: model.cutoff(inference),
        }
    }

    pub(super) fn forward(&self, with_features: bool) -> Forward<'_> {
        Forward {
            network: &self.weights,
            tokenizer: &self.preprocessor.tokenizer,
            compute: &self.compute,
            with_features,
        }
    }
}
