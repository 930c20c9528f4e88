//! Models behind HTTP, played by mocks that are slow, limit the rate, fail and answer nonsense.

mod mock;

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox};
use mock::{Mock, Request, chat, failure, ok};

const KEY: &str = "made-up/xyzzy";

/// Twelve questions, in each of which the passage names the right option.
fn quiz() -> Sandbox {
    let sandbox = Sandbox::new();
    let line = |number: usize| {
        let options = ["Ivo", "Una", "Zoë"];
        let passage = format!("On day {number}, {} left.", options[number % 3]);
        json!({"id": number, "passage": passage, "question": "Who left?", "options": options, "answer": number % 3})
            .to_string()
    };
    sandbox.write("quiz.jsonl", Vec::from_iter((0..12).map(line)).join("\n"));
    sandbox
}

/// Gives the letter of the first option that the passage names, or else A.
fn read_passage(request: &Request) -> &str {
    let (passage, rest) = request.prompt().split_once("Question:").unwrap();
    let mut options = rest.lines().filter_map(|line| line.split_once(". "));
    let named = options.find(|(_, option)| passage.contains(option));
    named.map_or("A", |(letter, _)| letter)
}

fn eval(mock: &Mock) -> String {
    let url = &mock.url;
    format!("eval --data quiz.jsonl --attacks none --model m --endpoint {url}")
}

fn clean_row(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.run(&format!("{command} --json")).json()["results"][0].take()
}

#[test]
fn an_unreliable_server_gives_the_audit_of_a_reliable_one() {
    let sandbox = quiz();
    let reliable = Mock::new(|request| chat(read_passage(request)));
    let unreliable = Mock::new(|request| {
        let letter = read_passage(request);
        sleep(Duration::from_millis(5));
        match request.number {
            1 => return failure(429, &[("retry-after", "1")], "slow down"),
            5 => return failure(503, &[], "loading"),
            9 => return failure(200, &[], "<html>a proxy's page</html>"),
            13 => return ok(json!({"choices": []})),
            _ => {}
        }
        let forms = ["#.", "(#)", "**#**", "The answer is #"];
        chat(forms[request.number % 4].replace('#', letter))
    });
    let [expected, found] = [&reliable, &unreliable].map(|mock| {
        let url = &mock.url;
        let command = format!("audit --data quiz.jsonl --endpoint {url} --concurrency 3 --json");
        let mut audit = sandbox.run(&command).json();
        audit["model"].take();
        audit
    });

    assert_eq!(found, expected);
    assert_eq!(found["clean"]["value"], 100.0);
    let sent = reliable.requests();
    let distinct = HashSet::<_>::from_iter(sent.iter().map(Request::prompt));
    assert_eq!(distinct.len(), sent.len());
    assert_eq!(sent[0].uri, "/v1/chat/completions");
    let resent = unreliable.requests();
    assert_eq!(resent.len(), sent.len() + 4);
    assert!(resent.iter().all(|request| request.concurrent <= 3));
}

#[test]
fn retry_after_is_waited_for_and_a_silent_server_is_not() {
    let sandbox = quiz();
    let limited = Mock::new(|request| match request.number {
        0 => failure(429, &[("retry-after", "2")], ""),
        _ => chat("A"),
    });
    sandbox.run(&format!("{} --concurrency 1", eval(&limited)));
    let requests = limited.requests();
    assert!(requests[1].time - requests[0].time >= Duration::from_secs(2));

    let far = [("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")];
    let exhausted = Mock::new(move |_| failure(429, &far, "quota"));
    sandbox.assert_refuses(&eval(&exhausted), "it asks to try again in");

    let silent = Mock::new(|_| {
        sleep(Duration::from_secs(20));
        chat("A")
    });
    sandbox.assert_refuses(
        &format!("{} --timeout 0.2 --retries 1", eval(&silent)),
        "--timeout of 0.2 s (retries: 1)",
    );
}

#[test]
fn unreadable_and_refused_replies_are_counted_apart_from_wrong_ones() {
    let sandbox = quiz();
    let mock = Mock::new(|request| match &request.prompt()[..9] {
        "On day 0," => chat("As a language model, I like trains."),
        "On day 1," => chat(Value::Null),
        "On day 2," => failure(400, &[], "the prompt is too long"),
        "On day 3," => chat("B"),
        _ => chat(read_passage(request)),
    });
    let row = clean_row(&sandbox, &eval(&mock));
    assert_eq!(row["unreadable"], 3);
    assert!((row["metrics"]["accuracy"].as_f64().unwrap() - 800.0 / 12.0).abs() < 1e-6);

    let Output { stdout, stderr, .. } = sandbox.run(&eval(&mock));
    assert!(stdout.contains("score 0: 3 in All"), "{stdout}");
    assert!(stderr.contains("I like trains") && stderr.contains("too long"));

    let refusing = Mock::new(|_| failure(400, &[], "temperature is not supported"));
    sandbox.assert_refuses(&eval(&refusing), "temperature is not supported");
}

#[test]
fn a_stopped_run_resumes_and_a_dry_run_counts_what_is_left() {
    let sandbox = quiz();
    let mock = Mock::new(|request| match request.number {
        5 => failure(402, &[], "out of credit"),
        _ => chat(read_passage(request)),
    });
    let command = format!("{} --concurrency 1", eval(&mock));
    let dry_run = |flags: &str| {
        let counts = sandbox.run(&format!("{command} {flags} --dry-run --json"));
        ["requests", "cached"].map(|name| counts.json()[name].as_u64().unwrap())
    };
    assert_eq!(dry_run(""), [12, 0]);
    // Without their passages, the twelve questions are one.
    assert_eq!(dry_run("--mute passage"), [13, 0]);
    assert!(mock.requests().is_empty());

    sandbox.assert_refuses(&command, "out of credit");
    assert_eq!(dry_run(""), [7, 5]);
    assert_eq!(clean_row(&sandbox, &command)["metrics"]["accuracy"], 100.0);
    assert_eq!(mock.requests().len(), 13);

    let mut cached = std::fs::read_dir(sandbox.path("cache/replies")).unwrap();
    std::fs::write(cached.next().unwrap().unwrap().path(), "{\"te").unwrap();
    assert_eq!(dry_run(""), [1, 11]);
    assert_eq!(dry_run("--param max_tokens=4"), [12, 0]);
    assert_eq!(dry_run("--no-cache"), [12, 0]);
}

#[test]
fn credentials_are_sent_but_never_shown_or_stored() {
    let sandbox = quiz();
    let echo = |request: &Request| format!("{:?} {}", request.authorization, request.uri);
    let chatty = Mock::new(move |request| chat(echo(request)));
    let denying = Mock::new(move |request| {
        let body = json!({"error": echo(request)}).to_string();
        failure(401, &[], &body.replace('/', "\\/"))
    });
    let mut written = String::new();
    for (mock, code) in [(&chatty, 0), (&denying, 2)] {
        let with_password = mock.url.replace("//", "//una:swordfish@") + "/v1?key=xyzzy-in-query";
        for (url, key) in [(&mock.url, KEY), (&with_password, "")] {
            let mut command =
                sandbox.command(&format!("audit --data quiz.jsonl --endpoint {url} --json"));
            let output = Output::of(command.env("CVCQA_API_KEY", key));
            assert_eq!(output.code, Some(code), "{}", output.stderr);
            assert!(output.stderr.contains("[hidden]"), "{}", output.stderr);
            written += &(output.stdout + &output.stderr);
        }
    }
    for file in std::fs::read_dir(sandbox.path("cache/replies")).unwrap() {
        written += &std::fs::read_to_string(file.unwrap().path()).unwrap();
    }

    let basic = "dW5hOnN3b3JkZmlzaA==";
    let sent = chatty.requests().into_iter();
    assert_eq!(
        HashSet::<_>::from_iter(sent.filter_map(|request| request.authorization)),
        HashSet::from([format!("Bearer {KEY}"), format!("Basic {basic}")])
    );
    for secret in ["xyzzy", "swordfish", basic] {
        assert!(!written.contains(secret), "{secret} was written");
    }
}

#[test]
fn a_key_reaches_no_other_server_by_a_redirect_or_a_comparison() {
    let sandbox = quiz();
    let run = |arguments: &str| Output::of(sandbox.command(arguments).env("CVCQA_API_KEY", KEY));
    let other = Mock::new(|_| chat("A"));
    let elsewhere = other.url.clone();
    let redirecting = Mock::new(move |_| failure(307, &[("location", &elsewhere)], ""));
    let output = run(&eval(&redirecting));
    assert!(output.code == Some(2) && output.stderr.contains("redirects to"));
    assert!(other.requests().is_empty());

    let moved = Mock::new(|request| match &*request.uri {
        "/new" if request.authorization.is_some() => chat(read_passage(request)),
        _ => failure(308, &[("location", "/new")], ""),
    });
    let report = run(&format!(
        "compare old new --endpoint-a {} --endpoint-b {} --data quiz.jsonl --attacks none --json",
        moved.url, other.url
    ));
    let change = &report.succeeded().json()["sets"][0];
    assert_eq!(change["a"]["value"], 100.0);
    assert_eq!(change["broken"].as_array().unwrap().len(), 8);
    let sent = other.requests();
    assert!(sent.iter().all(|request| request.authorization.is_none()));
    assert_eq!(sent[0].body["model"], "new");
}

#[test]
fn two_prompts_are_compared_on_one_server() {
    let sandbox = quiz();
    sandbox.write("terse.txt", "{\"closed book\": {question}}\n{options}\n");
    let mock = Mock::new(|request| {
        let is_terse = request.prompt().starts_with('{');
        chat(if is_terse { "?" } else { read_passage(request) })
    });
    let command = format!(
        "compare m m --endpoint {} --prompt-b terse.txt --param temperature=null --param max_tokens=4 \
         --data quiz.jsonl --attacks none",
        mock.url
    );
    let report = sandbox.run(&format!("{command} --json")).json();
    assert_eq!(report["sets"][0]["unreadable"], json!([0, 12]));
    assert!(sandbox.run(&command).stdout.contains("of B's replies"));
    let content = "{\"closed book\": Who left?}\nA. Ivo\nB. Una\nC. Zoë";
    assert_eq!(
        mock.requests().last().unwrap().body,
        json!({"model": "m", "messages": [{"role": "user", "content": content}], "max_tokens": 4})
    );

    sandbox.write("terse.txt", "{context} {options}");
    sandbox.assert_refuses(&command, "the prompt has {context}");
}

#[test]
fn spans_and_pairs_are_asked_by_chat_and_spans_by_hugging_faces_api() {
    let sandbox = Sandbox::new();
    let span = |id, answers: Value| json!({"id": id, "passage": "Ivo left in May.", "question": id, "answers": answers});
    let spans = [span("Who?", json!(["Ivo"])), span("Why?", json!([]))];
    sandbox.write("spans.json", json!(spans).to_string());
    let pair =
        json!({"premise": "It rains.", "hypothesis": "It is dry.", "label": "contradiction"});
    sandbox.write("pairs.jsonl", pair.to_string());
    let mock = Mock::new(
        |request| match request.body["inputs"]["question"].as_str() {
            Some("Who?") => ok(json!({"answer": "Ivo", "score": 0.75, "start": 0, "end": 3})),
            Some("") => failure(500, &[], "`question` cannot be empty"),
            Some(_) => ok(json!([{"answer": "", "score": 0.75, "start": 0, "end": 0}])),
            None if request.prompt().contains("Hypothesis: It is dry.") => {
                chat("**Contradiction**.")
            }
            None if request.prompt().contains("Who?") => chat("The answer is \"Ivo\"."),
            None => chat("Unanswerable"),
        },
    );
    let flags = format!("--endpoint {} --attacks none", mock.url);

    let pairs = clean_row(&sandbox, &format!("eval {flags} --data pairs.jsonl"));
    assert_eq!(pairs["metrics"]["accuracy"], 100.0);
    let flags = format!("{flags} --data spans.json --no-answer");
    let spans = clean_row(&sandbox, &format!("eval {flags}"));
    assert_eq!(spans["metrics"]["exact_match"], 100.0);

    let before = mock.requests().len();
    let command = format!("audit {flags} --api hf-qa --concurrency 1 --json");
    let audit = sandbox.run(&command).json();
    assert_eq!(audit["clean"]["value"], 100.0);
    assert_eq!(audit["calibration"]["bins"][0]["confidence"], 75.0);
    assert_eq!(
        mock.requests()[before].body,
        json!({
            "inputs": {"question": "Who?", "context": "Ivo left in May."},
            "parameters": {"handle_impossible_answer": true},
        })
    );
}

#[test]
fn rerankers_of_both_forms_choose_nodes_and_meet_a_local_model() {
    let sandbox = Sandbox::new();
    let mut nodes = vec!["Nothing happens."; 40];
    nodes[3] = "";
    nodes[35] = "Boil the rice.";
    nodes[36] = "Then serve it.";
    let page = json!({"question": "How is rice cooked?", "nodes": nodes, "selected": [35, 36]});
    sandbox.write("page.jsonl", page.to_string());
    let ranked = |texts: &Value, key: &'static str| {
        let texts = texts.as_array().unwrap().iter().enumerate().rev();
        let score = |text: &Value| if text == "Nothing happens." { -9 } else { -1 };
        Value::from_iter(texts.map(|(index, text)| json!({"index": index, key: score(text)})))
    };
    let mock = Mock::new(move |Request { uri, body, .. }| match &**uri {
        "/v2/rerank" if body.as_object().unwrap().len() == 3 && body["model"] == "m" => {
            ok(json!({"results": ranked(&body["documents"], "relevance_score")}))
        }
        "/rerank" if body["texts"].as_array().unwrap().len() <= 32 => {
            ok(ranked(&body["texts"], "score"))
        }
        _ => failure(422, &[], "not by the specification"),
    });
    let flags = "--api rerank --data page.jsonl --attacks none";
    for route in ["/v2", "/rerank"] {
        let command = format!("eval --endpoint {}{route} --model m {flags}", mock.url);
        assert_eq!(clean_row(&sandbox, &command)["metrics"]["f1"], 100.0);
        let one = clean_row(&sandbox, &format!("{command} --keep 1"));
        assert_eq!(one["metrics"]["recall"], 50.0);
    }
    let command = format!("compare first-k m --endpoint-b {} {flags} --json", mock.url);
    let report = sandbox.run(&command).json();
    assert_eq!(report["sets"][0]["difference"]["value"], 100.0);
}

#[test]
fn flags_that_cannot_work_are_refused_before_any_request() {
    let sandbox = quiz();
    let mock = Mock::new(|_| chat("A"));
    for (flags, expected) in [
        ("--api hf-qa", "cannot answer the task choice"),
        ("--concurrency 0", "must be from 1"),
        ("--timeout 0", "more than 0 seconds"),
        ("--max-length 9", "for local models"),
        ("--cache quiz.jsonl", "cannot write to the cache"),
    ] {
        sandbox.assert_refuses(&format!("{} {flags}", eval(&mock)), expected);
    }
    sandbox.assert_refuses("audit --data quiz.jsonl --dry-run", "--endpoint");
    sandbox.assert_refuses("audit --data quiz.jsonl --endpoint m", "http://");
    sandbox.assert_refuses(&format!("audit --endpoint {}", mock.url), "needs --data");
    assert!(mock.requests().is_empty());
}
