//! The sets that are not downloaded: who offers them, and what their files are called.

use cvcqa_data::Split;

/// What a publisher offers, for the user to fetch.
#[derive(Debug)]
pub(crate) struct ByHand {
    /// Its folder in the data folder or in the cache.
    pub(crate) folder: &'static str,
    /// Completes "get them from".
    pub(crate) origin: &'static str,
    /// The names that each split's file may have, the best first.
    pub(crate) files: &'static [(Split, &'static [&'static str])],
}

pub(super) const MULTIRC: ByHand = ByHand {
    folder: "multirc",
    origin: "the original release at https://cogcomp.seas.upenn.edu/multirc",
    files: &[
        (Split::Train, &["train_456-fixedIds.json"]),
        (Split::Valid, &["dev_83-fixedIds.json"]),
    ],
};

pub(super) const WIKIQA: ByHand = ByHand {
    folder: "wikiqa",
    origin: "the Microsoft Research WikiQA Corpus at https://aka.ms/WikiQA",
    files: &[
        (Split::Train, &["WikiQA-train.tsv", "WikiQA-train.txt"]),
        (Split::Valid, &["WikiQA-dev.tsv", "WikiQA-dev.txt"]),
        (Split::Test, &["WikiQA-test.tsv", "WikiQA-test.txt"]),
    ],
};

pub(super) const EXPMRC: ByHand = ByHand {
    folder: "expmrc",
    origin: "pseudo-training-data (zipped) and data/cmrc2018 of https://github.com/ymcui/expmrc",
    files: &[
        (Split::Train, &["train-pseudo-cmrc2018.json"]),
        (Split::Valid, &["expmrc-cmrc2018-dev.json"]),
    ],
};

pub(super) const COMQA: ByHand = ByHand {
    folder: "comqa",
    origin: "comqa.tar.gz, which data/README.md of https://github.com/benywon/ComQA links to",
    files: &[
        (Split::Train, &["train.json"]),
        (Split::Valid, &["dev.json"]),
        (Split::Test, &["test.json"]),
    ],
};

pub(super) const MNLI: ByHand = ByHand {
    folder: "mnli",
    origin: "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip, or GLUE's copy",
    files: &[
        (
            Split::Train,
            &[
                "multinli_1.0_train.jsonl",
                "multinli_1.0_train.txt",
                "train.tsv",
                "train.jsonl",
            ],
        ),
        (
            Split::Valid,
            &[
                "multinli_1.0_dev_matched.jsonl",
                "multinli_1.0_dev_matched.txt",
                "dev_matched.tsv",
                "dev_matched.jsonl",
            ],
        ),
    ],
};

pub(super) const HANS: ByHand = ByHand {
    folder: "hans",
    origin: "https://github.com/tommccoy1/hans",
    files: &[(
        Split::Test,
        &["heuristics_evaluation_set.txt", "hans-1000.jsonl"],
    )],
};
