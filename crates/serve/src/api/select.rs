//! Pages: `POST /select` returns the nodes that answer a question, and `POST /segment` all of them.

use std::num::NonZeroUsize;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cvcqa_data::{Page, SelectExample, Task};
use cvcqa_engine::{AnswerRecord, NodeRecord};
use serde::Deserialize;

use super::{Api, Work, check_batch, check_lengths, only, parse};
use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

/// `/segment` takes the same request, so that its indices are those of `/select`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Request {
    question: Option<String>,
    text: Option<String>,
    markdown: Option<String>,
    html: Option<String>,
    main_content: Option<bool>,
    top_k: Option<NonZeroUsize>,
    keep: Option<NonZeroUsize>,
    threshold: Option<f32>,
}

impl Request {
    fn page(&self) -> Result<Page, Failure> {
        let page = match (&self.text, &self.markdown, &self.html) {
            (Some(text), None, None) => Ok(Page::from_text(text)),
            (None, Some(markdown), None) => Page::from_markdown(markdown),
            (None, None, Some(html)) => Page::from_html(html),
            _ => {
                let cause = "the request must have exactly one of `text`, `markdown` and `html`";
                return Err(Failure::invalid(cause));
            }
        };
        // Reading a page fails only past a limit.
        let page = page.map_err(Failure::too_large)?;
        Ok(if self.main_content == Some(true) {
            page.into_main_content()
        } else {
            page
        })
    }
}

pub(crate) struct Select {
    page: Page,
    top_k: Option<usize>,
}

impl Api for Select {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        service.models.for_task(Task::Select)?;
        let request: Request = parse(body)?;
        let Some(question) = &request.question else {
            return Err(Failure::invalid("the request has no `question`"));
        };
        let top_k = request.top_k.map(usize::from);
        check_batch(top_k.unwrap_or(0), "candidates", service)?;
        let page = request.page()?;
        let example = SelectExample::new("question", page.document().clone(), question, None);
        Ok(Work {
            api: Self { page, top_k },
            examples: vec![check_lengths(example)?],
            parameters: Parameters {
                keep: request.keep.map(usize::from),
                threshold: request.threshold,
                ..Parameters::default()
            },
        })
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let (example, prediction) = only(answers)?;
        let record = AnswerRecord::new(&example, &prediction, self.top_k, Some(&self.page));
        Ok(Json(record).into_response())
    }
}

pub(crate) struct Segment(Page);

impl Api for Segment {
    fn read(body: &[u8], _: &Service) -> Result<Work<Self>, Failure> {
        let page = parse::<Request>(body)?.page()?;
        check_lengths(SelectExample::new("", page.document().clone(), "", None))?;
        Ok(Work {
            api: Self(page),
            examples: Vec::new(),
            parameters: Parameters::default(),
        })
    }

    fn reply(self, _: Vec<Answered>) -> Result<Response, Failure> {
        let document = self.0.document();
        let node = |index| NodeRecord::new(document, index, Some(&self.0));
        Ok(Json(Vec::from_iter((0..document.len()).flat_map(node))).into_response())
    }
}
