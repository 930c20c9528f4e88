//! The released interface of `cvcqa-data`. It is frozen: see the parent module.

use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use cvcqa_data::text::{
    BuiltInTagger, Entity, EntityFinder, EntityKind, NlpruleTagger, Part, Partition, Tagger, TfIdf,
    Token,
};
use cvcqa_data::{
    Answer, AnswerForm, Article, ChoiceExample, Contents, Corpus, CorpusPlace, Document, Error,
    Example, Format, GoldSpan, Label, Node, NodeKind, Page, PairExample, Place, Problem,
    ReadOptions, Records, SelectExample, Severity, SpanExample, Split, Streamed, Task, data_files,
    hold_out, join_question_and_option, read, read_answers, sample, text,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AutoTraits, any};

structs! {
    Article { title: String, is_question: bool, document: Document, .. }
    ChoiceExample {
        id: String, passage: String, question: String, options: Vec<String>, answer: Option<usize>,
        kept_tail: usize, ..
    }
    Contents { task: Task, examples: Vec<Example>, problems: Vec<Problem>, files: Vec<PathBuf>, .. }
    Entity { kind: EntityKind, range: Range<usize>, .. }
    GoldSpan { text: String, start: Option<usize>, .. }
    Node<'a> { text: &'a str, kind: NodeKind, .. }
    PairExample {
        id: String, premise: String, hypothesis: String, label: Option<Label>,
        heuristic: Option<String>, ..
    }
    Problem { file: PathBuf, record: String, cause: String, severity: Severity, .. }
    ReadOptions { format: Option<Format>, answers: Option<AnswerForm>, labels: Vec<Label>, .. }
    SelectExample {
        id: String, document: Document, question: String, selected: Option<Vec<usize>>, ..
    }
    SpanExample {
        id: String, passage: String, question: String, answers: Option<Vec<GoldSpan>>,
        evidence: Vec<String>, variant_of: Option<String>, ..
    }
    Token { range: Range<usize>, tag: &'static str, .. }
}

exhaustive_enums! {
    Part { Entity = 0, Verb = 1, Stop = 2 }
    Severity { Error = 0, Warning = 1 }
    Split { Train = 0, Valid = 1, Test = 2 }
}

non_exhaustive_enums! {
    Answer { Index(usize), Number(usize), Text(String), Nodes(Vec<usize>), None }
    AnswerForm { From0 = 0, From1 = 1, Letter = 2, Text = 3 }
    EntityKind {
        Person = 0, Surname = 1, Place = 2, Country = 3, Nationality = 4, Weekday = 5, Month = 6,
        DayOfMonth = 7, Year = 8, Time = 9, Money = 10, Percentage = 11, Ordinal = 12, Number = 13
    }
    Error {
        Io { path: PathBuf, source: io::Error }, Workbook { path: PathBuf },
        UnknownColumns { path: PathBuf, columns: String }, UnknownFormat { path: PathBuf },
        NoExamples { path: PathBuf }, NoPages { path: PathBuf },
        FaultyRecord { first: Problem, others: usize }, WrongTask { found: Task, wanted: Task },
        NotAPage { path: PathBuf, found: &'static str },
        PageOverLimit { path: Option<PathBuf>, limit: &'static str },
        UnknownName { kind: &'static str, name: String, known: &'static str },
        NotNlpruleData { path: PathBuf }
    }
    Example { Choice(ChoiceExample), Span(SpanExample), Select(SelectExample), Pair(PairExample) }
    Format {
        JsonLines = 0, Json = 1, Csv = 2, Parquet = 3, Mctest = 4, Dream = 5, Race = 6, Squad = 7,
        Multirc = 8, Wikiqa = 9, Nli = 10
    }
    Label { Entailment = 0, Neutral = 1, Contradiction = 2, NonEntailment = 3 }
    NodeKind {
        Sentence = 0, Heading = 1, ListItem = 2, TableRow = 3, Code = 4, Image = 5, Break = 6
    }
    Place { Path(String), Line(usize) }
    Streamed {
        Example(Example), Fault { id: Option<String>, problem: Problem, .. }, Warning(Problem)
    }
    Task { Choice = 0, Span = 1, Select = 2, Pair = 3 }
}

implements! {
    Answer: AutoTraits, Clone, Debug, Eq, PartialEq;
    AnswerForm: AutoTraits, Clone, Copy, Debug, Eq, FromStr<Err = Error>, PartialEq;
    Article: AutoTraits, Clone, Debug, Eq, PartialEq;
    BuiltInTagger: AutoTraits, Clone, Copy, Debug, Default, Tagger;
    ChoiceExample: AutoTraits, Clone, Debug, Eq, PartialEq;
    Contents: AutoTraits, Clone, Debug, Eq, PartialEq;
    Corpus: AutoTraits, Clone, Debug;
    CorpusPlace:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, Ord, PartialEq, PartialOrd,
        Serialize;
    Document: AutoTraits, Clone, Debug, Default, Eq, PartialEq;
    Entity: AutoTraits, Clone, Debug, Eq, PartialEq;
    EntityFinder: AutoTraits, Clone, Debug, Default;
    EntityKind: AutoTraits, Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd;
    Error: Send, Sync, Unpin, Debug, Display, std::error::Error;
    Example:
        AutoTraits, Clone, Debug, Eq, From<ChoiceExample>, From<PairExample>, From<SelectExample>,
        From<SpanExample>, PartialEq;
    Format:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, Hash,
        PartialEq, Serialize;
    GoldSpan: AutoTraits, Clone, Debug, Eq, PartialEq;
    Label:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, Hash,
        Ord, PartialEq, PartialOrd, Serialize;
    NlpruleTagger: AutoTraits, Debug, Tagger;
    Node<'a>: AutoTraits, Clone, Copy, Debug, Eq, From<&'a str>, PartialEq;
    NodeKind:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, Hash, PartialEq,
        Serialize;
    Page: AutoTraits, Clone, Debug;
    PairExample: AutoTraits, Clone, Debug, Eq, PartialEq;
    Part: AutoTraits, Clone, Copy, Debug, Display, Eq, Hash, PartialEq, Serialize;
    Partition: AutoTraits, Clone, Debug, Eq, PartialEq;
    Place: AutoTraits, Clone, Debug, Eq, PartialEq;
    Problem: AutoTraits, Clone, Debug, Display, Eq, PartialEq, Serialize;
    ReadOptions: AutoTraits, Clone, Debug, Default;
    Records: Send, Unpin, Iterator<Item = Result<Vec<Article>, Problem>>;
    SelectExample: AutoTraits, Clone, Debug, Eq, PartialEq;
    Severity: AutoTraits, Clone, Copy, Debug, Display, Eq, PartialEq, Serialize;
    SpanExample: AutoTraits, Clone, Debug, Eq, PartialEq;
    Split:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, Hash,
        Ord, PartialEq, PartialOrd, Serialize;
    Streamed: AutoTraits, Clone, Debug, Eq, PartialEq;
    Task:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, Hash,
        PartialEq, Serialize;
    TfIdf: AutoTraits, Clone, Debug;
    Token: AutoTraits, Clone, Debug, Eq, PartialEq;
    Box<dyn Tagger>: Debug, Send, Sync;
}

constants! {
    Label::THREE: [Label; 3];
    Split::ALL: [Split; 3];
}

functions! {
    Answer::option_in: fn(&Answer, &ChoiceExample) -> Option<usize>;
    Answer::is_ambiguous_in: fn(&Answer, &ChoiceExample) -> bool;
    BuiltInTagger::new: fn() -> BuiltInTagger;
    Contents::new: fn(Task, Vec<Example>) -> Contents;
    Contents::into_task: fn(Contents, Task) -> Result<Contents, Error>;
    Contents::into_valid: fn(Contents) -> Result<Contents, Error>;
    Corpus::open: fn(&Path) -> Result<Corpus, Error>;
    Corpus::records: fn(&Corpus, CorpusPlace) -> Records;
    Document::from_text: fn(&str) -> Document;
    Document::len: fn(&Document) -> usize;
    Document::is_empty: fn(&Document) -> bool;
    Document::get: fn(&Document, usize) -> Option<Node<'_>>;
    Document::text: fn(&Document) -> &str;
    Document::text_of: fn(&Document, &[usize]) -> String;
    EntityFinder::find: fn(&EntityFinder, &str) -> Vec<Entity>;
    Example::group: fn(&Example) -> &str;
    Example::id: fn(&Example) -> &str;
    Example::task: fn(&Example) -> Task;
    Example::passage: fn(&Example) -> &str;
    Example::question: fn(&Example) -> &str;
    Example::is_labelled: fn(&Example) -> bool;
    Example::as_choice: fn(&Example) -> Option<&ChoiceExample>;
    Example::as_span: fn(&Example) -> Option<&SpanExample>;
    Example::as_select: fn(&Example) -> Option<&SelectExample>;
    Example::as_pair: fn(&Example) -> Option<&PairExample>;
    Example::variant_of: fn(&Example) -> Option<&str>;
    Example::to_json_line: fn(&Example) -> String;
    GoldSpan::range_in: fn(&GoldSpan, &str) -> Option<Range<usize>>;
    Label::merged: fn(Label) -> Label;
    NlpruleTagger::open: fn(&Path) -> Result<NlpruleTagger, Error>;
    Node::new: fn(&'a str, NodeKind) -> Node<'a>;
    Page::open: fn(&Path) -> Result<Page, Error>;
    Page::from_html: fn(&str) -> Result<Page, Error>;
    Page::from_text: fn(&str) -> Page;
    Page::document: fn(&Page) -> &Document;
    Page::into_document: fn(Page) -> Document;
    Page::title: fn(&Page) -> Option<&str>;
    Page::place: fn(&Page, usize) -> Option<Place>;
    Partition::new: fn(&str, &dyn Tagger) -> Partition;
    Partition::without: fn(&Partition, &[Part]) -> String;
    ReadOptions::map: fn(ReadOptions, &str) -> Result<ReadOptions, Error>;
    ReadOptions::encoding: fn(ReadOptions, &str) -> Result<ReadOptions, Error>;
    ReadOptions::read: fn(&ReadOptions, &[PathBuf]) -> Result<Contents, Error>;
    Records::place: fn(&Records) -> CorpusPlace;
    SpanExample::is_unanswerable: fn(&SpanExample) -> bool;
    TfIdf::cosine: fn(&TfIdf, &str, &str) -> f64;
    Token::new: fn(Range<usize>, &'static str) -> Token;
    text::bm25: fn(&str, &Document) -> Vec<f32>;
    data_files: fn(&Path) -> Result<Vec<PathBuf>, Error>;
    hold_out: fn(Vec<Example>, f64, u64) -> (Vec<Example>, Vec<Example>);
    text::is_stop_word: fn(&str) -> bool;
    join_question_and_option: fn(&str, &str) -> String;
    text::keywords: fn(&str) -> Vec<String>;
    read: fn(&Path, Option<Format>) -> Result<Contents, Error>;
    read_answers: fn(&Path) -> Result<HashMap<String, Answer>, Problem>;
    sample: fn(Vec<Example>, usize, u64) -> Vec<Example>;
    text::sentences: fn(&str) -> Vec<Range<usize>>;
    text::spaced_words: fn(&str) -> Vec<String>;
    text::terms: fn(&str) -> Vec<String>;
    text::words: fn(&str) -> Vec<Range<usize>>;
}

fn choice_example_new(
    id: impl Into<String>,
    passage: impl Into<String>,
    question: impl Into<String>,
    options: impl IntoIterator<Item = impl Into<String>>,
    answer: Option<usize>,
) -> ChoiceExample {
    ChoiceExample::new(id, passage, question, options, answer)
}

fn corpus_files(this: &Corpus) -> impl ExactSizeIterator<Item = (&Path, u64)> {
    Corpus::files(this)
}

fn document_new<'a>(nodes: impl IntoIterator<Item = impl Into<Node<'a>>>) -> Document {
    Document::new(nodes)
}

fn document_nodes(this: &Document) -> impl ExactSizeIterator<Item = Node<'_>> + Clone {
    Document::nodes(this)
}

fn entity_finder_learn<'a>(texts: impl IntoIterator<Item = &'a str>) -> EntityFinder {
    EntityFinder::learn(texts)
}

fn gold_span_new(text: impl Into<String>, start: Option<usize>) -> GoldSpan {
    GoldSpan::new(text, start)
}

fn pair_example_new(
    id: impl Into<String>,
    premise: impl Into<String>,
    hypothesis: impl Into<String>,
    label: Option<Label>,
) -> PairExample {
    PairExample::new(id, premise, hypothesis, label)
}

fn partition_parts(this: &Partition) -> impl Iterator<Item = (&str, Range<usize>, Part)> {
    Partition::parts(this)
}

fn read_options_stream(
    this: &ReadOptions,
    file: &Path,
) -> Result<impl Iterator<Item = Result<Streamed, Error>> + Send + use<>, Error> {
    ReadOptions::stream(this, file)
}

fn select_example_new(
    id: impl Into<String>,
    document: Document,
    question: impl Into<String>,
    selected: Option<Vec<usize>>,
) -> SelectExample {
    SelectExample::new(id, document, question, selected)
}

fn span_example_new(
    id: impl Into<String>,
    passage: impl Into<String>,
    question: impl Into<String>,
    answers: Option<Vec<GoldSpan>>,
) -> SpanExample {
    SpanExample::new(id, passage, question, answers)
}

fn span_example_answer_ranges(this: &SpanExample) -> impl Iterator<Item = Range<usize>> {
    SpanExample::answer_ranges(this)
}

fn tf_idf_fit(sentences: &[impl AsRef<str>]) -> TfIdf {
    TfIdf::fit(sentences)
}

#[derive(Debug)]
struct OwnTagger;

impl Tagger for OwnTagger {
    fn tag(&self, _: &str) -> Vec<Token> {
        any()
    }
}
