//! What a page's nodes say: formulas, tables, sentences, Markdown, sections and the main content.

use std::fs;

use cvcqa_data::{Corpus, CorpusPlace, Page, Place};
use proptest::prelude::*;

fn texts(page: &Page) -> Vec<&str> {
    page.document().nodes().map(|node| node.text).collect()
}

fn html(source: &str) -> Page {
    Page::from_html(source).unwrap()
}

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    assert_eq!(texts(&html(source)), expected, "{source}");
}

#[test]
fn mathml_becomes_linear_text() {
    for (math, expected) in [
        ("<msup><mn>2</mn> <mn>8</mn></msup>", "2^8"),
        ("<mn>3</mn><mfrac><mn>1</mn><mn>4</mn></mfrac>", "3 1/4"),
        (
            "<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mrow><mn>2</mn><mi>b</mi></mrow></mfrac>",
            "(a+1)/(2b)",
        ),
        (
            "<msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><mi>y</mi>",
            "x_i^2 y",
        ),
        ("<msqrt><mi>n</mi><mo>!</mo></msqrt><mi>K</mi>", "√(n!)K"),
        (
            "<mi>sin</mi><mo>&#x2061;</mo><mroot><mi>x</mi><mn>3</mn></mroot>",
            "sin x^(1/3)",
        ),
        (
            "<semantics><mi>z</mi><annotation>\\zeta</annotation></semantics>",
            "z",
        ),
    ] {
        check(
            &format!("It is <math>{math}</math> now."),
            &[&format!("It is {expected} now.")],
        );
    }
    check(
        "Add 2<math><mfrac><mn>1</mn><mn>3</mn></mfrac></math> cups.",
        &["Add 2 1/3 cups."],
    );
}

#[test]
fn a_formula_in_an_image_or_a_script_stays_in_its_sentence() {
    for formula in [
        "<span style='display:none'><math><mi>a</mi></math></span>\
         <img class=mwe-math-fallback-image-inline aria-hidden=true alt='{\\displaystyle a^{2}}'>",
        "<img class=latex alt='a^{2}'>",
        "<script type=math/tex>a^{2}</script>",
    ] {
        check(
            &format!("<p>A square covers {formula} of it."),
            &["A square covers a^{2} of it."],
        );
    }
}

#[test]
fn scripts_do_not_join_the_number_before_them() {
    check(
        "777<sub>8</sub>, x<sub>max</sub>, H<sub>2</sub>O",
        &["777_8, x_max, H2O"],
    );
    check(
        "<b>2</b><sup><i>n</i>+1</sup>, 10<sup>−6</sup>, 2<sup>nd</sup>",
        &["2^(n+1), 10^−6, 2nd"],
    );
    check(
        "2<sup>3</sup>/<sub>4</sub> or 5<sup>1</sup>&frasl;<sub>8</sub>",
        &["2 3/4 or 5 1⁄8"],
    );
}

#[test]
fn a_cell_that_spans_rows_is_in_each_of_them() {
    check(
        "<table><thead><tr><th rowspan=9>Day<th colspan=2>Meal<th>Cook<tbody>\
         <tr><td rowspan=3>Mon<td>Soup<td rowspan=2>Hot<td rowspan=0>Una\
         <tr><td>Rice<tr><td colspan=2>Fruit<tr><td>Tue<td>Egg<td></table>",
        &[
            "Day | Meal | Cook",
            "Mon | Soup | Hot | Una",
            "Mon | Rice | Hot | Una",
            "Mon | Fruit | Una",
            "Tue | Egg | | Una",
        ],
    );
    let cell = format!("<td rowspan=0>{}", "a".repeat(400));
    let table = format!("<table><tr>{}{}", cell.repeat(100), "<tr>".repeat(1000));
    let message = Page::from_html(&table).unwrap_err().to_string();
    assert!(
        message.contains("repeat over the limit of 16 MiB"),
        "{message}"
    );
}

#[test]
fn a_page_says_when_most_of_its_text_is_hidden() {
    let article = "<h1>Oiling a hinge</h1><p>Open the door and add two drops.";
    for hiding in ["div hidden", "div style='display: none'", "s"] {
        let page = html(&format!("<p>Please wait.</p><{hiding}>{article}"));
        assert_eq!(texts(&page), ["Please wait."]);
        assert!(page.is_mostly_hidden());
    }
    for ordinary in [
        format!("<p hidden>Saved.</p>{article}"),
        format!("<p>Hi.</p><div hidden><a href=x>{article}</a><script>{article}</script></div>"),
    ] {
        assert!(!html(&ordinary).is_mostly_hidden(), "{ordinary}");
    }
}

#[test]
fn abbreviations_and_ordinals_end_no_sentence_and_other_scripts_stops_do() {
    let cases: [&[&str]; 9] = [
        &["Rey et al. [2019] and Aho et al. (2020) agree.", "So do I."],
        &[
            "Maj. Gen. Una Rey thanked Rev. Ivo Aho.",
            "He is a Rep.",
            "The end came.",
        ],
        &[
            "Sie kam am 9. November, z. B. Una.",
            "Es war der 2. Tag.",
            "Sie ist 40.",
            "Ivo nicht.",
        ],
        &["I am 40.", "Ivo is 4.", "May is 3."],
        &["Это написал А. С. Иванов.", "Он ушёл."],
        &["वह घर गया।", "बारिश हुई।"],
        &["أين البيت؟", "یہ گھر ہے۔", "هنا."],
        &["ቤት ነው።", "Նա գնաց։", "Անձրև է։"],
        &["値は３．５です．", "以上です｡", "はい"],
    ];
    for sentences in cases {
        check(&sentences.join(" "), sentences);
    }
    check("ខ្ញុំទៅ។គាត់មក។", &["ខ្ញុំទៅ។", "គាត់មក។"]);
}

#[test]
fn labels_are_not_glued_to_their_text_and_struck_text_is_left_out() {
    check(
        "<span class=n>Tip 2</span>Rest the dough.",
        &["Tip 2 Rest the dough."],
    );
    check("<b>Note:</b>Stir", &["Note: Stir"]);
    check("<span class=key>Serves</span><span>4</span>", &["Serves 4"]);
    check(
        "<b>4</b>K, Java<b>Script</b>, <code>v<b>2</b>Beta</code>",
        &["4K, JavaScript, v2Beta"],
    );
    check(
        "Pay <del>£9</del><s>£8</s><i style='text-decoration: line-through'>£7</i><ins>£6</ins>.",
        &["Pay £6."],
    );
}

const GUIDE: &str = "---
title: \"Kettles & pots\"
---
# Care

Read the [manual](https://example.org) **first**.
Then ~~scrub~~ `rinse` it.

```sh
# once
descale --all
```

| Pot | Litres |
|-----|--------|
| Red | 2      |

- Dry it.
<!-- A note

that goes on -->

---
Storage
---
![A shelf](shelf.png)
<div><!--

Unpublished.

</p>--></div>
<p
 class=end>
Keep it cool.</p>
";

#[test]
fn markdown_gives_the_nodes_of_its_html_at_its_own_lines() {
    let expected = html(
        "<h1>Care</h1><p>Read the manual first. Then rinse it.</p><pre># once\ndescale --all</pre>\
         <table><tr><th>Pot<th>Litres<tr><td>Red<td>2</table><ul><li>Dry it.</ul><hr>\
         <h2>Storage</h2><img alt='A shelf'><p>Keep it cool.",
    );
    for source in [
        GUIDE.to_owned(),
        format!("\u{feff}{}", GUIDE.replace('\n', "\r\n")),
    ] {
        let page = Page::from_markdown(&source).unwrap();
        assert_eq!(page.document(), expected.document());
        assert_eq!(page.title(), Some("Kettles & pots"));
        let places: Vec<_> = (0..).map_while(|index| page.place(index)).collect();
        assert_eq!(
            places,
            [4, 6, 7, 10, 14, 16, 18, 23, 24, 26, 34].map(Place::Line)
        );
    }
    let message = Page::from_markdown(&">".repeat(600))
        .unwrap_err()
        .to_string();
    assert!(message.contains("512 deep"), "{message}");
}

#[test]
fn markdown_is_known_by_its_extension_as_a_page_and_in_a_corpus() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.md", "b.Markdown", "README.md"] {
        let path = folder.path().join(name);
        fs::write(&path, "Boil *it*.").unwrap();
        assert_eq!(texts(&Page::open(&path).unwrap()), ["Boil it."]);
    }
    let records = Corpus::open(folder.path())
        .unwrap()
        .records(CorpusPlace::default());
    let read: Vec<_> = records
        .map(|it| it.unwrap()[0].document.text().to_owned())
        .collect();
    assert_eq!(read, ["Boil it."; 2]);
}

#[test]
fn a_node_has_the_heading_of_its_section() {
    let page = html("<p>1<h1>A</h1><p>2<section><h2>B</h2><p>3</section><p>4<h2>C</h2><p>5");
    let headings: Vec<_> = (0..9)
        .map(|index| page.heading(index).unwrap_or("-"))
        .collect();
    assert_eq!(headings.concat(), "-AABBACC-");
}

#[test]
fn the_main_content_keeps_its_places_and_headings() {
    let comments = "<li>I made this for my whole family and they loved it.".repeat(9);
    let page = html(&format!(
        "<p>Free delivery!<div class=content-sidebar-wrap><article class='post tag-reviews'>\
         <h1>Flatbread</h1><div class=shareButtons>Pin it</div><p>It needs no yeast at all.\
         <div class=ad-slot>Advertisement</div><h2>Method</h2><ol><li>Knead the dough well.</ol>\
         <div><h3>More</h3><p><a href=a>Rye bread with seeds</a><p><a href=b>Soda bread</a></div>\
         <form>Get our letters</form><ol id=comments>{comments}</ol></article><p>About us</div>"
    ));
    let main = page.clone().into_main_content();
    let expected = [
        "Flatbread",
        "It needs no yeast at all.",
        "Method",
        "Knead the dough well.",
    ];
    assert_eq!(texts(&main), expected);
    for (index, text) in expected.iter().enumerate() {
        let before = texts(&page).iter().position(|it| it == text).unwrap();
        assert_eq!(main.place(index), page.place(before));
        assert_eq!(main.heading(index), page.heading(before));
    }
}

#[test]
fn content_is_not_taken_for_clutter() {
    for source in [
        "<section><h1>Syntax</h1><section id=comments><p>They start with a hash.</section></section>",
        "<h1>Help</h1><form><div class=widget><p>All of the text is in here.</div></form>",
        "<h1>Thread</h1><article>A long first post that asks something.</article><article>Yes.</article>",
        "<ul><li><a href=a>One</a><li><a href=b>Two</a><li><a href=c>Three</a></ul>",
        "<article><h1>Soup</h1>A long story about soup.</article><div class=recipe>Boil.</div>",
    ] {
        assert_eq!(
            texts(&html(source).into_main_content()),
            texts(&html(source)),
            "{source}"
        );
    }
    assert_eq!(
        texts(&html("<h1>Soup</h1>Sale<main>Boil.</main>").into_main_content()),
        ["Soup", "Boil."]
    );
}

proptest! {
    #[test]
    fn any_mixture_of_markup_gives_nodes_with_places(parts in prop::collection::vec(
        prop::sample::select(Vec::from_iter(
            "<table>,<tr>,<td rowspan=2>,<td colspan=0>,</table>,<math>,<tr role=heading>,<mfrac>,\
             <sup>,<sub>,</sup>,<h1>,</h1>,<section>,</section>,<main>,<pre>,<img>,<s>,<!--,-->,\
             <div class=ad>,</div>,1,é,Ab,.,।,؟,(,/, ,\n,\n\n,# ,---,|,```,![,](a),> ".split(',')
        )),
        0..60,
    )) {
        let source = parts.concat();
        let markdown = Page::from_markdown(&source).unwrap();
        for index in 0..markdown.document().len() {
            let lines = 1..=source.lines().count();
            prop_assert!(matches!(markdown.place(index), Some(Place::Line(line)) if lines.contains(&line)));
        }
        let main = html(&source).into_main_content();
        prop_assert_eq!((0..).map_while(|index| main.place(index)).count(), main.document().len());
    }
}
