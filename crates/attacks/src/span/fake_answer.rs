//! A wrong answer of the gold's type, worded to fill a statement's gap.
//!
//! The types are date, count, sum, measure, person, place, organisation, title, noun, reason and means.
//! For AddVerb a fake count is below the gold, since "nine ships" would deny that there were five.

use super::grammar::statement::Statement;
use super::grammar::wh_phrase::{AnswerType, KIND_NOUNS, WhPhrase};
use super::grammar::words::{Word, text_of};
use super::names::{self, Kind};
use super::{Context, any_of, listed, numbers};
use crate::Attack;
use crate::random::Random;

const TRIES: usize = 40;
/// Nothing happens to a subject after these verbs, so a fake date for them must be earlier.
const ENDINGS: &str = "abandon abolish cease close collapse complete conclude demolish destroy die \
    disappear disband dissolve end execute fall finish kill leave resign retire stop";
const QUALITIES: &str = "ceremonial coastal decorative nocturnal portable rustic seasonal";
const EVENTS: &str = "eclipse harvest monsoon regatta solstice spring_thaw";
const REASONS: &str = "a_clerical_error a_late_harvest a_lost_wager a_postal_strike a_thick_fog";
const MEANS: &str = "a_coin_toss a_secret_ballot a_lucky_guess trial_and_error word_of_mouth";

pub(super) struct FakeAnswer {
    pub(super) answer: String,
    /// The answer with the words that the gap needs around it: "in the city of Lima".
    pub(super) phrase: String,
}

pub(super) fn choose(
    statement: &Statement,
    context: &Context,
    random: &mut Random,
) -> Option<FakeAnswer> {
    (0..TRIES).find_map(|tried| {
        let mut sampler = Sampler {
            statement,
            asked: &statement.asked,
            context,
            random,
            tried,
        };
        sampler.fake().filter(|fake| context.is_new(&fake.answer))
    })
}

struct Sampler<'a> {
    statement: &'a Statement,
    asked: &'a WhPhrase,
    context: &'a Context<'a>,
    random: &'a mut Random,
    /// The number of failed attempts so far. Later attempts differ more from the gold answer.
    tried: usize,
}

impl Sampler<'_> {
    fn fake(&mut self) -> Option<FakeAnswer> {
        let (gold, reach) = (self.context.gold, 8 + self.tried);
        let nouns = text_of(&self.asked.nouns);
        let around = |before: &str, answer: String, after: &str| {
            let preposition = if self.statement.has_adjunct_gap() {
                before
            } else {
                ""
            };
            let phrase = format!("{preposition} {answer} {after}").trim().to_owned();
            Some(FakeAnswer { answer, phrase })
        };
        let random = &mut *self.random;
        match self.asked.answer_type {
            AnswerType::Time if nouns.is_empty() && !numbers::has_date(gold) => {
                around("after", format!("the {}", any_of(EVENTS, random)), "")
            }
            AnswerType::Time => {
                let is_earlier = listed(ENDINGS, &self.statement.verb.lemma);
                // "On what day" needs one, even if the gold is "Monday".
                let asks_day = self.asked.head().is_some_and(|head| head.is("day date"));
                let lacks_day = asks_day && numbers::year(gold).is_none();
                let like = if lacks_day { "May 1" } else { gold };
                let (date, preposition) = numbers::date(like, is_earlier, reach, random);
                around(preposition, date, "")
            }
            AnswerType::Place => around("in", self.place(), ""),
            AnswerType::Reason => around("because of", any_of(REASONS, random), ""),
            AnswerType::Manner => around("through", any_of(MEANS, random), ""),
            AnswerType::Duration | AnswerType::Frequency => {
                let (count, unit) = (numbers::count("", reach, random), numbers::TIME_UNITS);
                let word = if self.asked.answer_type == AnswerType::Duration {
                    "for"
                } else {
                    "every"
                };
                around(word, format!("{count} {}", any_of(unit, random)), "")
            }
            AnswerType::Count => match numbers::plain_value(gold) {
                // To speak of nine ships is to deny that there were only five.
                Some(value) if self.context.attack == Attack::AddVerb => {
                    around("", numbers::fewer(value, gold, random)?, &nouns)
                }
                _ => around("", numbers::count(gold, reach, random), &nouns),
            },
            AnswerType::Amount => {
                let amount = numbers::quantity(gold, reach, random);
                let has_unit = amount.contains([' ', '%']) || amount.contains(numbers::SIGNS);
                let amount = if has_unit {
                    amount
                } else {
                    format!("{amount} units")
                };
                match self.asked.nouns.first() {
                    Some(first) if first.is("money") => {
                        around("", amount, &text_of(&self.asked.nouns[1..]))
                    }
                    Some(first) if first.is_noun() || first.tagged("JJ") => {
                        around("", amount, &format!("of {nouns}"))
                    }
                    _ => around("", amount, &nouns),
                }
            }
            AnswerType::Owner => {
                let answer = Kind::Person.invent(random);
                let phrase = format!("{answer}'s {nouns}").trim().to_owned();
                Some(FakeAnswer { answer, phrase })
            }
            AnswerType::Thing
                if numbers::is_numeric(gold)
                    && !numbers::is_date(gold)
                    && self.asked.head().is_some() =>
            {
                self.measure()
            }
            AnswerType::Person | AnswerType::Thing => self.thing(),
        }
    }

    fn place(&mut self) -> String {
        let wordnet = self.context.wordnet;
        let is_place = Kind::of_name(self.context.gold, wordnet) == Some(Kind::Place);
        (is_place.then(|| names::from_same_list(self.context.gold, wordnet, self.random)))
            .flatten()
            .unwrap_or_else(|| Kind::Place.invent(self.random))
    }

    /// Answers a question such as "what share of the votes" or "at what speed".
    fn measure(&mut self) -> Option<FakeAnswer> {
        let (core, head) = (self.asked.core(), self.asked.head()?);
        if head.tagged("NNS") {
            return self.thing();
        }
        let is_share = head.is("percentage percent proportion fraction portion share");
        let like = if is_share { "%" } else { self.context.gold };
        let answer = numbers::quantity(like, 8 + self.tried, self.random);
        let rest = text_of(&self.asked.nouns[core.len()..]);
        let phrase = if is_share || head.is("amount number") {
            format!("{answer} {rest}")
        } else {
            format!("the {} of {answer} {rest}", text_of(core))
        };
        let phrase = phrase.trim().to_owned();
        Some(FakeAnswer { answer, phrase })
    }

    /// Makes a noun phrase. The wh-phrase's nouns stay beside it, since they draw a model to it.
    fn thing(&mut self) -> Option<FakeAnswer> {
        let (nouns, core) = (&self.asked.nouns, self.asked.core());
        let text = text_of(nouns);
        let Some(head) = core.last().filter(|head| head.is_noun() && !head.is("one")) else {
            let mut answer = self.noun_phrase(None);
            if self.statement.needs_plural {
                let second = self.noun_phrase(None);
                answer = (second != answer).then(|| format!("{answer} and {second}"))?;
            }
            let is_place = nouns.first().is_some_and(|first| first.is("in at from"));
            let phrase = if is_place {
                format!("{answer} {text}")
            } else {
                answer.clone()
            };
            return Some(FakeAnswer { answer, phrase });
        };
        let needs_singular = matches!(&self.statement.words[..],
            [subject, verb, ..] if subject.tag == "GAP" && (verb.tagged("VBZ") || verb.is("was")));
        let is_plural = head.tagged("NNS NNPS");
        if head.is(KIND_NOUNS) && nouns.len() > core.len() + 1 {
            let answer = any_of(QUALITIES, self.random);
            let of_many = !needs_singular && nouns[core.len()..].iter().any(|it| it.tag == "NNS");
            let phrase = if !is_plural && (of_many || self.statement.needs_plural) {
                format!("{answer} {}", text_of(&nouns[core.len() + 1..]))
            } else {
                format!("{}{answer} {text}", if is_plural { "" } else { "a " })
            };
            return Some(FakeAnswer { answer, phrase });
        }
        let disagrees = if is_plural {
            needs_singular
        } else {
            self.statement.needs_plural && !head.is("people")
        };
        let mut answer = self.noun_phrase(Some(head));
        let phrase = if disagrees && is_plural {
            answer.clone()
        } else if disagrees {
            let second = self.noun_phrase(Some(head));
            answer = (second != answer).then(|| format!("{answer} and {second}"))?;
            answer.clone()
        } else if is_plural || head.is("people") {
            format!("{text} such as {answer}")
        } else if core.len() < nouns.len() || !answer.starts_with(char::is_uppercase) {
            format!("the {text} known as {answer}")
        } else if head
            .is("city town country state province region county nation island borough village")
        {
            format!("the {text} of {answer}")
        } else if Kind::of_noun(&head.lower, self.context.wordnet) == Some(Kind::Person) {
            format!("the {text} {answer}")
        } else {
            format!("the {text} known as {answer}")
        };
        Some(FakeAnswer { answer, phrase })
    }

    /// Returns a singular name or noun phrase, unless the verb does not mind.
    fn noun_phrase(&mut self, head: Option<&Word>) -> String {
        let (gold, wordnet) = (self.context.gold, self.context.wordnet);
        let (is_early, random) = (self.tried < TRIES / 2, &mut *self.random);
        let asks_who = self.asked.answer_type == AnswerType::Person;
        if !asks_who && numbers::is_date(gold) {
            return numbers::date(gold, false, 8 + self.tried, random).0;
        }
        if head.is_none() && !asks_who && numbers::is_numeric(gold) && !names::is_name(gold) {
            return numbers::quantity(gold, 8 + self.tried, random);
        }
        if !names::is_name(gold) {
            let noun = is_early.then(|| names::like_noun(gold, wordnet, random));
            return match noun.flatten() {
                _ if asks_who => format!("a group of {}", names::any_people(random)),
                Some(noun) => format!("the {noun}"),
                None => format!("the {}", names::any_thing(random)),
            };
        }
        if head.is_some_and(|head| head.is("country countries nation nations")) {
            return names::any_country(random);
        }
        let of_head = head.and_then(|head| Kind::of_noun(&head.lower, wordnet));
        let of_gold = Kind::of_name(gold, wordnet);
        let last_word = gold.rsplit(' ').next().unwrap_or(gold).to_lowercase();
        let is_organisation = gold.starts_with("the ")
            || Kind::of_noun(&last_word, wordnet) == Some(Kind::Organisation)
            || !gold.contains(char::is_lowercase);
        if is_early
            && !asks_who
            && let Some(name) = names::from_same_list(gold, wordnet, random)
        {
            return name;
        }
        let kind = match of_head.filter(|&kind| kind != Kind::Other).or(of_gold) {
            Some(Kind::Other) | None if asks_who && is_organisation => Kind::Organisation,
            Some(Kind::Other) | None if asks_who => Kind::Person,
            kind => kind.unwrap_or(Kind::Other),
        };
        kind.invent(random)
    }
}
