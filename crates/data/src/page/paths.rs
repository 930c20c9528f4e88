//! The XPaths of elements, kept as one step each.

use std::{collections::HashMap, iter};

use html5ever::{LocalName, ns};
use scraper::node::Element;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Paths(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Step {
    parent: Option<usize>,
    /// The element's name, or `None` if XPath would need a namespace for it, as for Word's `o:p`.
    name: Option<LocalName>,
    /// The element's position from 1 among the siblings of that name, or among all if it has none.
    position: usize,
}

/// The child elements that an element has shown so far.
#[derive(Default)]
pub(super) struct Children {
    parent: Option<usize>,
    all: usize,
    by_name: HashMap<LocalName, usize>,
}

impl Children {
    pub(super) fn of(parent: usize) -> Self {
        Self {
            parent: Some(parent),
            ..Self::default()
        }
    }
}

impl Paths {
    /// Adds the next of `siblings`, and returns its index.
    pub(super) fn add(&mut self, element: &Element, siblings: &mut Children) -> usize {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        let has_name = element.name.ns == ns!(html) && element.name().bytes().all(is_plain);
        let name = has_name.then(|| element.name.local.clone());
        siblings.all += 1;
        let position = name.clone().map_or(siblings.all, |name| {
            let count = siblings.by_name.entry(name).or_default();
            *count += 1;
            *count
        });
        self.0.push(Step {
            parent: siblings.parent,
            name,
            position,
        });
        self.0.len() - 1
    }

    pub(super) fn path(&self, element: usize) -> String {
        let upwards = iter::successors(self.0.get(element), |step| self.0.get(step.parent?));
        let steps = upwards.map(|step| match step.name.as_deref().unwrap_or("*") {
            name @ ("html" | "body") => format!("/{name}"),
            name => format!("/{name}[{}]", step.position),
        });
        steps.collect::<Vec<_>>().into_iter().rev().collect()
    }
}
