//! Questions made from the treebank's statements.
//!
//! Few of its own sentences ask for a fact, so a tagger trained on those alone takes the verb of
//! `What does a ticket cost?` for a noun. The made questions have the right grammar and little sense.

use crate::random::Random;
use crate::treebank::{Tagged, Tree};

const LONGEST_PHRASE: usize = 8;
const SUBJECTS: &[&str] = &["nsubj", "nsubj:pass"];
const COMPLEMENTS: &[&str] = &[
    "obj",
    "iobj",
    "obl",
    "obl:agent",
    "xcomp",
    "compound:prt",
    "advmod",
];

/// A noun with its modifiers.
struct Phrase {
    whole: Tagged,
    /// From the first adjective or noun on: what could follow `which`.
    core: Tagged,
    tag: &'static str,
}

/// About one question for each verb, and some about nouns and adjectives.
pub(crate) fn make(trees: &[Tree]) -> Vec<Tagged> {
    let trees: Vec<Tree> = trees.iter().map(with_standard_capitals).collect();
    let positions = || {
        trees
            .iter()
            .flat_map(|tree| (0..tree.0.len()).map(move |at| (tree, at)))
    };
    let phrases: Vec<Phrase> = positions()
        .filter_map(|(tree, at)| phrase(tree, at))
        .collect();
    let mut maker = Maker {
        phrases: &phrases,
        random: Random::default(),
    };
    let question = |(tree, at): (&Tree, usize)| {
        let node = &tree.0[at];
        let mut question = match node.tag {
            _ if matches!(&*node.lemma, "be" | "_") || node.relation.starts_with("aux") => None,
            tag if tag.starts_with("VB") && node.relation != "amod" => maker.about_verb(tree, at),
            "JJ" if !tree.children(at, &["cop"]).is_empty() => maker.about_degree(&node.word),
            _ if maker.random.below(6) == 0 => maker.about_noun(&phrase(tree, at)?),
            _ => None,
        }?;
        question[0].0.get_mut(..1)?.make_ascii_uppercase();
        question.extend(word("?", "."));
        Some(question)
    };
    positions().filter_map(question).collect()
}

/// Names get their capitals and other words lose theirs, as in a question written with care.
fn with_standard_capitals(tree: &Tree) -> Tree {
    let mut tree = tree.clone();
    for node in &mut tree.0 {
        if node.tag.starts_with("NNP") || node.lemma.starts_with(char::is_uppercase) {
            if let Some(first) = node.word.get_mut(..1) {
                first.make_ascii_uppercase();
            }
        } else {
            node.word.make_ascii_lowercase();
        }
    }
    tree
}

/// Returns the third person singular, such as `borders` for `border`.
fn third_person(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if verb == "have" => "has".to_owned(),
        _ if verb.ends_with(['h', 'o', 's', 'x', 'z']) => format!("{verb}es"),
        _ => format!("{verb}s"),
    }
}

fn phrase(tree: &Tree, head: usize) -> Option<Phrase> {
    let node = &tree.0[head];
    let is_argument = matches!(
        &*node.relation,
        "nsubj" | "nsubj:pass" | "obj" | "obl" | "nmod"
    );
    if !node.tag.starts_with("NN") || !is_argument {
        return None;
    }
    let mut span = tree.span(head);
    let prepositions = tree.children(head, &["case"]);
    if let Some(preposition) = prepositions.into_iter().rfind(|&at| at < head) {
        span.start = preposition + 1;
    }
    let modifiers = tree.children(head, &["amod", "compound"]);
    let core_start = modifiers
        .first()
        .map_or(head, |&first| tree.span(first).start.min(head));
    (span.len() <= LONGEST_PHRASE).then(|| Phrase {
        whole: tree.slice(span.clone()),
        core: tree.slice(core_start..span.end),
        tag: node.tag,
    })
}

fn word(word: &str, tag: &'static str) -> Tagged {
    vec![(word.to_owned(), tag)]
}

struct Maker<'a> {
    phrases: &'a [Phrase],
    random: Random,
}

impl<'a> Maker<'a> {
    fn about_verb(&mut self, tree: &Tree, verb: usize) -> Option<Tagged> {
        let node = &tree.0[verb];
        let mut complements = tree.children(verb, COMPLEMENTS);
        complements.retain(|&at| at > verb && tree.span(at).len() <= LONGEST_PHRASE);
        complements.truncate(2);
        let spell = |complements: &[usize]| -> Tagged {
            complements
                .iter()
                .flat_map(|&at| tree.slice(tree.span(at)))
                .collect()
        };
        let as_written = word(&node.word, node.tag);
        let is_passive = node.tag == "VBN" && tree.children(verb, &["aux"]).is_empty();

        if matches!(node.tag, "VBD" | "VBP" | "VBZ") && self.random.below(3) > 0 {
            let subject = match node.tag {
                "VBP" => self.which(&["NNS"])?,
                _ if self.random.below(4) == 0 => word("who", "WP"),
                _ => self.which(&["NN"])?,
            };
            return Some([subject, as_written, spell(&complements)].concat());
        }
        if node.tag == "VB" && !complements.is_empty() && self.random.below(3) == 0 {
            let verb = word(&third_person(&node.lemma), "VBZ");
            return Some([self.which(&["NN"])?, verb, spell(&complements)].concat());
        }
        if is_passive && self.random.below(3) == 0 {
            let subject = self.which(&["NN"])?;
            return Some([subject, self.be("NN"), as_written, spell(&complements)].concat());
        }

        let own_subject = tree
            .children(verb, SUBJECTS)
            .first()
            .and_then(|&at| phrase(tree, at));
        let subject = own_subject.as_ref().or(self.random.pick(self.phrases))?;
        let (auxiliary, verb) = if is_passive {
            (self.be(subject.tag), as_written)
        } else {
            let auxiliary = match self.random.below(8) {
                0 => word(self.random.pick(&["can", "will", "would", "should"])?, "MD"),
                1..4 => word("did", "VBD"),
                _ if subject.tag.ends_with('S') => word("do", "VBP"),
                _ => word("does", "VBZ"),
            };
            (auxiliary, word(&node.lemma.to_lowercase(), "VB"))
        };
        // The last complement is what is asked for, where it is a noun's or a pronoun's.
        let asked = complements.pop_if(|&mut at| tree.0[at].relation.starts_with("ob"));
        let preposition = asked.map_or(Vec::new(), |at| spell(&tree.children(at, &["case"])));
        let (opening, stranded) = match self.random.below(4) {
            0 | 1 if asked.is_some() && preposition.len() < 2 => (self.what()?, preposition),
            2 => (
                [word("in", "IN"), self.which(&["NN"])?].concat(),
                Vec::new(),
            ),
            _ => (
                word(self.random.pick(&["when", "where", "why", "how"])?, "WRB"),
                Vec::new(),
            ),
        };
        let subject = subject.whole.clone();
        Some(
            [
                opening,
                auxiliary,
                subject,
                verb,
                spell(&complements),
                stranded,
            ]
            .concat(),
        )
    }

    fn about_degree(&mut self, adjective: &str) -> Option<Tagged> {
        let subject = self.random.pick(self.phrases)?;
        let opening = [word("how", "WRB"), word(adjective, "JJ")].concat();
        Some([opening, self.be(subject.tag), subject.whole.clone()].concat())
    }

    fn about_noun(&mut self, subject: &Phrase) -> Option<Tagged> {
        Some([self.what()?, self.be(subject.tag), subject.whole.clone()].concat())
    }

    fn what(&mut self) -> Option<Tagged> {
        match self.random.below(6) {
            0 => Some(word("who", "WP")),
            1..4 => Some(word("what", "WP")),
            _ => self.which(&["NN", "NNS"]),
        }
    }

    /// Makes a phrase such as `which old town` or `how many towns`.
    fn which(&mut self, tags: &[&str]) -> Option<Tagged> {
        let mut draws = (0..100).filter_map(|_| self.random.pick(self.phrases));
        let noun: &'a Phrase = draws.find(|phrase| tags.contains(&phrase.tag))?;
        let opening = match self.random.below(3) {
            0 if noun.tag == "NNS" => [word("how", "WRB"), word("many", "JJ")].concat(),
            1 => word("which", "WDT"),
            _ => word("what", "WDT"),
        };
        Some([opening, noun.core.clone()].concat())
    }

    fn be(&mut self, subject_tag: &str) -> Tagged {
        match (subject_tag.ends_with('S'), self.random.below(2) == 0) {
            (false, false) => word("is", "VBZ"),
            (false, true) => word("was", "VBD"),
            (true, false) => word("are", "VBP"),
            (true, true) => word("were", "VBD"),
        }
    }
}
