//! The wordings that tell one kind of question from another.

use std::sync::LazyLock;

use cvcqa_data::text::Language;
use regex::{Regex, RegexSet};

use super::QuestionType;

/// Tried in order on the question's lower-case words, joined by spaces, with `_` for a blank.
#[rustfmt::skip] // One rule a line.
const PATTERNS: &[(QuestionType, &str)] = &[
    (QuestionType::Falsehood, r"\b(except|excluding|false|untrue|incorrect|incorrectly|least likely|unlikely|all (of )?the following but)\b|\bbut _$"),
    (QuestionType::Falsehood, r"\b(which|statements?|sentences?|following)\b.*\bwrong\b"),
    (QuestionType::AnyTruth, r"\b(true|ture|correct|correctly|accurate)\b"),
    (QuestionType::AnyTruth, r"\b(which|what|following|statements?)\b.*\b(is|are|s) right\b|\bright (statement|sentence|answer|one|description)"),
    (QuestionType::AnyTruth, r"\b(infer|infers|inferred|inference|conclude|concluded|concludes|conclusions?|implied|deduced?)\b"),
    (QuestionType::AnyTruth, r"\b(we|you|i|one|readers?|be) (can |could |may |might |will |also |mainly |safely |clearly )*(learn|learned|learnt|know|known)\b"),
    (QuestionType::AnyTruth, r"\b(we|you|readers?|be) (can |could |may |also |easily )*(see|seen|tell|find|found|find out|say|said|get|understand|guess|judge|believe|assumed?)( from (\w+ ){1,4})? ?(that|about|from|_$)"),
    (QuestionType::AnyTruth, r"\b(is|was|are) (learned|learnt|known|said|stated|suggested|told|indicated|shown|conveyed) (about|from|of|in the|that)\b|^(which|what|_).* (is|are|was|were) (mentioned|stated|supported)\b"),
    (QuestionType::AnyTruth, r"\b(say|says|said|tell us|tells us|tell \w+|tell the \w+|mention|imply|indicate) about\b"),
    (QuestionType::AnyTruth, r"\b(agree|agrees) (with|that|to|on|_)|\bagree$|\bstatements?\b.*\b(support|agree)|\bwhich (of the following |of these )?(statements?|facts?)\b"),
    (QuestionType::Gist, r"\b(title|headline|main(ly)?|theme|topic|subject of|gist|summary|summari[sz]es?|moral|lesson|message)\b"),
    (QuestionType::AnyTruth, r"\b(passage|text|article|story|paragraph( \d+)?|author|writer|conversation|report|study|research|survey) (also |seems to |wants to |tries to )?(tells?|shows?|suggests?|impl(y|ies)|indicates?|says?|states?|believes?|thinks?|holds?|finds?|found|proves?|mentions?)( us)?( that)?( _)?$"),
    (QuestionType::AnyTruth, r"\bit (is|s|seems|appears) (clear |obvious |likely |certain |possible )?that _$"),
    (QuestionType::Gist, r"\b(talk|talks|talking|passage|text|story|article|conversation)( is)? about( _)?$|\b(discuss|discussing|discussed)\b"),
    (QuestionType::Gist, r"\b(purpose|aim|aims|written|write|writes|wrote|writing|intended|intends?|meant)\b.*\b(passage|text|article|story)\b|\b(passage|text|article|story|author|writer)\b.*\b(purpose|aim|aims|written|intended|intends?|meant|tell us)\b"),
    (QuestionType::Reason, r"^why\b|\bbecause\b"),
    (QuestionType::Feeling, r"\b(feel|feels|felt|feelings?|attitudes?|opinion|tone|think (of|about))\b"),
    (QuestionType::Meaning, r"\b(indicate|indicates|mean|means|meant|meaning|imply|implies|suggest|suggests|suggestion|advice|advise|think|thinks|say|complain|complaining|refers?)\b"),
    (QuestionType::Reason, r"\b(why|because|reasons?|causes?|caused|purpose|in order to)\b|\bfor$"),
    (QuestionType::Amount, r"\bhow (many|much|long|old|far|often|soon)\b"),
    (QuestionType::Time, r"^when (is|are|was|were|do|does|did|will|can|should|would)\b|\b(what|which) (time|day|year|month|date)\b"),
    (QuestionType::Place, r"^where\b"),
    (QuestionType::Person, r"^(who|whom|whose)\b"),
];
/// These are tried on the question as it is written. Any negation counts, except after "why".
#[rustfmt::skip]
const CHINESE_PATTERNS: &[(QuestionType, &str)] = &[
    (QuestionType::Reason, "^(为什么|為什麼)"),
    (QuestionType::Falsehood, "[不没沒未无無非错錯]|有误|有誤|除了|例外"),
    (QuestionType::AnyTruth, "正确|正確|符合|相符|一致|[是说說][对對]|可知|知道|得知|看出|推[断斷测測知出]|[说說]法"),
    (QuestionType::Gist, "主要|主旨|[主标標][题題]|大意|中心|告[诉訴]我[们們]"),
];

/// Classifies a question by the first pattern that it matches.
pub(super) fn classify(words: &str, question: &str) -> QuestionType {
    static SETS: LazyLock<[RegexSet; 2]> = LazyLock::new(|| {
        [PATTERNS, CHINESE_PATTERNS].map(|patterns| {
            RegexSet::new(patterns.iter().map(|rule| rule.1)).expect("the patterns are valid")
        })
    });
    let (patterns, matches) = match Language::detect(question, "") {
        Language::Chinese => (CHINESE_PATTERNS, SETS[1].matches(question)),
        _ => (PATTERNS, SETS[0].matches(words)),
    };
    let first = matches.iter().next();
    first.map_or(QuestionType::Other, |first| patterns[first].0)
}

/// "What did she not buy?" is negative. "Why did she not go?" is not, and nor is a question whose
/// negation lies in a quotation or a condition.
pub(super) fn is_negative(question: &str) -> bool {
    static PARTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r#"(?i)"[^"]*"|\b(if|when|although|though) (i|you|he|she|it|we|they|the|a|your)\b[^,_]{0,80}[,?]|\bat least\b"#,
            r"(?i)\b(not|never|cannot|neither|least|hardly|seldom|(did|does|do|is|was|are|ca)nt)\b|n ?['’] ?t\b",
            r"(?i)^\W*(why|the reason (why|that))\b|\bbecause\W*_",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [aside, negation, asks_for_reason] = &*PARTS;
    let main_clause = aside.replace_all(question, " ");
    question.contains("NOT")
        || (negation.is_match(&main_clause) && !asks_for_reason.is_match(&main_clause))
}
