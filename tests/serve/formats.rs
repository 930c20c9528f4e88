//! Each format gives `predict`'s answers, and says what is wrong with a bad request.

use reqwest::Method;
use serde_json::{Value, json};

use super::server::{CHINESE, Server, predict, sandbox_with_model};
use crate::sandbox::{Sandbox, TRAIN};

const TEXTS: [&str; 3] = ["Una left.", "Ivo sold the kite.", "The boat is red."];
const QUESTION: &str = "Who sold the kite?";

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn as_hugging_face(record: &Value) -> Value {
    json!({"answer": record["answer"], "score": record["probability"], "start": record["start"], "end": record["end"]})
}

#[test]
fn question_answering_takes_its_parameters_and_counts_characters() {
    let sandbox = sandbox_with_model("sample-span");
    let server = Server::start(&sandbox, "--model model");
    let context = format!("{CHINESE} {}", TEXTS.join(" ").repeat(4));
    let inputs = json!({"question": QUESTION, "context": context});
    let ask = |parameters| server.post("/", &json!({"inputs": inputs, "parameters": parameters}));
    let expected = |flags: &str| {
        let flags = format!("--model model {flags}");
        predict(&sandbox, &flags, std::slice::from_ref(&inputs)).remove(0)
    };

    assert_eq!(ask(json!(null)), as_hugging_face(&expected("")));
    let listed = ask(json!({"top_k": 20, "max_seq_len": 32, "doc_stride": 4, "max_answer_len": 3}));
    let record = expected("--top-k 20 --max-length 32 --overlap 4 --max-answer-tokens 3");
    let candidates = items(&record["candidates"]).iter().map(as_hugging_face);
    assert_eq!(listed, Value::from_iter(candidates));
    for answer in items(&listed) {
        let [start, end] = ["start", "end"].map(|key| answer[key].as_u64().unwrap() as usize);
        let text = String::from_iter(context.chars().take(end).skip(start));
        assert_eq!(answer["answer"], text);
    }

    let has_empty_answer = |allowed: bool| {
        let parameters = json!({"top_k": 99, "handle_impossible_answer": allowed});
        let inputs = json!({"question": QUESTION, "context": TEXTS[0]});
        let answers = server.post("/", &json!({"inputs": inputs, "parameters": parameters}));
        let mut answers = items(&answers).iter();
        answers.any(|answer| answer["answer"] == "" && answer["start"] == 0 && answer["end"] == 0)
    };
    assert!(has_empty_answer(true) && !has_empty_answer(false));

    server.assert_refuses("/", "{\"inputs\": ", 400, "not valid JSON");
    server.assert_refuses("/", json!({"inputs": {"question": "?"}}), 422, "`context`");
    for (parameters, status, cause) in [
        (json!({"top_k": 0}), 422, "parameters.top_k"),
        (json!({"topk": 2}), 422, "unknown field `topk`"),
        (json!({"top_k": 5000}), 413, "limit of 1024"),
        (json!({"max_seq_len": 9999}), 422, "max-length"),
        (
            json!({"max_seq_len": 32, "doc_stride": 27}),
            422,
            "at most 24",
        ),
    ] {
        let body = json!({"inputs": inputs, "parameters": parameters});
        server.assert_refuses("/", body, status, cause);
    }
    let long = json!({"inputs": {"question": "?", "context": "a".repeat(1_000_001)}});
    server.assert_refuses("/", long, 413, "limit of 1000000");
    let rerank = json!({"query": QUESTION, "texts": TEXTS});
    server.assert_refuses("/rerank", rerank, 422, "task is span");
}

#[test]
fn a_cross_encoder_reranks_in_both_formats_and_still_answers_multiple_choice() {
    let sandbox = sandbox_with_model("sample");
    let server = Server::start(&sandbox, "--model model");
    let record = json!({"question": QUESTION, "nodes": TEXTS});
    let expected = &predict(&sandbox, "--model model --top-k 3", &[record])[0];
    let nodes = items(&expected["candidates"]);

    let request = json!({"query": QUESTION, "texts": TEXTS, "return_text": true, "truncate": true});
    let rank = |it: &Value| json!({"index": it["index"], "text": it["text"], "score": it["score"]});
    let ranks = Value::from_iter(nodes.iter().map(rank));
    assert_eq!(server.post("/rerank", &request), ranks);

    let request = json!({"query": QUESTION, "texts": TEXTS, "raw_scores": true});
    let raw = server.post("/rerank", &request);
    let sigmoid = 1.0 / (1.0 + (-raw[0]["score"].as_f64().unwrap()).exp());
    assert!((sigmoid - nodes[0]["score"].as_f64().unwrap()).abs() < 1e-6);
    assert_eq!(raw[0].get("text"), None);

    let request = json!({"model": "any", "query": QUESTION, "documents": TEXTS, "top_n": 2});
    let result = |it: &Value| json!({"index": it["index"], "relevance_score": it["score"]});
    let results = Value::from_iter(nodes[..2].iter().map(result));
    assert_eq!(server.post("/v2/rerank", &request)["results"], results);

    let nothing = json!({"query": QUESTION, "texts": []});
    assert_eq!(server.post("/rerank", &nothing), json!([]));
    let request = json!({"query": QUESTION, "documents": ["a", 7]});
    server.assert_refuses("/v2/rerank", request, 422, "documents[1]");

    let record =
        json!({"id": "a", "passage": TEXTS[1], "question": QUESTION, "options": ["Ivo", "Una"]});
    let answer = server.post("/records", &record);
    assert_eq!(answer, predict(&sandbox, "--model model", &[record])[0]);
}

#[test]
fn an_nli_model_classifies_pairs() {
    let sandbox = sandbox_with_model("sample-pair");
    let server = Server::start(&sandbox, "--model model --max-length 16");
    let long = TEXTS.join(" ").repeat(3);
    let pairs = [[TEXTS[1], TEXTS[0]], [long.as_str(), TEXTS[2]]];
    let records = pairs.map(|pair| json!({"premise": pair[0], "hypothesis": pair[1]}));
    let expected = predict(&sandbox, "--model model --max-length 16", &records);

    let batch = server.post("/predict", &json!({"inputs": pairs}));
    for (index, record) in expected.iter().enumerate() {
        let labels = items(&batch[index]);
        assert_eq!((labels.len(), &labels[0]["label"]), (3, &record["answer"]));
        for label in labels {
            let name = label["label"].as_str().unwrap();
            assert_eq!(label["score"], record["probabilities"][name]);
        }
    }
    let single = json!({"inputs": pairs[0], "truncate": false});
    assert_eq!(server.post("/predict", &single), batch[0]);
    let strict = json!({"inputs": pairs, "truncate": false});
    server.assert_refuses("/predict", strict, 413, "inputs[1]: the input is over");
    server.assert_refuses("/predict", json!({"inputs": "one"}), 422, "two texts");
}

#[test]
fn select_gives_the_places_of_nodes_in_text_markdown_and_html() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!(
        "{TRAIN} --task select --method ct --max-steps 1 --attacks none --out run"
    ));
    let html = "<nav>Home</nav><h1>News</h1><p>Una left.</p><p>Ivo sold the <b>kite</b>.</p>";
    sandbox.write("page.html", html);
    let server = Server::start(&sandbox, "--model run");
    let request = json!({"question": "kite", "html": html, "top_k": 3, "threshold": 0, "keep": 1});
    let flags = "--html page.html --question kite --top-k 3 --threshold 0 --keep 1";
    let expected = sandbox.run(&format!("predict --model run {flags}")).stdout;
    // A request's page has no file.
    let expected: serde_json::Value =
        serde_json::from_str(&expected.replace(r#""file":"page.html","#, "")).unwrap();
    assert_eq!(server.post("/select", &request), expected);
    // A page at the limit of nesting must fit the stack of the server's threads.
    let nested = |depth| json!({"question": "kite", "html": "<div>".repeat(depth) + "kite"});
    server.post("/select", &nested(500));
    server.assert_refuses("/select", nested(600), 413, "512");

    let server = Server::start(&sandbox, "--model bm25 --keep 1");
    for (format, source, key, place) in [
        ("html", html, "path", json!("/html/body/p[2]")),
        (
            "markdown",
            "# News\n\nUna left.\n\nIvo sold the **kite**.",
            "line",
            json!(5),
        ),
        (
            "text",
            "It rained.\n\nIvo sold the kite. Una left.",
            "line",
            json!(3),
        ),
    ] {
        let answer = server.post("/select", &json!({"question": QUESTION, format: source}));
        assert_eq!(answer["answer"], TEXTS[1]);
        assert_eq!(answer["nodes"][0][key], place);
        let nodes = server.post("/segment", &json!({format: source}));
        let index = answer["selected"][0].as_u64().unwrap() as usize;
        assert_eq!(nodes[index]["text"], TEXTS[1]);
    }
    let request = json!({"question": "kite", "html": "page.html"});
    assert_eq!(server.post("/select", &request)["answer"], Value::Null);
    let request = json!({"question": "kite", "path": "page.html"});
    server.assert_refuses("/select", request, 422, "unknown field `path`");
    let request = json!({"question": "kite", "text": "a", "html": "b"});
    server.assert_refuses("/select", request, 422, "exactly one");
}

#[test]
fn records_are_answered_in_order_and_an_invalid_one_disturbs_no_other() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--model bm25");
    let records = [
        json!({"id": "a", "question": QUESTION, "nodes": TEXTS}),
        json!({"id": "b", "nodes": TEXTS}),
        json!({"id": "c", "premise": TEXTS[0], "hypothesis": TEXTS[1]}),
        json!({"id": "d", "question": "Who left?", "context": TEXTS.join(" ")}),
    ];
    let valid = [records[0].clone(), records[3].clone()];
    let expected = predict(&sandbox, "--model bm25", &valid);

    let array = server.post("/records", &json!(records));
    assert_eq!([&array[0], &array[3]], [&expected[0], &expected[1]]);
    for (index, cause) in [(1, "question"), (2, "task pair")] {
        assert_eq!(array[index]["id"], records[index]["id"]);
        let error = array[index]["error"].as_str().unwrap();
        assert!(error.contains(cause), "{error}");
    }

    let send = |body: String| {
        let (_, text) = Server::send(server.request(Method::POST, "/records").body(body));
        Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()))
    };
    let lines = send(format!("{}\nnot JSON\n{}\n", valid[0], valid[1]));
    assert_eq!([&lines[0], &lines[2]], [&expected[0], &expected[1]]);
    assert!(lines[1]["error"].as_str().unwrap().starts_with("line 2"));
    assert_eq!(send(format!("{:#}", valid[0])), expected[..1]);
    server.assert_refuses("/records", &records[1], 422, "question");
    server.assert_refuses("/records", "", 422, "no records");
}

#[test]
fn the_openapi_document_has_examples_that_the_server_accepts() {
    let sandbox = sandbox_with_model("sample-span");
    sandbox.run(&format!(
        "{TRAIN} --data sample-pair --method ct --max-steps 1 --attacks none --out pair"
    ));
    let servers = ["model", "pair", "bm25"];
    let servers = servers.map(|model| Server::start(&sandbox, &format!("--model {model}")));
    let document: Value = servers[0].get("/openapi.json").parse().unwrap();
    assert_eq!(document["info"]["version"], env!("CARGO_PKG_VERSION"));
    let paths = document["paths"].as_object().unwrap();

    let mut posted = Vec::<String>::new();
    for server in &servers {
        let info: Value = server.get("/info").parse().unwrap();
        for route in items(&info["routes"]).iter().flat_map(Value::as_str) {
            if !posted.iter().any(|it| it == route) {
                let content = &paths[route]["post"]["requestBody"]["content"];
                server.post(route, &content["application/json"]["example"]);
                posted.push(route.to_owned());
            }
        }
    }
    for (path, methods) in paths {
        assert_eq!(
            methods.get("post").is_some(),
            posted.contains(path),
            "{path}"
        );
        if methods.get("get").is_some() {
            servers[0].get(path);
        }
    }
}
