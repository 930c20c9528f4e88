//! Computing an [`Explanation`].

use std::ops::Range;
use std::slice;

use burn::prelude::*;
use cvcqa_cvc::{Adaptor, AdaptorKind};
use cvcqa_data::Example;
use cvcqa_data::text::{BuiltInTagger, Partition};
use cvcqa_models::Branch;

use super::loaded::LoadedNetwork;
use super::{Body, Model};
use crate::config::View;
use crate::predict::explanation::{Explanation, Series, SeriesKind, by_token};
use crate::predict::forward::{BranchOutputs, Request, requests};
use crate::predict::inference::{Inference, gather};
use crate::task::{Encoded, NO, Prediction, YES, answer_text, values};
use crate::{Error, Stage};

impl Model {
    /// Explains how each branch scores an example and how CVC-MV combines them. For a model without
    /// shortcut branches, it shows what muting each variable changes.
    pub fn explain(&self, example: &Example) -> Result<Explanation, Error> {
        let Body::Network(network) = &self.body else {
            let predictions =
                self.predict(slice::from_ref(example), self.inferences()[0], &mut ())?;
            let partition = Partition::new(example.question(), &BuiltInTagger::new());
            let series = vec![of_prediction(
                example,
                SeriesKind::Model,
                View::FULL,
                &predictions[0],
            )];
            return Ok(Explanation::new(example, &partition, &[]).with_series(series));
        };

        let (settings, adaptor) = (&self.settings, network.adaptor.as_ref());
        let muted = if adaptor.is_some() {
            Vec::new()
        } else {
            self.views_to_mute()
        };
        let views = [settings.views(adaptor.is_some()), muted.clone()].concat();
        let encoded = network.preprocessor.encode_all([example], &views)?;
        let mut wanted = requests(settings, &encoded, adaptor.is_some());
        wanted.extend(muted.iter().map(|view| Request {
            examples: &encoded,
            branch: Branch::Robust,
            view: view.and(settings.mute),
        }));
        let with_features = adaptor.is_some() && settings.adaptor == AdaptorKind::Features;
        let scores = network
            .forward(with_features)
            .score(&wanted, Stage::Prediction, &mut ())?;

        let tokens = match &encoded[0] {
            Encoded::Span(span) => [None]
                .into_iter()
                .chain(span.slot_bytes().cloned().map(Some))
                .collect(),
            _ => Vec::new(),
        };
        let explainer = Explainer {
            model: self,
            network,
            example,
            encoded: &encoded,
            tokens,
        };
        let branch = |(index, (request, scores)): (usize, (&Request, &BranchOutputs))| {
            let kind = match (index, request.branch) {
                (0, _) => SeriesKind::Model,
                (_, Branch::Robust) => SeriesKind::Muted,
                _ => SeriesKind::Shortcut,
            };
            explainer.branch(kind, request.view, scores)
        };
        let mut series: Vec<_> = wanted
            .iter()
            .zip(&scores)
            .enumerate()
            .map(branch)
            .collect::<Result<_, _>>()?;
        if let Some(adaptor) = adaptor.filter(|_| !scores[0].logits[0].is_empty()) {
            explainer.add_effects(adaptor, &scores, &mut series)?;
        }
        let partition = Partition::new(example.question(), &*network.preprocessor.tagger);
        Ok(Explanation::new(example, &partition, &explainer.tokens).with_series(series))
    }
}

struct Explainer<'a> {
    model: &'a Model,
    network: &'a LoadedNetwork,
    example: &'a Example,
    /// The encoded example, as a slice of length one.
    encoded: &'a [Encoded],
    tokens: Vec<Option<Range<usize>>>,
}

impl Explainer<'_> {
    fn predict(&self, inference: Inference, scores: &[BranchOutputs]) -> Result<Prediction, Error> {
        let decoder = self.network.decoder(self.model, inference);
        Ok(decoder.predict(self.encoded, scores)?.remove(0))
    }

    fn branch(
        &self,
        kind: SeriesKind,
        view: View,
        scores: &BranchOutputs,
    ) -> Result<Series, Error> {
        let own = slice::from_ref(scores);
        let prediction = self.predict(self.model.inferences()[0], own)?;
        let mut series = of_prediction(self.example, kind, view, &prediction);
        if prediction.as_span().is_some() {
            let Series { values, ends, .. } = self.of_rows(kind, gather(own, &[0]).iv());
            (series.values, series.ends) = (values, ends);
        }
        series.logits = scores.logits[0].clone();
        Ok(series)
    }

    /// Gives each shortcut its `c`, and adds the terms of Eq. 15.
    fn add_effects(
        &self,
        adaptor: &Adaptor,
        scores: &[BranchOutputs],
        series: &mut Vec<Series>,
    ) -> Result<(), Error> {
        let logits = gather(scores, &[0]);
        let c = adaptor.c(&logits)?;
        for (shortcut, c) in series[1..].iter_mut().zip(&c) {
            shortcut.c = values(c.clone());
        }
        let normal = logits.mv(&Vec::from_iter(c.iter().map(Tensor::zeros_like)));
        let (difference, prediction) = (logits.mv(&c), self.predict(Inference::Mv, scores)?);
        series.extend([
            self.of_rows(SeriesKind::Normal, normal.clone()),
            self.of_rows(SeriesKind::Counterfactual, normal - difference.clone()),
            Series {
                answer: answer_text(self.example, &prediction.to_answer(self.example)),
                ..self.of_rows(SeriesKind::Difference, difference)
            },
        ]);
        Ok(())
    }

    /// Builds a series from scores of shape `[rows, slots]`.
    fn of_rows(&self, kind: SeriesKind, rows: Tensor<2>) -> Series {
        let (slots, all) = (rows.dims()[1], values(rows));
        let series = |values| Series::new(kind, View::FULL, values);
        let of_tokens = |row| by_token(&self.tokens, row).into_values().collect();
        match self.example {
            Example::Span(_) => Series {
                ends: of_tokens(&all[slots..]),
                ..series(of_tokens(&all[..slots]))
            },
            Example::Select(_) => series(all.chunks(slots).map(|row| row[YES] - row[NO]).collect()),
            _ => series(all),
        }
    }
}

/// Builds a series from a prediction. For a span it has no values, as tokens' scores are not kept.
fn of_prediction(
    example: &Example,
    kind: SeriesKind,
    view: View,
    prediction: &Prediction,
) -> Series {
    let values = match prediction {
        Prediction::Choice(choice) => choice.probabilities.clone(),
        Prediction::Pair(pair) => pair.probabilities.clone(),
        Prediction::Select(nodes) => nodes.scores.clone(),
        Prediction::Span(_) => Vec::new(),
    };
    Series {
        answer: answer_text(example, &prediction.to_answer(example)),
        ..Series::new(kind, view, values)
    }
}
