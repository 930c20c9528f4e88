//! What surrounds a page's content: menus, banners, sidebars, footers and permalinks.
//!
//! A tag or a name only makes an element a suspect. One that holds the content is spared, since
//! wrappers have names like `sidebar` too, and an unclosed `nav` swallows the page.
//!
//! A suspect is spared if it holds the page's `main`. Inside `main`, or on a page without it, so is one
//! that holds over half of the text outside links, unless that is only a few lines. The headers,
//! footers and asides of an article, a section or a card are kept. `aria-hidden` makes a suspect of any
//! element but an image.

use std::collections::HashSet;

use ego_tree::{NodeId, NodeRef, Tree, iter::Edge};
use scraper::{Node, node::Element};

use super::elements::{Layout, has_role, is_any, layout, text_bytes};

const ROLES: &[&str] = &[
    "navigation",
    "search",
    "banner",
    "contentinfo",
    "menu",
    "menubar",
    "toolbar",
    "doc-toc",
];
const NAVIGATION_NAMES: &[&str] = &[
    "nav",
    "navbar",
    "navigation",
    "navheader",
    "navfooter",
    "navbox",
    "topnav",
    "sidenav",
    "site-nav",
    "main-nav",
    "breadcrumb",
    "breadcrumbs",
    "toc",
    "table-of-contents",
    "pagination",
    "pager",
    "catlinks",
    "cookie-banner",
    "cookie-notice",
    "cookie-consent",
];
const MARK_NAMES: &[&str] = &[
    "headerlink",
    "header-anchor",
    "hash-link",
    "mw-editsection",
    "mw-jump-link",
    "skip-link",
    "skip-to-content",
    "breadcrumb",
    "breadcrumbs",
];
const HEADER_NAMES: &[&str] = &["header", "site-header", "masthead"];
const FOOTER_NAMES: &[&str] = &["footer", "site-footer", "page-footer"];
const SIDEBAR_NAMES: &[&str] = &["sidebar", "side-bar", "sphinxsidebar"];
/// Bytes of text outside links, from which a suspect may be content by its size alone.
const CONTENT_BYTES: usize = 400;

/// Returns the elements to leave out, with all that they hold.
pub(super) fn find(tree: &Tree<Node>) -> HashSet<NodeId> {
    let mut survey = Survey::default();
    let mut unseen = None;
    for edge in tree.root().traverse() {
        match (edge, unseen) {
            (Edge::Close(node), Some(id)) if node.id() == id => unseen = None,
            (_, Some(_)) => {}
            (Edge::Open(node), None) => match node.value() {
                Node::Element(it) if layout(it) == Layout::None => unseen = Some(node.id()),
                Node::Element(element) => survey.open(node, element),
                Node::Text(text) => survey.text(text),
                _ => {}
            },
            (Edge::Close(node), None) if node.value().is_element() => survey.close(),
            (Edge::Close(_), None) => {}
        }
    }
    let suspects = survey.suspects.iter();
    let left_out = suspects.filter(|it| survey.surrounds(it) && !survey.is_content(it));
    left_out.map(|suspect| suspect.id).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// Its tag or role says so.
    Declared,
    /// Its class or id says so.
    Named,
    /// It is called a menu, which a restaurant has too.
    Menu,
    Header,
    Footer,
    Sidebar,
}

struct Suspect {
    id: NodeId,
    evidence: Evidence,
    /// Whether the element is a direct child of `body`.
    is_in_body: bool,
    is_in_main: bool,
    before: Counts,
    after: Counts,
}

/// Running totals, from the top of the page.
#[derive(Clone, Copy, Default)]
struct Counts {
    /// Bytes of text outside links.
    prose: usize,
    /// Bytes of text that are outside both links and suspects.
    clear: usize,
    linked: usize,
    mains: usize,
    articles: usize,
    titles: usize,
}

/// What an element is, or is inside.
#[derive(Clone, Copy, Default)]
struct Within {
    link: bool,
    main: bool,
    /// A part of the page with headers, footers and asides of its own.
    section: bool,
    evidence: Option<Evidence>,
}

#[derive(Default)]
struct Survey {
    counts: Counts,
    suspects: Vec<Suspect>,
    headers: usize,
    footers: usize,
    /// The open elements, each with its index if it is a suspect.
    open: Vec<(Within, Option<usize>)>,
}

impl Survey {
    fn within(&self) -> Within {
        self.open.last().map(|it| it.0).unwrap_or_default()
    }

    fn open(&mut self, node: NodeRef<'_, Node>, element: &Element) {
        let (mut within, name) = (self.within(), element.name());
        let is_main = name == "main" || has_role(element, &["main"]);
        let evidence = evidence(node, element).filter(|evidence| match evidence {
            Evidence::Header | Evidence::Footer if within.evidence == Some(*evidence) => false,
            Evidence::Header | Evidence::Footer | Evidence::Sidebar => !within.section,
            _ => true,
        });
        let suspect = evidence.map(|evidence| {
            self.headers += usize::from(evidence == Evidence::Header);
            self.footers += usize::from(evidence == Evidence::Footer);
            self.suspects.push(Suspect {
                id: node.id(),
                evidence,
                is_in_body: self.open.len() == 2,
                is_in_main: within.main,
                before: self.counts,
                after: self.counts,
            });
            self.suspects.len() - 1
        });
        self.counts.mains += usize::from(is_main);
        self.counts.articles += usize::from(name == "article");
        self.counts.titles += usize::from(name == "h1");
        within.evidence = evidence.or(within.evidence);
        within.main |= is_main;
        within.link |= name == "a" && element.attr("href").is_some();
        within.section |= is_main
            || matches!(
                name,
                "article" | "section" | "blockquote" | "figure" | "details" | "li"
            );
        self.open.push((within, suspect));
    }

    fn text(&mut self, text: &str) {
        let bytes = text_bytes(text);
        let within = self.within();
        if within.link {
            self.counts.linked += bytes;
        } else {
            self.counts.prose += bytes;
            self.counts.clear += if within.evidence.is_none() { bytes } else { 0 };
        }
    }

    fn close(&mut self) {
        if let Some((_, Some(index))) = self.open.pop() {
            self.suspects[index].after = self.counts;
        }
    }

    /// Returns whether a suspect surrounds the content. Cards and posts have headers and footers too,
    /// so only those at the edges of the page count.
    fn surrounds(&self, suspect: &Suspect) -> bool {
        let Suspect { before, after, .. } = suspect;
        match suspect.evidence {
            Evidence::Declared | Evidence::Named | Evidence::Sidebar => true,
            Evidence::Menu => after.linked - before.linked >= after.prose - before.prose,
            _ if self.counts.mains > 0 => true,
            Evidence::Header if suspect.is_in_body => before.clear == 0 || self.headers == 1,
            Evidence::Header => {
                self.headers == 1 && before.clear == 0 && after.titles == before.titles
            }
            Evidence::Footer if suspect.is_in_body => {
                after.clear == self.counts.clear || self.footers == 1
            }
            Evidence::Footer => self.footers == 1 && after.clear == self.counts.clear,
        }
    }

    fn is_content(&self, suspect: &Suspect) -> bool {
        let Suspect { before, after, .. } = suspect;
        if self.counts.mains > 0 && !suspect.is_in_main {
            return after.mains > before.mains;
        }
        let prose = after.prose - before.prose;
        let has_article = after.articles > before.articles;
        let has_title = after.titles > before.titles;
        let may_wrap = matches!(
            suspect.evidence,
            Evidence::Named | Evidence::Menu | Evidence::Sidebar
        );
        prose * 2 > self.counts.prose
            && (prose >= CONTENT_BYTES
                || has_article
                || may_wrap && (has_title || self.counts.clear == 0))
    }
}

fn evidence(node: NodeRef<'_, Node>, element: &Element) -> Option<Evidence> {
    let (name, class) = (element.name(), element.attr("class"));
    // A section's id is made from its heading, which may well be "Navigation".
    let is_section = name == "section" || is_any(class, &["section"]);
    let id = element.attr("id").filter(|_| !is_section);
    let is_named = |names| is_any(class, names) || is_any(id, names);
    let is_region = matches!(name, "div" | "section" | "table" | "center");
    let is_container = is_region || matches!(name, "ul" | "ol" | "dl" | "td" | "p" | "form");
    Some(match name {
        "html" | "body" | "main" | "article" => return None,
        "nav" | "search" => Evidence::Declared,
        _ if has_role(element, ROLES) => Evidence::Declared,
        // Icons and second copies of a text. An image so marked may be the only formula shown.
        _ if name != "img" && element.attr("aria-hidden") == Some("true") => Evidence::Named,
        "a" if is_permalink(node, element) => Evidence::Declared,
        "a" | "span" if is_any(class, MARK_NAMES) => Evidence::Declared,
        "header" => Evidence::Header,
        "footer" => Evidence::Footer,
        "aside" => Evidence::Sidebar,
        _ if is_container && is_named(NAVIGATION_NAMES) => Evidence::Named,
        _ if is_container && is_named(&["menu"]) => Evidence::Menu,
        _ if is_container && is_named(SIDEBAR_NAMES) => Evidence::Sidebar,
        _ if has_role(element, &["complementary"]) => Evidence::Sidebar,
        _ if is_region && is_named(HEADER_NAMES) => Evidence::Header,
        _ if is_region && is_named(FOOTER_NAMES) => Evidence::Footer,
        _ => return None,
    })
}

/// Returns whether a link points into a page and has one symbol as its text.
fn is_permalink(node: NodeRef<'_, Node>, link: &Element) -> bool {
    const MOST_NODES: usize = 6;
    let is_small = || node.descendants().nth(MOST_NODES).is_none();
    link.attr("href").is_some_and(|to| to.contains('#')) && is_small() && {
        let texts = node.descendants().filter_map(|it| it.value().as_text());
        let text: String = texts.map(|text| text.trim()).collect();
        let mark = text.trim_end_matches(['\u{fe0e}', '\u{fe0f}']);
        matches!(mark, "¶" | "§" | "#" | "🔗" | "↩")
    }
}
