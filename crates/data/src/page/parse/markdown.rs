//! Markdown as HTML that records the source line of each piece of text.

use pulldown_cmark::{Event, Options, Parser, Tag, html};

/// Starts a marker such as `<?line 12>`. HTML parses that as a comment, but unlike `<!-- -->` it
/// cannot close a comment of the author's that is still open.
const MARKER: &str = "?line ";
/// GitHub's extensions to CommonMark.
const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_GFM);

/// Renders Markdown as HTML with line markers. Front matter gives only the page's title.
pub(in crate::page) fn to_html(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}');
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let (front_matter, body) = source.split_at(front_matter_length(&source));
    let line_ends: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let marker = |offset: usize| {
        let line = 1 + line_ends.partition_point(|&end| end < front_matter.len() + offset);
        Event::Html(format!("<{MARKER}{line}>").into())
    };

    let title = title(front_matter).into_iter().flat_map(|title| {
        [
            Event::Html("<title>".into()),
            Event::Text(title.into()),
            Event::Html("</title>".into()),
        ]
    });
    let events = Parser::new_ext(body, EXTENSIONS).into_offset_iter();
    let mut is_in_tag = false;
    let events = events.flat_map(|(event, range)| {
        let is_marked = match &event {
            // A marker in the middle of a tag that spans lines would end the tag.
            Event::Html(line) => {
                let was_in_tag = is_in_tag;
                is_in_tag = line
                    .rfind(['<', '>'])
                    .map_or(is_in_tag, |at| line[at..].starts_with('<'));
                !was_in_tag
            }
            Event::Start(tag) => matches!(tag, Tag::Image { .. } | Tag::FootnoteDefinition(_)),
            Event::End(_) | Event::SoftBreak => false,
            _ => true,
        };
        is_marked
            .then(|| marker(range.start))
            .into_iter()
            .chain([event])
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, title.chain(events));
    rendered
}

/// Returns the line number in a comment, if the comment is a marker.
pub(in crate::page) fn marked_line(comment: &str) -> Option<usize> {
    comment.strip_prefix(MARKER)?.parse().ok()
}

/// The parser would take any text between two rules for front matter, so it is asked only about
/// the start of the file.
fn front_matter_length(source: &str) -> usize {
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    match Parser::new_ext(source, options).into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}

fn title(front_matter: &str) -> Option<&str> {
    let mut fields = front_matter
        .lines()
        .filter_map(|line| line.split_once([':', '=']));
    let (_, value) = fields.find(|(key, _)| key.trim_end() == "title")?;
    let value = value.trim();
    let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    unquoted('"').or(unquoted('\'')).or(Some(value))
}
