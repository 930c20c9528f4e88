//! Chinese words and their parts of speech, from jieba.
//!
//! jieba's tags are mapped onto Penn's. In an English question, quoted Chinese characters are in E.

use std::sync::LazyLock;

#[cfg(not(feature = "chinese"))]
use crate::stand_ins::jieba_rs;
use jieba_rs::Jieba;

use super::{Token, is_stop_word, marks, words};

/// Particles, prepositions, conjunctions, pronouns and auxiliaries: the like of NLTK's English list,
/// without negations and interrogatives.
const STOP_WORDS: &str = "的 地 得 之 了 着 过 所 等 们 个 吗 呢 吧 啊 呀 嘛 么 是 为 有 会 将 \
    在 于 从 自 向 对 对于 关于 把 被 给 让 由 以 跟 比 按 中 上 下 里 内 时 \
    和 与 及 以及 或 或者 还是 而 而且 并 并且 但 但是 因 因为 所以 如果 则 \
    也 都 就 还 又 才 很 更 最 我 你 您 他 她 它 我们 你们 他们 她们 它们 自己 \
    这 那 这个 那个 这些 那些 这种 这样 那样 这里 那里 该 此 其 其中 各 每 一个 一些 \
    著 過 們 個 嗎 麼 為 會 將 於 從 對 給 讓 裡 內 時 與 還 這 這個 該";
const INTERROGATIVES: &[&str] = &[
    "什么", "谁", "哪", "几", "多少", "多久", "多大", "多长", "多高", "多远", "啥", "何", "什麼",
    "誰", "幾",
];
const INTERROGATIVE_ADVERBS: &[&str] = &["为什么", "为何", "如何", "怎", "是否", "為什麼", "為何"];
/// Words that jieba keeps whole, which start with one of those.
const LONGER_INTERROGATIVES: &[&str] = &["哪个", "哪些", "哪里", "哪儿", "怎么", "怎样", "怎么样"];

static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);

pub(crate) fn is_chinese_character(character: char) -> bool {
    matches!(
        character,
        '\u{3400}'..='\u{4dbf}'
            | '\u{4e00}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}'
    ) && character.is_alphanumeric()
}

/// Returns whether `text` has Chinese characters, and is not English that quotes a few, as
/// `What does 大都 mean?` is.
pub(crate) fn is_chinese(text: &str) -> bool {
    let characters = text.matches(is_chinese_character).count();
    characters > 0 && {
        let mut others: Vec<&str> = words(text).into_iter().map(|at| &text[at]).collect();
        others.retain(|word| word.is_ascii());
        others.len() < characters || !others.into_iter().any(is_stop_word)
    }
}

pub(super) fn is_chinese_stop_word(word: &str) -> bool {
    !word.is_ascii() && STOP_WORDS.split(' ').any(|stop_word| stop_word == word)
}

pub(super) fn is_interrogative(word: &str) -> bool {
    INTERROGATIVES.contains(&word)
        || INTERROGATIVE_ADVERBS.contains(&word)
        || LONGER_INTERROGATIVES.contains(&word)
}

pub(super) fn cut(text: &str) -> impl Iterator<Item = &str> {
    JIEBA.cut(text, true).into_iter().map(|token| token.word)
}

pub(super) fn tag(text: &str) -> Vec<Token> {
    let tagged = JIEBA.tag(text, true).into_iter();
    let token = |tagged: jieba_rs::Tag| {
        let range = tagged.byte_start..tagged.byte_end;
        let tag = marks::tag(text, &range).unwrap_or_else(|| penn_tag(tagged.word, tagged.tag));
        Token::new(range, tag)
    };
    tagged
        .filter(|tagged| !tagged.word.trim().is_empty())
        .map(token)
        .collect()
}

fn penn_tag(word: &str, tag: &str) -> &'static str {
    // jieba calls 多少 a numeral, which would make an entity of it. Nouns such as 几何 (geometry)
    // and 哪吒 (a name) only look like interrogatives.
    let is_among = |stems: &[&str]| {
        stems.contains(&word)
            || (!tag.starts_with(['n', 'd']) && stems.iter().any(|stem| word.starts_with(stem)))
    };
    match tag {
        _ if is_among(INTERROGATIVE_ADVERBS) || word == "多" => "WRB",
        _ if is_among(INTERROGATIVES) => "WP",
        _ if word.chars().all(char::is_numeric) => "CD",
        "nr" | "nrt" | "nrfg" | "ns" | "nt" | "nz" | "j" if !is_chinese_stop_word(word) => "NNP",
        "eng" => "FW",
        // Verbs and adjectives used as nouns.
        "vn" | "an" => "NN",
        "ad" | "vd" | "zg" => "RB",
        _ => match tag.chars().next() {
            Some('m') => "CD",
            Some('v') => "VB",
            Some('a' | 'b' | 'h' | 'z') => "JJ",
            Some('d') => "RB",
            Some('p' | 'f') => "IN",
            Some('c') => "CC",
            Some('r') => "PRP",
            Some('u') => "RP",
            Some('e' | 'o' | 'y') => "UH",
            _ => "NN",
        },
    }
}
