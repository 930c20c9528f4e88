//! The blocks of a page as ranges of its nodes, from which its sections and its main content follow.
//!
//! The main content is inside `main`, or inside an `article` that holds the title and most of the text.
//! Comments, reviews, related posts, advertisements and sign-up forms are known by the words of a class
//! or id. Sharing buttons, widgets, asides, footers and forms are left out unless one holds most of the
//! text. The title (the first `h1`) is always kept, and so is an element that holds it or declared
//! content.

use std::ops::Range;

use ego_tree::NodeRef;
use scraper::{Node, node::Element};

use crate::NodeKind;
use crate::page::Piece;
use crate::page::elements::{has_role, is_any};

/// These words in a class or id name something other than the content, however much text it has.
const CLUTTER_WORDS: &str = "comments commentlist disqus respond reviews related recommended \
    recommendations trending newsletter subscribe signup consent advertisement";
/// These do too, but they also occur in the names of wrappers, such as `content-sidebar-wrap`.
const SUSPECT_WORDS: &str = "comment review ad ads advert promo sponsor sponsored share sharing \
    social sidebar widget bio cookie cookies popup modal popular footer rating tags";
/// A class that starts so describes its element's topic or state, as `tag-reviews` does.
const MODIFIERS: [&str; 6] = ["tag-", "category-", "has-", "with-", "no-", "is-"];
/// A list of links has at most this many other bytes, for its heading, dates and the like.
const MAX_LINK_LIST_PROSE: usize = 200;

/// A block element, with the nodes that it holds.
pub(super) struct Region {
    pub(super) nodes: Range<usize>,
    /// The page's running totals at the start of the element and at its end.
    pub(super) text: Range<TextBytes>,
    role: Role,
    /// Whether the headings inside it apply only until its end.
    is_section: bool,
}

/// Bytes of text without white space.
#[derive(Clone, Copy, Default)]
pub(super) struct TextBytes {
    pub(super) all: usize,
    pub(super) linked: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Main,
    Article,
    /// Its schema.org markup or its class declares it to be content, such as a recipe.
    Content,
    Clutter,
    /// It is clutter unless it holds most of the text.
    Suspect,
    /// It is clutter if it is a list of links.
    Container,
    Other,
}

impl Region {
    /// Starts a region at the node with this index.
    pub(super) fn new(
        node: NodeRef<'_, Node>,
        element: &Element,
        start: usize,
        text: TextBytes,
    ) -> Self {
        Self {
            nodes: start..start,
            text: text..text,
            role: role(node, element),
            is_section: matches!(
                element.name(),
                "section" | "article" | "aside" | "blockquote" | "details" | "figure"
            ),
        }
    }

    fn is_link_list(&self) -> bool {
        let Range { start, end } = self.text;
        let linked = end.linked - start.linked;
        let prose = end.all - start.all - linked;
        self.nodes.len() >= 3 && linked > 2 * prose && prose <= MAX_LINK_LIST_PROSE
    }
}

/// Gives each node the last heading before it, passing over those of sections that have ended.
/// The regions are in the order of their start tags.
pub(super) fn assign_headings(pieces: &mut [Piece], regions: &[Region]) {
    let mut sections = regions.iter().filter(|region| region.is_section).peekable();
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    let mut heading = None;
    for (index, piece) in pieces.iter_mut().enumerate() {
        while let Some((_, outer)) = open.pop_if(|(end, _)| *end <= index) {
            heading = outer.or(heading);
        }
        while let Some(section) = sections.next_if(|section| section.nodes.start <= index) {
            if section.nodes.contains(&index) {
                open.push((section.nodes.end, heading));
            }
        }
        if piece.kind == NodeKind::Heading {
            heading = Some(index);
        }
        piece.details.heading = heading;
    }
}

/// Marks the nodes that are not main content. `titles` are the indices of the `h1` nodes.
pub(super) fn mark_clutter(pieces: &mut [Piece], regions: &[Region], titles: &[usize]) {
    let of_role = |role| {
        regions
            .iter()
            .filter(move |it| it.role == role && !it.nodes.is_empty())
    };
    let mut is_kept = vec![of_role(Role::Main).next().is_none(); pieces.len()];
    of_role(Role::Main).for_each(|main| is_kept[main.nodes.clone()].fill(true));
    let title = titles.iter().find(|&&at| is_kept.get(at) == Some(&true));
    let title = title.or(titles.first()).copied();

    // A region that holds the title or declared content is a wrapper, whatever it is called.
    let landmarks = [Role::Main, Role::Content].map(|role| Some(of_role(role).next()?.nodes.start));
    let is_wrapper = |region: &Region| {
        landmarks
            .iter()
            .chain([&title])
            .flatten()
            .any(|at| region.nodes.contains(at))
    };
    for region in regions.iter().filter(|region| !is_wrapper(region)) {
        let may_list_links = matches!(region.role, Role::Container | Role::Suspect);
        if region.role == Role::Clutter || (may_list_links && region.is_link_list()) {
            is_kept[region.nodes.clone()].fill(false);
        }
    }

    let mut kept_before = vec![0];
    for (index, piece) in pieces.iter().enumerate() {
        kept_before.push(kept_before[index] + if is_kept[index] { piece.text.len() } else { 0 });
    }
    let has_most_text = |region: &Region| {
        2 * (kept_before[region.nodes.end] - kept_before[region.nodes.start])
            > kept_before[pieces.len()]
    };
    for suspect in of_role(Role::Suspect).filter(|it| !is_wrapper(it) && !has_most_text(it)) {
        is_kept[suspect.nodes.clone()].fill(false);
    }
    // The posts of a thread are articles too, but none of them holds the title.
    let is_the_article =
        |it: &&Region| has_most_text(it) && title.is_some_and(|at| it.nodes.contains(&at));
    if let Some(article) = of_role(Role::Article).find(is_the_article) {
        let mut is_inside = vec![false; pieces.len()];
        for region in of_role(Role::Content).chain([article]) {
            is_inside[region.nodes.clone()].fill(true);
        }
        is_kept
            .iter_mut()
            .zip(is_inside)
            .for_each(|(is_kept, is_inside)| *is_kept &= is_inside);
    }

    if pieces
        .iter()
        .zip(&is_kept)
        .any(|(piece, &is_kept)| is_kept && !piece.text.is_empty())
    {
        for (index, piece) in pieces.iter_mut().enumerate() {
            piece.details.is_clutter = !is_kept[index] && Some(index) != title;
        }
    }
}

fn role(node: NodeRef<'_, Node>, element: &Element) -> Role {
    let name = element.name();
    if name == "main" || has_role(element, &["main"]) {
        return Role::Main;
    }
    let schema = element
        .attr("itemtype")
        .and_then(|url| url.rsplit('/').next());
    if is_any(schema, &["Recipe", "HowTo", "FAQPage", "QAPage"])
        || is_any(element.attr("itemprop"), &["articleBody"])
        || is_any(
            element.attr("class"),
            &["entry-content", "post-content", "recipe"],
        )
    {
        return if name == "article" {
            Role::Article
        } else {
            Role::Content
        };
    }
    let is_container = matches!(
        name,
        "div" | "section" | "article" | "aside" | "footer" | "form" | "ul" | "ol"
    );
    if !is_container {
        return Role::Other;
    }
    // In a manual, the id of a subsection is made from its heading, which may well be "Comments".
    let is_section =
        |it: &Element| it.name() == "section" || is_any(it.attr("class"), &["section"]);
    let parent = node.parent().and_then(|parent| parent.value().as_element());
    let id = element
        .id()
        .filter(|_| !(is_section(element) && parent.is_some_and(is_section)));
    let classes = element.attr("class").unwrap_or("").split_ascii_whitespace();
    let names = classes.filter(|class| !MODIFIERS.iter().any(|start| class.starts_with(start)));
    let words: Vec<String> = names.chain(id).flat_map(words_of_name).collect();
    let is_among = |list: &str| {
        words
            .iter()
            .any(|word| list.split(' ').any(|it| it == word))
    };
    match name {
        _ if is_among(CLUTTER_WORDS) || is_any(schema, &["Comment"]) => Role::Clutter,
        _ if is_among(SUSPECT_WORDS) => Role::Suspect,
        // These are the notes and footnotes of a manual.
        "aside" if parent.is_some_and(is_section) || has_role(element, &["note"]) => Role::Other,
        "aside" | "footer" | "form" => Role::Suspect,
        "article" => Role::Article,
        _ => Role::Container,
    }
}

/// Splits a name such as `related-posts` or `relatedPosts` into lower-case words.
fn words_of_name(name: &str) -> impl Iterator<Item = String> {
    let same_word = |left: &u8, right: &u8| {
        left.is_ascii_alphanumeric()
            && right.is_ascii_alphanumeric()
            && !(left.is_ascii_lowercase() && right.is_ascii_uppercase())
    };
    let words = name.as_bytes().chunk_by(same_word);
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
}
