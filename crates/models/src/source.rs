//! Where a model's constructor gets its weights.
//!
//! A constructor asks for each weight by name and shape. That one description of a model serves to
//! load it, to copy it from a backbone and to make it at random.

use burn::prelude::*;
use cvcqa_kernels::Affine;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Error, Parameter, Parameters};

/// BERT's standard deviation for new weights.
pub(crate) const DEVIATION: f32 = 0.02;

type Find<'a> = dyn FnMut(&str, &[usize]) -> Result<Option<Parameter>, Error> + 'a;

pub(crate) struct Source<'a> {
    origin: String,
    find: Box<Find<'a>>,
    taken: Vec<(String, Parameter)>,
}

impl<'a> Source<'a> {
    /// `origin` names the weights in errors.
    pub(crate) fn new(
        origin: impl ToString,
        find: impl FnMut(&str, &[usize]) -> Result<Option<Parameter>, Error> + 'a,
    ) -> Self {
        Self {
            origin: origin.to_string(),
            find: Box::new(find),
            taken: Vec::new(),
        }
    }

    pub(crate) fn of(parameters: &'a Parameters) -> Self {
        Self::new("the weights", |name, _| Ok(parameters.get(name).cloned()))
    }

    /// Every weight that the constructor asked for.
    pub(crate) fn into_taken(self) -> Parameters {
        self.taken.into_iter().collect()
    }

    pub(crate) fn parameter(&mut self, name: &str, shape: &[usize]) -> Result<Parameter, Error> {
        let (origin, name) = (self.origin.clone(), name.to_owned());
        match (self.find)(&name, shape)? {
            None => Err(Error::MissingTensor { origin, name }),
            Some(Parameter { shape: found, .. }) if found != shape => Err(Error::WrongShape {
                origin,
                name,
                found,
                expected: shape.to_vec(),
            }),
            Some(parameter) => {
                self.taken.push((name, parameter.clone()));
                Ok(parameter)
            }
        }
    }

    pub(crate) fn tensor<const D: usize>(
        &mut self,
        name: &str,
        shape: [usize; D],
    ) -> Result<Tensor<D>, Error> {
        Ok(self.parameter(name, &shape)?.values.reshape(shape))
    }

    /// A linear layer or layer norm whose weight has this shape.
    pub(crate) fn affine<const D: usize>(
        &mut self,
        name: &str,
        shape: [usize; D],
    ) -> Result<Affine<D>, Error> {
        let (weight, bias) = self.weight_and_bias(name, shape, true)?;
        Ok(Affine::new(weight, bias))
    }

    /// A layer without a bias gets zeros, which are no parameter and so are never trained.
    pub(crate) fn weight_and_bias<const D: usize>(
        &mut self,
        name: &str,
        shape: [usize; D],
        has_bias: bool,
    ) -> Result<(Tensor<D>, Tensor<1>), Error> {
        let weight = self.tensor(&format!("{name}.weight"), shape)?;
        let bias = if has_bias {
            self.tensor(&format!("{name}.bias"), [shape[0]])?
        } else {
            Tensor::zeros([shape[0]], &weight.device())
        };
        Ok((weight, bias))
    }
}

/// Makes new weights from a seed, the same on every device.
pub(crate) struct Initialiser {
    random: ChaCha8Rng,
    pub(crate) deviation: f32,
    device: Device,
}

impl Initialiser {
    pub(crate) fn new(seed: u64, device: &Device) -> Self {
        Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            deviation: DEVIATION,
            device: device.clone(),
        }
    }

    /// Zeros for a bias, ones for a norm's weight, and small uniform numbers for a matrix.
    pub(crate) fn make(&mut self, name: &str, shape: &[usize]) -> Parameter {
        let bound = self.deviation * 3.0_f32.sqrt();
        let values = (0..shape.iter().product()).map(|_| match shape {
            [_] => f32::from(name.ends_with("weight")),
            _ => self.random.random_range(-bound..bound),
        });
        Parameter::from_values(values.collect(), shape, &self.device)
    }
}
