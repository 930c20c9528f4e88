//! What ComQA removes from its pages, and which titles are questions.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::asks_in_chinese;

const LINKS: &str = r#"(?i:(?-u:\b)(?:https?://|ftp://|www\.)[[:graph:]&&[^<>"]]*[[:alnum:]/]|[[:alnum:]._%+-]+@[[:alnum:]-]+(?:\.[[:alnum:]-]+)+)"#;
/// With a country code; North American; Chinese mobile and fixed.
const PHONES: &str = r"\+[0-9]{1,3}(?:[ .-]?\(?[0-9]{2,4}\)?){3,5}|(?:\([0-9]{3}\) ?|(?-u:\b)[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4}(?-u:\b)|(?-u:\b)(?:1[3-9][0-9]{9}|0[0-9]{2,3}-[0-9]{7,8})(?-u:\b)";
/// Pictographs, arrows, the marks of anchors, and what cannot be seen.
const SYMBOLS: &str = r"[\p{So}\p{Co}\p{Cc}\u{200b}\u{feff}←-⇿¶§•\u{fe0f}--[°℃℉]]";
const OPENINGS: [&str; 8] = [
    "how do ",
    "how to ",
    "how can ",
    "what is ",
    "what are ",
    "why is ",
    "why do",
    "where is ",
];

/// Without links, addresses, phone numbers and special symbols, and with single spaces.
pub(super) fn clean(text: &str) -> String {
    static UNWANTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&[LINKS, PHONES, SYMBOLS].join("|")).expect("the patterns are fixed")
    });
    Vec::from_iter(UNWANTED.replace_all(text, " ").split_whitespace()).join(" ")
}

pub(super) fn is_question(title: &str) -> bool {
    let start = unnumbered(title).to_lowercase();
    title.contains(['?', '？'])
        || OPENINGS.iter().any(|opening| start.starts_with(opening))
        || asks_in_chinese(title)
}

/// `9.1. Why?` as `Why?`.
pub(super) fn unnumbered(heading: &str) -> &str {
    let is_number = |word: &str| {
        word.contains('.')
            && word
                .chars()
                .all(|each| each.is_ascii_digit() || each == '.')
    };
    heading
        .split_once(' ')
        .filter(|(first, _)| is_number(first))
        .map_or(heading, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_phone_numbers_and_symbols_go_and_other_numbers_stay() {
        let dirty = "See https://a.example/x?y=1, or ivo@mail.example ★ on +44 20 7946 0958 or (555) 010-9999.¶";
        assert_eq!(clean(dirty), "See , or on or .");
        assert_eq!(clean("电话13800000000或010-12345678。"), "电话 或 。");
        assert_eq!(clean("请访问https://a.example/x。"), "请访问 。");
        let plain = "From 1990-2004, 3.11.2 cost $1,200,000 (+5%) at 20°C on 2024-01-31.";
        assert_eq!(clean(plain), plain);
    }

    #[test]
    fn a_question_is_known_by_its_mark_or_its_words() {
        let asked = [
            "Is it safe? - Rice",
            "2.1. How do I boil rice",
            "怎么煮米饭",
        ];
        assert!(asked.into_iter().all(is_question));
        assert!(
            !["What we did", "Rice", "煮米饭", "任何人", ""]
                .into_iter()
                .any(is_question)
        );
    }
}
