//! The URLs, sizes and checksums of the published files.

/// The files that one publisher offers.
#[derive(Debug)]
pub(crate) struct Release {
    /// The name of its folder in the data folder, in the cache and on a mirror.
    pub(crate) folder: &'static str,
    pub(crate) packaging: Packaging,
}

#[derive(Debug)]
pub(crate) enum Packaging {
    Files(&'static [RemoteFile]),
    /// A `.tar.gz` file whose folder `root` becomes the release's folder.
    Archive {
        file: RemoteFile,
        root: &'static str,
    },
}

#[derive(Debug)]
pub(crate) struct RemoteFile {
    /// The file's URL is this, a slash and its name.
    pub(crate) base_url: &'static str,
    pub(crate) name: &'static str,
    pub(crate) bytes: u64,
    pub(crate) sha256: &'static str,
}

const MCTEST_URL: &str = "https://raw.githubusercontent.com/mcobzarenco/mctest/3e6896c23d1e4dcac8cfa6d9f5c993fb05be3d1b/data/MCTest";
const MCTEST_ANSWERS_URL: &str = "https://raw.githubusercontent.com/mcobzarenco/mctest/3e6896c23d1e4dcac8cfa6d9f5c993fb05be3d1b/data/MCTestAnswers";

pub(super) const MCTEST: Release = Release {
    folder: "mctest",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc160.train.tsv",
            bytes: 116_815,
            sha256: "4a131bb34a3e15f6042792a6771dae860eb31e3fc8ef03244aa080a4f7c57acc",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc160.train.ans",
            bytes: 630,
            sha256: "8cda8ed11db06727b0f437b6f87205fb4d83f4c02bcdec7f3f7dd2fdfb277225",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc160.dev.tsv",
            bytes: 51_061,
            sha256: "74730a1eea007ae854170524db5002abb6677e944584666eea194afe3e410416",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc160.dev.ans",
            bytes: 270,
            sha256: "5817e74822ddf69ef0e08d667ccc6d1ab74c0f69213d722bb15b14bf7ca440ca",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc160.test.tsv",
            bytes: 97_903,
            sha256: "eae8d167c51bcb75d6c28a72194398ee27935b3a1784a094670903835e6b0b4e",
        },
        RemoteFile {
            base_url: MCTEST_ANSWERS_URL,
            name: "mc160.test.ans",
            bytes: 540,
            sha256: "2991731c0e627e85d0cab7947f8a4c81791456d4ffcb7375f3ffeeab5a6ca447",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc500.train.tsv",
            bytes: 537_529,
            sha256: "9586018203c23e854df19624784fdf6676313eb7531d5f1068723238c7970f49",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc500.train.ans",
            bytes: 2_700,
            sha256: "0abaa1cb98bcc1c12c8c65ff8d0848e8279473fe806f7b7f68cb1aa292265314",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc500.dev.tsv",
            bytes: 88_860,
            sha256: "08066a80514e0cd76bd69ed37ae4a01d36656d780c9d98e22e91d8a4fa9d01a6",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc500.dev.ans",
            bytes: 450,
            sha256: "fa39fd87bca26b938f1d08c14100ed2dca6b1dd258c16bf5cd706dbcc056c30c",
        },
        RemoteFile {
            base_url: MCTEST_URL,
            name: "mc500.test.tsv",
            bytes: 258_420,
            sha256: "8c19f41afe3214b3daf2508b400f42cf818cd6a806d064d8cd10cfc37a76863d",
        },
        RemoteFile {
            base_url: MCTEST_ANSWERS_URL,
            name: "mc500.test.ans",
            bytes: 1_350,
            sha256: "f348cd47681ec2cb03429c2de6448519d4c63f39577fe2ef5f0dfb19692c5908",
        },
    ]),
};

const DREAM_URL: &str =
    "https://raw.githubusercontent.com/nlpdata/dream/bb64644c209cb6497bb9e13244fbf220c900a740/data";

pub(super) const DREAM: Release = Release {
    folder: "dream",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: DREAM_URL,
            name: "train.json",
            bytes: 3_355_481,
            sha256: "90942ddea1b56231a0ad2097dc5f115ce1face1cfb86f029041e5bad38e68566",
        },
        RemoteFile {
            base_url: DREAM_URL,
            name: "dev.json",
            bytes: 1_097_827,
            sha256: "9d5af2e580d809c73872a7dd43fe93d0b07c6f6086b04a9a9a1917603009d961",
        },
        RemoteFile {
            base_url: DREAM_URL,
            name: "test.json",
            bytes: 1_104_882,
            sha256: "d96d7d0752f7eab1ea8f165a582430f35653c428d36633ab4d7f26fc14946c3a",
        },
    ]),
};

const RACE_URL: &str = "http://www.cs.cmu.edu/~glai1/data/race";

pub(super) const RACE: Release = Release {
    folder: "race",
    packaging: Packaging::Archive {
        // TensorFlow Datasets and Hugging Face Datasets both record this size and checksum.
        file: RemoteFile {
            base_url: RACE_URL,
            name: "RACE.tar.gz",
            bytes: 25_443_609,
            sha256: "b2769cc9fdc5c546a693300eb9a966cec6870bd349fbc44ed5225f8ad33006e5",
        },
        root: "RACE",
    },
};

const SQUAD_URL: &str = "https://rajpurkar.github.io/SQuAD-explorer/dataset";

pub(super) const SQUAD: Release = Release {
    folder: "squad",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: SQUAD_URL,
            name: "train-v1.1.json",
            bytes: 30_288_272,
            sha256: "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
        },
        RemoteFile {
            base_url: SQUAD_URL,
            name: "dev-v1.1.json",
            bytes: 4_854_279,
            sha256: "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
        },
    ]),
};

// Hugging Face Datasets records these sizes and checksums, and those of CMRC 2018.
pub(super) const SQUAD2: Release = Release {
    folder: "squad2",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: SQUAD_URL,
            name: "train-v2.0.json",
            bytes: 42_123_633,
            sha256: "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
        },
        RemoteFile {
            base_url: SQUAD_URL,
            name: "dev-v2.0.json",
            bytes: 4_370_528,
            sha256: "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
        },
    ]),
};

const SQUAD_ADVERSARIAL_URL: &str = "https://raw.githubusercontent.com/MiuLab/QAInfomax/0985bc1df68d21c93de1bd6038d69f9792a9f62a/squad_adv";

pub(super) const SQUAD_ADVERSARIAL: Release = Release {
    folder: "squad-adversarial",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: SQUAD_ADVERSARIAL_URL,
            name: "sample1k-HCVerifyAll.json",
            bytes: 4_073_864,
            sha256: "40e3602aa5195cdacd03904a9c301ceb17ccf730cc32bd3ab998b66b4401e660",
        },
        RemoteFile {
            base_url: SQUAD_ADVERSARIAL_URL,
            name: "sample1k-HCVerifySample.json",
            bytes: 1_920_649,
            sha256: "50420ac8d8b7547cd3715347c9a276802bc9466328ba0814adce4c20495e2889",
        },
    ]),
};

const SQUAD_SHIFTS_URL: &str =
    "https://raw.githubusercontent.com/modestyachts/squadshifts-website/master/datasets";

pub(super) const SQUAD_SHIFTS: Release = Release {
    folder: "squadshifts",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: SQUAD_SHIFTS_URL,
            name: "amazon_reviews_v1.0.json",
            bytes: 4_177_842,
            sha256: "9db7bdee84a91f0fb80b9e74f365042fbbb217cb8e0a7e73bb071245472589b6",
        },
        RemoteFile {
            base_url: SQUAD_SHIFTS_URL,
            name: "new_wiki_v1.0.json",
            bytes: 3_607_393,
            sha256: "1d50a0ca4cdab88d038b52ea8a2d0510af6038d7f41a0a256b9659237769d0ee",
        },
    ]),
};

const CMRC2018_URL: &str = "https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data";

pub(super) const CMRC2018: Release = Release {
    folder: "cmrc2018",
    packaging: Packaging::Files(&[
        RemoteFile {
            base_url: CMRC2018_URL,
            name: "cmrc2018_train.json",
            bytes: 7_408_757,
            sha256: "5497aa2f81908e31d6b0e27d99b1f90ab63a8f58fa92fffe5d17cf62eba0c212",
        },
        RemoteFile {
            base_url: CMRC2018_URL,
            name: "cmrc2018_dev.json",
            bytes: 3_299_139,
            sha256: "e9ff74231f05c230c6fa88b84441ee334d97234cbb610991cd94b82db00c7f1f",
        },
    ]),
};
