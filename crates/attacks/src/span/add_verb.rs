//! AddVerb: the statement's main verb is replaced by an antonym or an unrelated verb.
//!
//! WordNet's antonym is taken if it fits the frame and cannot deny the gold, as "fell by 9%" would deny
//! how much a price rose. Otherwise the verb comes from a list for the frame (object, preposition,
//! infinitive or clause). It is never a synonym, a broader, narrower or entailed verb, or one that the
//! passage or the question uses. "To be" is replaced only where the question asks who, or the answer is
//! a name.

use super::grammar::frame::{self, Frame};
use super::grammar::gap::TRANSITIVE_FRAMES;
use super::grammar::inflection::{Form, inflect};
use super::grammar::predicate::is_noun_phrase;
use super::grammar::statement::Statement;
use super::grammar::wh_phrase::AnswerType;
use super::{Context, listed, names, numbers};
use crate::SkipReason;
use crate::random::Random;

/// Verbs of opposing, approving, speaking, granting, thinking and watching. WordNet does not link
/// all in a family, yet "rejected" would answer "Who opposed it?", so none replaces one of its own.
const FAMILIES: [&str; 6] = [
    "abandon abolish accuse argue attack avoid ban blame boycott cease challenge complain condemn \
    contest criticise criticize decline defy denounce deny disagree disapprove discount discredit \
    dislike dismiss dispute disregard distrust doubt exclude fail fear fight forbid forget hate \
    hesitate ignore lack miss mock neglect object omit oppose overlook postpone prevent prohibit \
    protest quarrel question quit rebel refuse refute reject resent resist ridicule shun stop veto \
    withhold",
    "acclaim admire agree ally applaud approve celebrate commend credit endorse envy favor hail \
    honor like love praise prefer recognize recommend side support sympathize",
    "announce apologize ask assert boast claim comment declare describe discuss explain gossip \
    joke lie mention pretend question refer report say speak state suggest talk tell whisper write",
    "award compensate give grant offer owe pay promise",
    "believe conceive dream envision feel hope imagine suppose theorize think",
    "border face manage overlook oversee spy supervise watch",
];
/// Each tells of the same event as its opposite: what was sold was also bought.
const CONVERSES: &str = "borrow buy export give import lend receive sell send take";

pub(super) fn apply(
    statement: &mut Statement,
    context: &Context,
    random: &mut Random,
) -> Result<(), SkipReason> {
    // Whatever is said of a thing, it exists; and the "it" of "it costs" can do nothing else.
    let is_impersonal = statement.words[0].is("it") && listed("cost take", &statement.verb.lemma);
    if statement.verb.lemma == "exist" || is_impersonal || asks_for_action(statement) {
        return Err(SkipReason::NoOtherVerb);
    }
    let frame = if statement.verb.is_copula() {
        (equates_name(statement, context).then_some(Frame::Object)).ok_or(SkipReason::NoVerb)?
    } else {
        frame::detach(&mut statement.words, &statement.verb);
        Frame::of(&statement.words, &statement.verb).ok_or(SkipReason::NoOtherVerb)?
    };
    let verb = &statement.verb;
    let is_akin = |other: &str| {
        (FAMILIES.iter()).any(|family| listed(family, &verb.lemma) && listed(family, other))
    };
    let other = (antonyms(statement, &frame, context).into_iter())
        .chain(random.shuffled(unrelated(&frame).split_whitespace()))
        .find(|other| !is_akin(other) && is_safe(other, &verb.lemma, context))
        .ok_or(SkipReason::NoOtherVerb)?;
    let text = inflect(other, verb.form, context.wordnet);
    statement.words[verb.at].set_text(&text);
    Ok(())
}

/// Recognises questions that any verb would answer, such as "What did she do?".
fn asks_for_action(statement: &Statement) -> bool {
    let lemma = &statement.verb.lemma;
    listed("act behave do feel react respond treat", lemma)
        || (listed("happen occur", lemma) && statement.asked.answer_type == AnswerType::Thing)
}

/// "Who was the judge?" can become "Hugo Evans praised the judge", which says nothing of who that
/// was. Only a name makes sense of such a sentence.
fn equates_name(statement: &Statement, context: &Context) -> bool {
    let answer_type = statement.asked.answer_type;
    let predicate = &statement.words[statement.verb.at + 1..];
    (answer_type == AnswerType::Person
        || (answer_type == AnswerType::Thing && names::is_name(context.gold)))
        && !numbers::is_date(context.gold)
        && statement.words[0].tag == "GAP"
        && is_noun_phrase(predicate)
        && predicate[0].tagged("DT NNP PRP$")
}

fn antonyms<'a>(statement: &Statement, frame: &Frame, context: &Context<'a>) -> Vec<&'a str> {
    // "It fell by 9%" and "it fell through neglect" would deny how much or why it rose, and
    // "it closed in May" may deny that it opened in June; "it closed in Lima" says where it was.
    let leaves_gold_true = match statement.asked.answer_type {
        AnswerType::Person | AnswerType::Owner | AnswerType::Count => true,
        AnswerType::Thing => !numbers::is_numeric(context.gold) && !asks_place(statement),
        AnswerType::Time => numbers::year(context.gold).is_some(),
        _ => false,
    };
    let frames: &[u8] = match frame {
        _ if !leaves_gold_true || statement.verb.is_copula() => return Vec::new(),
        _ if statement.verb.is_passive && listed(CONVERSES, &statement.verb.lemma) => {
            return Vec::new();
        }
        Frame::Object => TRANSITIVE_FRAMES,
        Frame::Alone => &[1, 2],
        Frame::Preposition(word) if listed("in at during after before", word) => &[1, 2],
        Frame::Infinitive => &[28],
        _ => return Vec::new(),
    };
    let (verbs, lemma) = (context.wordnet.verbs(), &statement.verb.lemma);
    // The opposite of a rare sense is no opposite to a reader.
    (verbs.antonyms(lemma, 2).into_iter())
        .filter(|(other, sense)| {
            let mut common_senses = verbs.senses(other).take(3);
            !other.contains('_')
                && verbs.attested(other) > 0
                && sense.fits(other, frames)
                && common_senses.any(|common| std::ptr::eq(common, *sense))
        })
        .map(|(other, _)| other)
        .collect()
}

fn asks_place(statement: &Statement) -> bool {
    (statement.words.windows(2)).any(|pair| pair[0].is("in at on") && pair[1].tag == "GAP")
}

/// WordNet's frames name few prepositions, so these are listed. They are verbs that say little of
/// where or when a thing is: "The war collapsed in 1902" would still tell when it ended.
/// Nor do they imply commoner verbs, as "smuggle" does "bring".
fn unrelated(frame: &Frame) -> &'static str {
    const ALONE: &str = "attract_ridicule cause_alarm draw_complaints invite_gossip raise_eyebrows";
    match frame {
        Frame::Alone => ALONE,
        Frame::Preposition(word) => match word.as_str() {
            "to" => "object apologize lie whisper",
            "of" => "disapprove boast dream despair",
            "on" | "upon" => "frown trample intrude spy",
            "for" => "apologize wait compensate mourn",
            "with" => "interfere quarrel sympathize flirt",
            "from" => "hide recoil recover flinch",
            "as" => "masquerade",
            "about" => "joke boast gossip dream",
            "into" | "onto" => "peer inquire",
            "out" => "peer",
            _ => ALONE,
        },
        Frame::Infinitive => "refuse forget hesitate pretend",
        Frame::Gerund => "avoid postpone imagine resist",
        Frame::Clause => "deny doubt dream pretend",
        Frame::Object => "ignore criticize overlook ridicule resent misjudge praise envy distrust",
        Frame::ObjectAndPreposition(word) => match word.as_str() {
            "to" => "deny misrepresent",
            "from" => "hide withhold conceal shield",
            "into" | "onto" => "shame flatter",
            "as" => "rule_out disqualify",
            "about" => "tease question",
            "of" => "deprive cure rob",
            "with" => "confuse threaten tempt",
            _ => "blame test waste",
        },
        Frame::ObjectAndInfinitive => "forbid",
        Frame::TwoObjects => "deny refuse owe promise",
    }
}

/// Returns whether `other` means nothing like `lemma`, and the example uses it in no form or sense.
fn is_safe(other: &str, lemma: &str, context: &Context) -> bool {
    let is_used = |word: &str| context.passage.mentions(word) || context.question.mentions(word);
    // The meaning of "cause alarm" is in its noun.
    if let Some((verb, noun)) = other.split_once('_').filter(|(_, noun)| *noun != "out") {
        return verb != lemma && !is_used(noun);
    }
    let verbs = context.wordnet.verbs();
    let mut forms = [Form::Base, Form::Past, Form::Participle].into_iter();
    other != lemma
        && !forms.any(|form| is_used(&inflect(other, form, context.wordnet)))
        && (lemma == "be" || !verbs.are_related(other, lemma))
}
