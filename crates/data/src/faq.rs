//! Node-selection examples from FAQ and how-to pages. Their labels are automatic: a heading that
//! asks something is the question, and the nodes of its section are the answer.

mod examples;
mod questions;

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::Path;

use crate::atomic::write_atomically;
use crate::page::PageReader;
use crate::subset::{fnv1a, mix};
use crate::{Error, PageOptions, Split};
use questions::{FaqPage, Question};

/// The share of the questions that the validation split aims at, and the test split too.
const HELD_OUT_SHARE: f64 = 0.15;

/// The questions of some collections of pages, each of which is wholly in one split.
#[derive(Debug, Clone)]
pub struct FaqSet {
    sources: Vec<FaqSource>,
    warnings: Vec<String>,
    seed: u64,
}

/// One collection of pages in a [`FaqSet`], such as the documentation of one package.
#[derive(Debug, Clone)]
pub struct FaqSource {
    name: String,
    split: Split,
    pages: Vec<FaqPage>,
}

impl FaqSource {
    /// Returns the name of the collection's file or folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the split that the collection belongs to.
    pub fn split(&self) -> Split {
        self.split
    }

    /// Returns the number of questions in the collection. Each gives several examples.
    pub fn question_count(&self) -> usize {
        self.questions().count()
    }

    fn questions(&self) -> impl Iterator<Item = (&FaqPage, &Question)> {
        let pages = self.pages.iter();
        pages.flat_map(|page| page.questions.iter().map(move |question| (page, question)))
    }
}

impl FaqSet {
    /// Finds the questions in each file or folder of `paths`. The seed decides the splits and the
    /// sections that surround each answer. Put translations of the same pages in one folder, so
    /// that they stay in one split.
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        seed: u64,
    ) -> Result<Self, Error> {
        let mut reader = PageReader::new(PageOptions {
            main_content: true,
            ..PageOptions::default()
        });
        let mut sources = Vec::new();
        let mut seen_answers = HashSet::new();
        for path in paths {
            let path = path.as_ref();
            let name = path.file_name().unwrap_or(path.as_os_str());
            let name = name.to_string_lossy().into_owned();
            let mut pages: Vec<FaqPage> = Vec::new();
            reader.read(path, &mut |file, page| {
                let file = Path::new(file.unwrap_or_default());
                let file = file.strip_prefix(path).unwrap_or(file).to_string_lossy();
                pages.extend(FaqPage::new(&file, &page, &mut seen_answers));
            })?;
            if pages.is_empty() {
                let warning = format!("{} has no heading that asks something", path.display());
                reader.warnings.push(warning);
                continue;
            }
            // Release notes repeat a question, with slightly different answers.
            let mut asked = HashSet::new();
            for page in &mut pages {
                page.questions.retain(|it| asked.insert(it.text.clone()));
            }
            let split = Split::Train;
            sources.push(FaqSource { name, split, pages });
        }
        assign_splits(&mut sources, seed);
        Ok(Self {
            sources,
            warnings: reader.warnings,
            seed,
        })
    }

    /// Returns the collections that have questions.
    pub fn sources(&self) -> &[FaqSource] {
        &self.sources
    }

    /// Returns a message for each page or collection that was of no use.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Makes a folder with a file of JSON lines for each split and a README, and returns the number
    /// of examples. It fails if the folder exists and is not empty.
    pub fn write(&self, folder: &Path) -> io::Result<usize> {
        write_atomically(folder, |staged| {
            std::fs::create_dir(staged)?;
            std::fs::write(staged.join("README.md"), self.readme())?;
            let mut count = 0;
            for split in Split::ALL {
                let sources = Vec::from_iter(self.sources.iter().filter(|it| it.split == split));
                if sources.is_empty() {
                    continue;
                }
                let file = std::fs::File::create(staged.join(format!("{split}.jsonl")))?;
                let mut file = io::BufWriter::new(file);
                for record in examples::records(&sources, self.seed) {
                    writeln!(file, "{record}")?;
                    count += 1;
                }
                file.flush()?;
            }
            Ok(count)
        })
    }

    fn readme(&self) -> String {
        let mut text = format!(
            "# Questions from FAQ and how-to pages\n\n\
             Made by `cvcqa data from-pages` with the seed {}. The labels are automatic, and nobody has checked\n\
             them: a heading is the question, and its section is the answer. The pages' own licences apply.\n\n",
            self.seed
        );
        for source in &self.sources {
            let count = source.question_count();
            writeln!(
                text,
                "- {:?}: {count} questions, {}",
                source.name, source.split
            )
            .ok();
        }
        text
    }
}

/// Holds out whole sources, in a seeded order, and always leaves one to train on.
fn assign_splits(sources: &mut [FaqSource], seed: u64) {
    let sizes = Vec::from_iter(sources.iter().map(FaqSource::question_count));
    let wanted = HELD_OUT_SHARE * sizes.iter().sum::<usize>() as f64;
    let mut rest = Vec::from_iter(0..sources.len());
    rest.sort_by_key(|&index| mix(fnv1a(&sources[index].name) ^ mix(seed)));
    for split in [Split::Test, Split::Valid] {
        let mut taken = 0_usize;
        while rest.len() > 1 {
            let fits = |&index: &usize| (taken + sizes[index]) as f64 <= wanted;
            let smallest = (0..rest.len()).min_by_key(|&place| sizes[rest[place]]);
            let place = rest.iter().position(fits);
            let Some(place) = place.or(smallest.filter(|_| taken == 0)) else {
                break;
            };
            let index = rest.remove(place);
            sources[index].split = split;
            taken += sizes[index];
        }
    }
}
