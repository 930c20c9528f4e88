//! The names that columns go by.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use super::Mapping;
use super::fields::PLAIN_KEYS;

pub(super) const FIELD_NAMES: &str = "id, passage, question, options, answer, answers, start, \
    is_impossible, premise, hypothesis, label, nodes, sentence, selected, document_id, questions, html";

/// What a column can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::read) enum Field {
    Id,
    Passage,
    Question,
    Options,
    Answer,
    Answers,
    Start,
    IsImpossible,
    Premise,
    Hypothesis,
    Label,
    Nodes,
    Sentence,
    Selected,
    /// The document of a row that holds one sentence.
    DocumentId,
    /// The list of questions in a record that holds several.
    Questions,
    /// The source of a page, whose nodes are the document.
    Html,
}

/// In their [`plain`] form, with our own first and the others from the likeliest down.
const NAMES: [(Field, &str); 17] = [
    (Field::Id, "id qid questionid uid"),
    (
        Field::Passage,
        "passage context article paragraph story dialogue dialog passagetext document text",
    ),
    (
        Field::Question,
        "question questiontext questionstem query prompt",
    ),
    (
        Field::Options,
        "options choices choice endings answerchoices alternatives candidates",
    ),
    (
        Field::Answer,
        "answer answerkey answerindex answeridx correctanswer correctanswerid correctoption correctchoice correct rightanswer answertext gold target solution key rightoption rightchoice correctindex correctletter goldanswer",
    ),
    (Field::Answers, "answers answerstext"),
    (
        Field::Start,
        "start answerstart answersanswerstart answersstart startchar startindex",
    ),
    (Field::IsImpossible, "isimpossible unanswerable"),
    (Field::Premise, "premise sentence1 sentencea texta text1"),
    (
        Field::Hypothesis,
        "hypothesis sentence2 sentenceb textb text2",
    ),
    (Field::Label, "goldlabel label labels relevant"),
    (Field::Nodes, "nodes docs sentences"),
    (Field::Sentence, "sentence node"),
    (Field::Selected, "selected"),
    (Field::DocumentId, "documentid docid documenttitle"),
    (Field::Questions, "questions qas paragraphs"),
    (Field::Html, "html"),
];
/// What the columns of options have before their letter or number.
const OPTION_PREFIXES: [&str; 7] = ["option", "choice", "ending", "opt", "op", "answer", ""];

impl Field {
    /// The fields that may hold the gold answer.
    pub(in crate::read) const GOLD: [Self; 4] =
        [Self::Answer, Self::Answers, Self::Label, Self::Selected];

    pub(in crate::read) fn named(name: &str) -> Option<Self> {
        ranked(name).map(|(field, _)| field)
    }

    /// What `--map` calls it.
    pub(super) fn name(self) -> &'static str {
        FIELD_NAMES
            .split(", ")
            .nth(self as usize)
            .unwrap_or_default()
    }

    /// Whether an example cannot do without it, though it may be empty.
    pub(super) fn is_text(self) -> bool {
        matches!(
            self,
            Self::Passage | Self::Question | Self::Premise | Self::Hypothesis
        )
    }
}

/// The field that a name is known for, and how good a name it is for that, from 0.
pub(super) fn ranked(name: &str) -> Option<(Field, usize)> {
    static RANKS: LazyLock<HashMap<&str, (Field, usize)>> = LazyLock::new(|| {
        let ranks = NAMES.iter().flat_map(|&(field, names)| {
            names
                .split(' ')
                .enumerate()
                .map(move |(rank, name)| (name, (field, rank)))
        });
        ranks.collect()
    });
    RANKS.get(&*plain(name)).copied()
}

/// A name without its case, spaces and punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether a column of this name could be read without being mapped.
pub(in crate::read) fn is_known(name: &str) -> bool {
    Field::named(name).is_some() || numbered(name).is_some() || PLAIN_KEYS.contains(&name)
}

/// How many of these cells look like those of a header, or were named by the user.
pub(in crate::read) fn recognised(names: &[impl AsRef<str>], mapping: &Mapping) -> usize {
    let is_recognised = |name: &&str| {
        let is_option = || numbered(name).is_some_and(|(prefix, _)| !prefix.is_empty());
        Field::named(name).is_some() || mapping.names(name) || is_option()
    };
    names
        .iter()
        .map(AsRef::as_ref)
        .filter(is_recognised)
        .count()
}

/// Columns such as `A`, `B` and `C`, or `option_1` and `option_2`, in order. `answer1` and
/// `answer2` are options only after an `answer0`, or beside a column that chooses between them.
pub(super) fn numbered_options<'a>(
    names: impl Iterator<Item = &'a String>,
    has_answer: bool,
) -> Vec<String> {
    let all: Vec<_> = names
        .filter_map(|name| Some((numbered(name)?, name)))
        .collect();
    let has_answer = has_answer || all.iter().any(|(number, _)| *number == ("answer", 0));
    let prefixes = OPTION_PREFIXES
        .into_iter()
        .filter(|&prefix| has_answer || prefix != "answer");
    let mut runs = prefixes.map(|prefix| {
        let own = all.iter().filter(|((own, _), _)| *own == prefix);
        let own: BTreeMap<_, _> = own.map(|&((_, place), name)| (place, name)).collect();
        if !prefix.is_empty() {
            return own.into_values().cloned().collect();
        }
        // Other columns may be called by a letter too.
        let places = 0..;
        Vec::from_iter(places.map_while(|place| own.get(&place).map(|&name| name.clone())))
    });
    runs.find(|run| run.len() >= 2).unwrap_or_default()
}

fn numbered(name: &str) -> Option<(&'static str, usize)> {
    let name = plain(name);
    OPTION_PREFIXES.into_iter().find_map(|prefix| {
        let rest = name.strip_prefix(prefix)?;
        match rest.as_bytes() {
            &[letter @ b'a'..=b'z'] => Some((prefix, usize::from(letter - b'a'))),
            _ => Some((prefix, rest.parse().ok().filter(|_| !prefix.is_empty())?)),
        }
    })
}
