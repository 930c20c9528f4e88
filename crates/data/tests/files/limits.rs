//! Input past a limit, and what a stream says about a record that it refuses.

use cvcqa_data::{ReadOptions, Streamed};
use serde_json::json;

use crate::{gzipped, problems, read, read_with};

#[test]
fn a_question_or_an_option_has_at_most_100_000_characters() {
    let line = |question: usize, option: usize| {
        json!({"passage": "p", "question": "é".repeat(question), "options": ["a", "é".repeat(option)]}).to_string()
    };
    let lines = [line(100_000, 100_000), line(100_001, 1), line(1, 100_001)];
    assert_eq!(
        problems(&read("a.jsonl", lines.join("\n"))),
        [
            "line 2: the question has 100001 characters, over the limit of 100000",
            "line 3: an option has 100001 characters, over the limit of 100000"
        ]
    );
}

#[test]
fn a_gzipped_file_that_unpacks_to_gigabytes_is_refused() {
    let mut bytes = gzipped(br#"{"data":[{"paragraphs":[{"context":""#);
    bytes.extend(gzipped(&vec![b'a'; 8 << 20]).repeat(640));
    let error = read_with("a.json.gz", bytes, &ReadOptions::default()).unwrap_err();
    let cause = std::error::Error::source(&error).unwrap().to_string();
    assert!(cause.contains("over the limit of 256 MiB"), "{cause}");
}

#[cfg(unix)]
#[test]
fn an_endless_line_in_a_pipe_is_refused() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    for start in ["", "{\"passage\":\"", "[{\"passage\":\""] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let writing = std::thread::spawn(move || {
            writer.write_all(start.as_bytes()).unwrap();
            while writer.write_all(&[b'a'; 1 << 16]).is_ok() {}
        });
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        let found = problems(&ReadOptions::default().read(&[path.into()]).unwrap());
        assert!(found[0].contains("over the limit of 16 MiB"), "{found:?}");
        drop(reader);
        writing.join().unwrap();
    }
}

#[test]
fn an_error_in_a_stream_keeps_the_records_id() {
    for text in [
        r#"{"id":"k7","passage":"p"}"#,
        r#"{"id":"k7","passage":"p","question":"q","options":["a"]}"#,
        r#"{"id":"k7","passage":"p","question":"#,
        r#"[{"id":"k7","passage":"p","question":}]"#,
        r#"{"context":"p","qas":[{"qid":"k7"}]}"#,
        r#"{"data":[{"paragraphs":[{"context":"p","qas":[{"id":"k7"}]}]}]}"#,
        "question,passage,id\n,p,k7",
        "id,question,passage\nk7,q",
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let first = ReadOptions::default().stream(file.path()).unwrap().next();
        assert!(
            matches!(&first, Some(Ok(Streamed::Fault { id: Some(id), .. })) if id == "k7"),
            "{text}: {first:?}"
        );
    }
}
