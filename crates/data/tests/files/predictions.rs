//! Files of predictions.

use std::collections::HashMap;

use cvcqa_data::{Answer, read_answers};

use crate::gzipped;

fn answers(bytes: impl AsRef<[u8]>) -> Result<HashMap<String, Answer>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_answers(file.path()).map_err(|problem| format!("{}: {}", problem.record, problem.cause))
}

#[test]
fn predictions_may_be_lines_an_array_or_an_object_and_gzipped() {
    let expected = HashMap::from([
        ("a".into(), Answer::Text("Al".into())),
        ("2.10".into(), Answer::None),
    ]);
    for text in [
        "{\"id\":\"a\",\"answer\":\"Al\"}\n{\"id\":2.10,\"answer\":null}",
        r#"[{"id":"a","prediction_text":"Al"},{"id":2.10,"prediction_text":null}]"#,
        "\u{feff}{\"a\":\"Al\",\"2.10\":null}",
    ] {
        assert_eq!(answers(text).as_ref(), Ok(&expected));
        assert_eq!(answers(gzipped(text.as_bytes())).as_ref(), Ok(&expected));
    }
}

#[test]
fn a_bad_prediction_in_an_array_is_named_by_its_line() {
    let cause = answers("[\n{\"id\":1,\"index\":0},\n\"Al\"\n]").unwrap_err();
    assert!(
        cause.starts_with("line 3: a prediction must be a JSON object"),
        "{cause}"
    );
}
