//! What takes the place of a library whose Cargo feature is off.

/// No page has elements.
#[cfg(not(feature = "html"))]
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Paths {}

#[cfg(not(feature = "html"))]
impl Paths {
    pub(crate) fn path(&self, _element: usize) -> String {
        match *self {}
    }
}

/// Chinese is divided by Unicode's rules, which make each character a word, and all are nouns.
#[cfg(not(feature = "chinese"))]
pub(crate) mod jieba_rs {
    use unicode_segmentation::UnicodeSegmentation;

    pub(crate) struct Jieba;

    pub(crate) struct Tag<'a> {
        pub(crate) word: &'a str,
        pub(crate) tag: &'a str,
        pub(crate) byte_start: usize,
        pub(crate) byte_end: usize,
    }

    impl Jieba {
        pub(crate) fn new() -> Self {
            Self
        }

        pub(crate) fn cut<'a>(&self, text: &'a str, hmm: bool) -> Vec<Tag<'a>> {
            self.tag(text, hmm)
        }

        pub(crate) fn tag<'a>(&self, text: &'a str, _hmm: bool) -> Vec<Tag<'a>> {
            let tag = |(byte_start, word): (usize, &'a str)| Tag {
                word,
                tag: "n",
                byte_start,
                byte_end: byte_start + word.len(),
            };
            text.split_word_bound_indices().map(tag).collect()
        }
    }
}
