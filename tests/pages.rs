//! Answers from several pages, folders, pipes and saved nodes.

use std::fs::File;

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox, TRAIN};

const TEA: &str =
    "<h1>Tea</h1><p>Warm the pot.<h2>Steeping</h2><p>Three minutes will do. Then pour.";
const RICE: &str = "# Rice\n\nRinse it twice.\n\n## Storage\n\nKeep leftovers cold.\n";

fn with_site() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("site/tea.html", TEA);
    sandbox.write("site/food/rice.md", RICE);
    sandbox.write("site/logo.png", b"\x89PNG");
    sandbox
}

fn piped(sandbox: &Sandbox, file: &str, arguments: &str) -> Output {
    let input = File::open(sandbox.path(file)).unwrap();
    Output::of(sandbox.command(arguments).stdin(input)).succeeded()
}

fn file_of(node: &Value) -> String {
    node["file"].as_str().unwrap().replace('\\', "/")
}

#[test]
fn an_answer_from_a_folder_has_its_file_its_place_and_its_heading() {
    let sandbox = with_site();
    let ask = "predict --model bm25 --html site --question leftovers? --question pour?";
    let answers = sandbox.run(ask).json_lines();
    let [rice, tea] = [0, 1].map(|index| &answers[index]["nodes"][0]);
    assert_eq!(answers[0]["answer"], "Keep leftovers cold.");
    assert_eq!(file_of(rice), "site/food/rice.md");
    assert_eq!(
        json!([rice["line"], rice["heading"]]),
        json!([7, "Storage"])
    );
    assert_eq!(file_of(tea), "site/tea.html");
    assert_eq!(tea["path"], "/html/body/p[2]");
    assert_eq!(answers[1]["id"], "question-2");
}

#[test]
fn saved_nodes_give_the_answers_of_their_pages() {
    let sandbox = with_site();
    // The page that is named a second time is read once.
    let segmented = sandbox.run("segment site site/tea.html");
    let nodes = segmented.json_lines();
    assert_eq!(nodes.len(), 9);
    sandbox.write("saved", segmented.stdout);

    let ask = |path| format!("predict --model bm25 --passages 1 --question pour? --html {path}");
    let direct = sandbox.run(&ask("site")).json();
    assert_eq!(direct["selected"], json!([8]));
    assert_eq!(direct["nodes"][0]["text"], nodes[8]["text"]);
    assert_eq!(sandbox.run(&ask("saved")).json(), direct);
    assert_eq!(piped(&sandbox, "saved", &ask("-")).json(), direct);
}

#[test]
fn the_model_reads_only_the_passages_that_match() {
    let sandbox = with_site();
    sandbox.write("site/zh.html", "<h1>米饭</h1><p>先淘米两次。");
    let ask = |question: &str| {
        let flags = "predict --model first-k --keep 1 --passages 1 --html site --question";
        sandbox.run(&format!("{flags} {question}")).json()["answer"].clone()
    };
    assert_eq!(ask("Steeped?"), "Three minutes will do.");
    assert_eq!(ask("怎么淘米？"), "先淘米两次。");
}

#[test]
fn a_heading_gives_its_place_to_the_text_under_it() {
    let sandbox = with_site();
    let ask = "predict --model bm25 --question Steeping? --keep 1 --html";
    let answer = sandbox.run(&format!("{ask} site/tea.html")).json();
    assert_eq!(answer["answer"], "Three minutes will do.");

    sandbox.write("empty.html", "<h1>Steeping</h1><h1>Rice</h1><p>Rinse it.");
    assert!(sandbox.run(&format!("{ask} empty.html")).json()["answer"].is_null());
}

#[test]
fn standard_input_is_html_unless_it_is_said_to_be_markdown() {
    let sandbox = with_site();
    let first = |file, arguments| piped(&sandbox, file, arguments).json_lines().remove(0);
    assert_eq!(first("site/tea.html", "segment -")["kind"], "heading");
    assert_eq!(
        first("site/food/rice.md", "segment - --markdown")["text"],
        "Rice"
    );
}

#[test]
fn a_streamed_record_may_hold_a_page() {
    let sandbox = Sandbox::new();
    let records = [
        json!({"question": "Steeping?", "html": TEA}),
        json!({"question": "Why?", "html": "<div>".repeat(600)}),
    ];
    sandbox.write("in.jsonl", format!("{}\n{}\n", records[0], records[1]));
    let lines = piped(
        &sandbox,
        "in.jsonl",
        "predict --model bm25 --keep 1 --data -",
    )
    .json_lines();
    let node = &lines[0]["nodes"][0];
    assert_eq!(lines[0]["answer"], "Three minutes will do.");
    assert_eq!(
        json!([node["path"], node["heading"]]),
        json!(["/html/body/p[2]", "Steeping"])
    );
    assert!(lines[1]["error"].as_str().unwrap().contains("512"));
}

#[test]
fn a_span_model_answers_from_pages_and_never_from_a_heading() {
    let sandbox = with_site();
    sandbox.run(&format!("{TRAIN} --task span --method ct --attacks none"));
    sandbox.write(
        "in.jsonl",
        json!({"question": "Who?", "html": TEA}).to_string(),
    );
    for input in ["--html site --question Who?", "--data in.jsonl"] {
        let answer = sandbox
            .run(&format!("predict --no-answer off --top-k 5 {input}"))
            .json();
        let candidates = answer["candidates"].as_array().unwrap();
        assert!((1..=5).contains(&candidates.len()));
        for span in candidates {
            let nodes = span["nodes"].as_array().unwrap();
            assert!(nodes.iter().all(|node| node["kind"] == "sentence"));
            let texts = Vec::from_iter(nodes.iter().map(|node| node["text"].as_str().unwrap()));
            let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
            assert_eq!(span["answer"], texts.join("\n")[start..end]);
        }
    }
}

#[test]
fn clutter_can_be_left_out_and_pages_that_were_not_read_are_reported() {
    let sandbox = with_site();
    sandbox.write(
        "post.html",
        "<main><h1>Tea</h1><p>Warm the pot.</main><p>Buy our mugs.",
    );
    let count = |arguments| sandbox.run(arguments).json_lines().len();
    assert_eq!(
        ["segment post.html", "segment post.html --main-content"].map(count),
        [3, 2]
    );

    sandbox.write(
        "site/app.html",
        "<p>Wait.<div hidden><p>All of the article is in here.</div>",
    );
    sandbox.write("site/scan.html", "%PDF-1.7");
    let warnings = sandbox.run("segment site").stderr;
    assert!(
        warnings.contains("app.html: most of the page's text is hidden"),
        "{warnings}"
    );
    assert!(warnings.contains("scan.html is a PDF file"), "{warnings}");

    sandbox.write("images/logo.png", b"\x89PNG");
    sandbox.write("bad.jsonl", "{\"text\":\"So.\"}\n{\"kind\":\"code\"}\n");
    for (arguments, expected) in [
        ("segment site/scan.html", "is a PDF file"),
        ("segment images", "holds no HTML, Markdown or text file"),
        ("segment bad.jsonl", "bad.jsonl, line 2"),
        (
            "explain --model bm25 --html site --question Why?",
            "one page",
        ),
        (
            "predict --model bm25 --passage So. --question A --question B",
            "give one --question",
        ),
    ] {
        sandbox.assert_refuses(arguments, expected);
    }
}
