//! The page at `GET /` in headless Chromium, used with the mouse and the keyboard through the
//! DevTools protocol. With `CVCQA_SCREENSHOTS` naming a folder, pictures go there.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::server::{CHINESE, MARKUP, Server, predict, sandbox_with_model, wait_until};
use crate::sandbox::{Output, Sandbox};

struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    session: Option<Value>,
}

impl Browser {
    fn open(sandbox: &Sandbox) -> Self {
        // Chromium reads commands from descriptor 3, and replies on 4. It can resolve no host name.
        let script = "exec chromium --headless --no-sandbox --disable-gpu --no-proxy-server \
            --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
            --remote-debugging-pipe --user-data-dir=\"$0\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";
        let mut command = Command::new("sh");
        command.args(["-c", script]).arg(sandbox.path("profile"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut browser = Self {
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
            last_id: 0,
            session: None,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_mut().unwrap(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium is missing or has stopped");
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            if reply["id"] == self.last_id {
                assert_eq!(reply.get("error"), None, "{method}");
                return reply["result"].take();
            }
        }
    }

    fn evaluate(&mut self, script: &str) -> Value {
        let parameters = json!({"expression": script, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", parameters);
        assert_eq!(outcome.get("exceptionDetails"), None, "{script}");
        outcome["result"]["value"].take()
    }

    fn visit(&mut self, server: &Server) {
        self.call("Page.navigate", json!({"url": server.url()}));
        self.wait();
    }

    fn wait(&mut self) {
        let is_ready = "document.querySelector('main')?.ariaBusy === 'false'";
        wait_until(|| self.evaluate(is_ready) == true);
    }

    fn fill(&mut self, id: &str, text: &str) {
        self.evaluate(&format!(
            "{{ const field = document.getElementById('{id}'); field.focus(); field.select(); }}"
        ));
        self.call("Input.insertText", json!({"text": text}));
    }

    fn click(&mut self, selector: &str) {
        let point = self.evaluate(&format!(
            "{{ const element = document.querySelector('{selector}'); element.scrollIntoView();
                const box = element.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
        self.wait();
    }

    /// Returns the text of each visible element that matches.
    fn texts(&mut self, selector: &str) -> Value {
        self.evaluate(&format!(
            "[...document.querySelectorAll('{selector}')].filter(it => it.checkVisibility()).map(it => it.textContent)"
        ))
    }

    /// Checks that the user's markup has made no element, and that nothing is wider than the screen.
    fn check_layout(&mut self, name: &str) {
        let foreign = "document.querySelectorAll('body script, body img').length";
        assert_eq!(self.evaluate(foreign), 0);
        assert_eq!(self.evaluate("document.title"), "cvcqa");
        for (width, height, scheme) in [(390, 1300, "dark"), (1280, 800, "light")] {
            let screen =
                json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
            self.call("Emulation.setDeviceMetricsOverride", screen);
            let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
            self.call("Emulation.setEmulatedMedia", media);
            let overflow = "scrollTo(0, 0), document.documentElement.scrollWidth - document.documentElement.clientWidth";
            assert_eq!(self.evaluate(overflow), 0, "{name} at {width} px");
            if let Some(folder) = std::env::var_os("CVCQA_SCREENSHOTS") {
                let picture = Path::new(&folder).join(format!("serve-{name}-{width}.png"));
                let encoded = self.call("Page.captureScreenshot", json!({}));
                std::fs::write(&picture, encoded["data"].as_str().unwrap()).unwrap();
                let decode = "base64 -d <\"$0\" >\"$0.new\" && mv \"$0.new\" \"$0\"";
                Output::of(Command::new("sh").args(["-c", decode]).arg(picture)).succeeded();
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, upon which Chromium exits.
        self.child.wait().ok();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_highlights_a_span_in_text_with_markup_and_chinese() {
    let sandbox = sandbox_with_model("sample-span");
    let server = Server::start(&sandbox, "--model model --max-answer-tokens 4");
    let passage = format!(
        "{CHINESE}{MARKUP}\nIvo sold the kite. Una left. {}",
        "long".repeat(30)
    );
    let question = format!("Who left {MARKUP} 谁走了？");
    let record = json!({"passage": passage, "question": question});
    let expected = &predict(&sandbox, "--model model --max-answer-tokens 4", &[record])[0];

    let mut browser = Browser::open(&sandbox);
    browser.visit(&server);
    browser.check_layout("empty");
    browser.fill("source", &passage);
    browser.fill("question", &question);
    browser.click("#ask");
    assert_eq!(browser.texts("mark"), json!([expected["answer"]]));
    assert_eq!(browser.texts("#document"), json!([passage]));
    browser.check_layout("span");

    browser.click("[value=html]");
    browser.fill(
        "source",
        "<nav>Home</nav><h1>𠮷</h1><p>Ivo <b>sold</b> the kite. Una left.",
    );
    browser.click("#ask");
    let inputs = json!({"context": "𠮷\nIvo sold the kite.\nUna left.", "question": question});
    let answer = server.post("/", &json!({"inputs": inputs}));
    let lines = answer["answer"].as_str().unwrap().lines();
    assert_eq!(browser.texts("mark"), Value::from_iter(lines));
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_asks_for_the_key_and_highlights_the_sentences_of_a_web_page() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--model bm25 --api-key sesame");
    let escaped = MARKUP.replace('&', "&amp;").replace('<', "&lt;");
    let html = format!(
        "<nav>Home</nav><h1>Rice 米饭</h1><p>Rinse the rice twice. Boil it for ten minutes.</p>\n\
         <ul><li>{CHINESE}<li>Serve it hot.</ul>\n<pre>{escaped}</pre>{MARKUP}"
    );

    let mut browser = Browser::open(&sandbox);
    browser.visit(&server);
    browser.click("[value=html]");
    browser.fill("source", &html);
    browser.fill("question", "Boil for how many minutes? 加入多少盐？");
    browser.fill("key", "wrong");
    browser.click("#ask");
    assert_eq!(browser.texts("#error"), json!(["The API key is wrong."]));
    browser.check_layout("error");
    browser.fill("key", "sesame");
    browser.click("#ask");
    assert_eq!(browser.texts("#error"), json!([]));
    assert_eq!(
        browser.texts("mark"),
        json!(["Boil it for ten minutes.", CHINESE])
    );
    assert_eq!(browser.texts("#document .code"), json!([MARKUP]));
    let places = browser.texts("#answers small").to_string();
    assert!(places.contains("/html/body/ul[1]/li[1]"), "{places}");
    browser.check_layout("select");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_offers_each_task_of_an_nli_model() {
    let sandbox = sandbox_with_model("sample-pair");
    let server = Server::start(&sandbox, "--model model");
    let mut browser = Browser::open(&sandbox);
    browser.visit(&server);
    browser.fill("source", CHINESE);
    browser.fill("question", MARKUP);
    browser.click("#ask");
    let record = json!({"premise": CHINESE, "hypothesis": MARKUP});
    let expected = server.post("/records", &record);
    assert_eq!(browser.texts("mark"), json!([expected["answer"]]));

    browser.click("[value=choice]");
    browser.fill("options", &format!("{MARKUP}\n{CHINESE}"));
    browser.click("#ask");
    let record = json!({"passage": CHINESE, "question": MARKUP, "options": [MARKUP, CHINESE]});
    let expected = server.post("/records", &record);
    assert_eq!(browser.texts("mark"), json!([expected["answer"]]));
    browser.check_layout("choice");
}
