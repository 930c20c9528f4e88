//! Answering from pages.

use std::path::Path;

use cvcqa_data::{Example, PageOptions, Pages, SelectExample, Task};
use cvcqa_engine::{AnswerRecord, Inference, Model, Observer, PredictOptions};

use crate::error::Result;
use crate::subject::adapt;

/// The default number of passages that a model reads from several pages.
const DEFAULT_PASSAGES: usize = 8;
/// The built-in HGNN reranks this many passages, and by default reads the best few.
const RERANKED_PASSAGES: usize = 48;
const DEFAULT_HGNN_PASSAGES: usize = 4;
const WARNINGS_SHOWN: usize = 10;

/// Reads and segments pages, so that they can be [asked](ask) any number of questions.
#[bon::builder(finish_fn = open)]
pub fn pages(
    /// HTML, Markdown and text files, folders of them, `-` for standard input, or `segment`'s output.
    #[builder(start_fn)]
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    /// Whether to keep only each page's main content.
    #[builder(default)]
    main_content: bool,
    /// Whether standard input and the files that are named are Markdown, whatever their names.
    #[builder(default)]
    markdown: bool,
) -> Result<Pages> {
    let mut options = PageOptions::default();
    options.main_content = main_content;
    options.markdown = markdown;
    let pages = Pages::open(paths, options)?;
    log_warnings(pages.warnings());
    Ok(pages)
}

/// Answers a question from pages, with a model that selects nodes, scores pairs of texts or extracts
/// spans. The answer's nodes have their files, places and headings.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// std::fs::write(folder.join("rice.md"), "# How long does rice boil?\n\nTwelve minutes.")?;
/// std::fs::write(folder.join("tea.html"), "<h1>Tea</h1><p>Steep it.")?;
///
/// let pages = cvcqa::pages([folder]).main_content(true).open()?;
/// let answer = cvcqa::ask(&cvcqa::open("bm25")?, &pages, "Boiling rice?").passages(1).run()?;
/// assert!(answer.text().unwrap().ends_with("Twelve minutes."));
/// assert_eq!(answer.nodes()[0].heading(), Some("How long does rice boil?"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[bon::builder(finish_fn = run)]
pub fn ask(
    #[builder(start_fn)] model: &Model,
    #[builder(start_fn)] pages: &Pages,
    #[builder(start_fn)] question: &str,
    /// The id of the answer's record.
    #[builder(default = "question")]
    id: &str,
    /// How many passages the model reads, of those that BM25 ranks best. The default is the whole of
    /// a single page, or 8 passages of several pages. The built-in HGNN reranks BM25's best 48, and reads 4.
    passages: Option<usize>,
    /// Overrides for how the model reads its input and chooses its answers.
    #[builder(default)]
    options: PredictOptions,
    /// How a CVC run answers.
    inference: Option<Inference>,
    /// An observer that receives progress events.
    observer: Option<&mut dyn Observer>,
) -> Result<AnswerRecord> {
    let model = adapt(model.clone(), Some(Task::Select), options)?;
    ensure!(
        matches!(model.task(), Task::Select | Task::Span),
        "the model's task is {}, not select or span, so it cannot answer from a page",
        model.task()
    );
    let reranks = model.inferences() == [Inference::Hgnn];
    let usual = if reranks {
        DEFAULT_HGNN_PASSAGES
    } else {
        DEFAULT_PASSAGES
    };
    let page = match passages.or((pages.page_count() > 1).then_some(usual)) {
        Some(count) if reranks => {
            let rerank = |texts: &[String]| model.rerank(question, texts);
            pages.reranked_excerpt(question, RERANKED_PASSAGES.max(count), count, rerank)?
        }
        Some(count) => pages.excerpt(question, count),
        None => pages.all().clone(),
    };
    let examples = [Example::from(SelectExample::on_page(id, page, question))];
    let inference = inference.unwrap_or(model.inferences()[0]);
    let predictions = model.predict(&examples, inference, observer.unwrap_or(&mut ()))?;
    Ok(AnswerRecord::new(
        &examples[0],
        &predictions[0],
        options.candidates,
        None,
    ))
}

/// Logs the first few warnings about pages, and counts the rest.
pub fn log_warnings(warnings: &[String]) {
    for warning in warnings.iter().take(WARNINGS_SHOWN) {
        log::warn!("{warning}");
    }
    if warnings.len() > WARNINGS_SHOWN {
        log::warn!(
            "and {} more about other pages",
            warnings.len() - WARNINGS_SHOWN
        );
    }
}
