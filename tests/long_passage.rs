//! Many questions on one long passage.

use serde_json::{Map, json};

use crate::sandbox::Sandbox;

#[test]
fn questions_on_one_long_passage_are_scored_and_audited() {
    let sandbox = Sandbox::new();
    let mut passage = String::new();
    let mut questions = Vec::new();
    let mut predictions = Map::new();
    for number in 0..1000 {
        passage += &format!("The locker numbered {number} opens with the code ");
        let code = format!("k{number}");
        questions.push(json!({
            "id": format!("q{number}"),
            "question": format!("Which code opens locker {number}?"),
            "answers": [{"text": code, "answer_start": passage.len()}],
        }));
        passage += &format!("{code}. ");
        let prediction = if number % 4 == 0 { "none" } else { &code };
        predictions.insert(format!("q{number}"), prediction.into());
    }
    let data = json!({"data": [{"paragraphs": [{"context": passage, "qas": questions}]}]});
    sandbox.write("long.json", data.to_string());
    sandbox.write("answers.json", json!(predictions).to_string());

    let score = "score --data long.json --predictions answers.json --json";
    let scores = sandbox.run(score).json();
    assert_eq!(scores["results"][0]["metrics"]["f1"], 75.0);
    let sample = sandbox.run(&format!("{score} --limit 10")).json();
    assert_eq!(sample["results"][0]["n"], 10);

    let audit = sandbox.run("audit --data long.json --json").json();
    assert_eq!(audit["n"], 1000);
    assert_eq!(audit["heuristics"][2]["score"]["value"], 100.0);
    assert_eq!(audit["duplicates"]["pairs"], json!([]));
}
