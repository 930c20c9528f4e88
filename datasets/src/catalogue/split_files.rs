//! The data sets that have one file for each split, which users may hold under several names.

use cvcqa_data::Split;

use super::RemoteFile;

/// A data set with one file for each split.
#[derive(Debug)]
pub(crate) struct SplitFiles {
    /// The name of its folder in the data folder, in the cache and on a mirror.
    pub(crate) folder: &'static str,
    pub(crate) provider: Provider,
    /// The accepted names of each split's file, in order of preference. The publisher's is first.
    pub(crate) files: &'static [(Split, &'static [&'static str])],
}

impl SplitFiles {
    /// The publisher's name for the file of each split.
    pub(crate) fn published_names(&self) -> impl Iterator<Item = &'static str> {
        self.files.iter().map(|(_, names)| names[0])
    }
}

/// Where the files come from.
#[derive(Debug)]
pub(crate) enum Provider {
    /// The user must download them. The text completes the sentence "get the files from".
    Manual(&'static str),
    /// The data set is this one file.
    File(RemoteFile),
    /// The files are in the folder `root` of a zip archive.
    Zip {
        archive: RemoteFile,
        root: &'static str,
    },
}

pub(super) const MULTIRC: SplitFiles = SplitFiles {
    folder: "multirc",
    provider: Provider::Manual("the original release at https://cogcomp.seas.upenn.edu/multirc"),
    files: &[
        (Split::Train, &["train_456-fixedIds.json"]),
        (Split::Valid, &["dev_83-fixedIds.json"]),
    ],
};

// Hugging Face Datasets records this size and checksum, and those of HANS.
pub(super) const WIKIQA: SplitFiles = SplitFiles {
    folder: "wikiqa",
    provider: Provider::Zip {
        archive: RemoteFile {
            base_url: "https://download.microsoft.com/download/E/5/f/E5FCFCEE-7005-4814-853D-DAA7C66507E0",
            name: "WikiQACorpus.zip",
            bytes: 7_094_233,
            sha256: "467c13f9e104552c0a9c16f41836ca8d89f9c0cc4b6e4355e104d5c3109ffa45",
        },
        root: "WikiQACorpus",
    },
    files: &[
        (Split::Train, &["WikiQA-train.tsv", "WikiQA-train.txt"]),
        (Split::Valid, &["WikiQA-dev.tsv", "WikiQA-dev.txt"]),
        (Split::Test, &["WikiQA-test.tsv", "WikiQA-test.txt"]),
    ],
};

pub(super) const EXPMRC: SplitFiles = SplitFiles {
    folder: "expmrc",
    provider: Provider::Manual(
        "pseudo_training_data (zipped) and data/cmrc2018 of https://github.com/ymcui/expmrc",
    ),
    files: &[
        (Split::Train, &["train-pseudo-cmrc2018.json"]),
        (Split::Valid, &["expmrc-cmrc2018-dev.json"]),
    ],
};

pub(super) const COMQA: SplitFiles = SplitFiles {
    folder: "comqa",
    provider: Provider::Manual(
        "comqa.tar.gz, which data/README.md of https://github.com/benywon/ComQA links to",
    ),
    files: &[
        (Split::Train, &["train.json"]),
        (Split::Valid, &["dev.json"]),
        (Split::Test, &["test.json"]),
    ],
};

// TensorFlow Datasets records this size and checksum.
pub(super) const MNLI: SplitFiles = SplitFiles {
    folder: "mnli",
    provider: Provider::Zip {
        archive: RemoteFile {
            base_url: "https://cims.nyu.edu/~sbowman/multinli",
            name: "multinli_1.0.zip",
            bytes: 226_850_426,
            sha256: "049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
        },
        root: "multinli_1.0",
    },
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

pub(super) const HANS: SplitFiles = SplitFiles {
    folder: "hans",
    provider: Provider::File(RemoteFile {
        base_url: "https://raw.githubusercontent.com/tommccoy1/hans/master",
        name: "heuristics_evaluation_set.txt",
        bytes: 15_462_062,
        sha256: "c55b62feef9913070e88f38938dc2492018c945ac81f70139346472494124e79",
    }),
    files: &[(
        Split::Test,
        &["heuristics_evaluation_set.txt", "hans-1000.jsonl"],
    )],
};
