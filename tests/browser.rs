//! The pages in headless Chromium. With `CVCQA_SCREENSHOTS` naming a folder, pictures go there.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::sandbox::{Output, Sandbox, TRAIN};

const MARKUP: &str = "<script>document.title='run'</script><img src=x></span></svg>&amp;";
const CHINESE: &str = "水开了以后加入三克盐。";
/// Shows a page as narrow as a phone, and then writes down what it sees in it.
const PROBE: &str = r#"<meta charset="utf-8"><body style="margin: 0"><iframe src="page.html" width="360" height="2600" frameborder="0" onload="
    const page = this.contentDocument;
    page.querySelectorAll('details').forEach(details => details.open = true);
    document.querySelector('output').textContent = JSON.stringify({
        text: page.body.innerText,
        foreign: page.querySelectorAll('script, img, link, [src], [href]').length,
        drawn: page.querySelectorAll('svg rect, .up').length,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        background: getComputedStyle(page.body).backgroundColor,
    });
"></iframe><output hidden></output>"#;

fn chromium(sandbox: &Sandbox, is_dark: bool, action: &str) -> String {
    let mut command = Command::new("chromium");
    command
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
        ])
        .args([
            "--allow-file-access-from-files",
            "--window-size=500,2700",
            action,
        ])
        .arg(format!(
            "--blink-settings=preferredColorScheme={}",
            u8::from(!is_dark)
        ))
        .arg(format!(
            "--user-data-dir={}",
            sandbox.path("profile").display()
        ))
        .arg(format!("file://{}", sandbox.path("probe.html").display()));
    Output::of(&mut command).succeeded().stdout
}

fn check(sandbox: &Sandbox, name: &str, command: &str, is_dark: bool) {
    sandbox.run(&format!("{command} --out page.html"));
    let dom = chromium(sandbox, is_dark, "--dump-dom");
    let seen = dom.split_once("<output hidden=\"\">").unwrap().1;
    let seen = seen
        .split_once("</output>")
        .unwrap()
        .0
        .replace("&quot;", "\"");
    let seen: serde_json::Value = serde_json::from_str(
        &seen
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&"),
    )
    .unwrap();

    let text = seen["text"].as_str().unwrap();
    assert!(
        text.contains(MARKUP) && text.contains(CHINESE),
        "{name}: {text}"
    );
    assert_eq!(
        (&seen["foreign"], &seen["overflow"]),
        (&json!(0), &json!(0)),
        "{name}"
    );
    assert!(seen["drawn"].as_u64() > Some(0), "{name}");
    assert_eq!(
        seen["background"] == "rgb(255, 255, 255)",
        !is_dark,
        "{name}"
    );
    if let Some(folder) = std::env::var_os("CVCQA_SCREENSHOTS") {
        let picture = Path::new(&folder).join(name).with_extension("png");
        chromium(
            sandbox,
            is_dark,
            &format!("--screenshot={}", picture.display()),
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn markup_and_chinese_stay_text_on_a_phone_in_light_and_dark() {
    let sandbox = Sandbox::new();
    sandbox.write("probe.html", PROBE);
    let passage = format!("{CHINESE} {MARKUP} Ivo left. {}", "long".repeat(30));
    let question = format!("Who left {MARKUP} 谁走了？");
    let line = |id: usize| {
        json!({"id": format!("{MARKUP}{id}"), "passage": format!("{passage} {}", id / 2), "question": question, "options": [MARKUP, CHINESE], "answer": id % 2}).to_string() + "\n"
    };
    sandbox.write("choice.jsonl", String::from_iter((0..24).map(line)));
    sandbox.write(
        "span.jsonl",
        json!({"passage": passage, "question": question, "answers": ["Ivo"]}).to_string(),
    );
    sandbox.run(&format!("{TRAIN} --attacks none --out choice"));
    sandbox.run(&format!("{TRAIN} --task span --attacks none --out span"));

    check(
        &sandbox,
        "audit",
        "audit --model choice --data choice.jsonl",
        false,
    );
    check(&sandbox, "audit-of-data", "audit --data choice.jsonl", true);
    check(
        &sandbox,
        "options",
        "explain --model choice --data choice.jsonl",
        true,
    );
    check(
        &sandbox,
        "span",
        "explain --model span --data span.jsonl",
        false,
    );
    check(
        &sandbox,
        "nodes",
        "explain --model bm25 --data span.jsonl",
        true,
    );
}
