//! The same examples, saved in many ways.

use cvcqa_data::{Error, ReadOptions};

use crate::{gzipped, lines, problems, read, read_with};

const CSV: &str = "passage,question,option_a,option_b,option_c,answer\nZoë left.,Who left?,Zoë,Una,,0\nMax ran.,Who ran?,Ivo,Una,Max,2\n";
const JSON: [&str; 2] = [
    r#"{"passage":"Zoë left.","question":"Who left?","options":["Zoë","Una"],"answer":0}"#,
    r#"{"passage":"Max ran.","question":"Who ran?","options":["Ivo","Una","Max"],"answer":2}"#,
];
const EXPECTED: [&str; 2] = [
    "passage:Zoë left.,question:Who left?,options:[Zoë,Una],answer:0}",
    "passage:Max ran.,question:Who ran?,options:[Ivo,Una,Max],answer:2}",
];
/// Written by pyarrow, with a row group for each row and another compression for each column.
pub(crate) const PARQUET: &[u8] = include_bytes!("quiz.parquet");

#[test]
fn every_container_is_read_in_every_encoding_packed_or_not() {
    let texts = [
        ("a.csv", CSV.to_owned()),
        ("a.tsv", CSV.replace(',', "\t")),
        ("a.txt", CSV.replace(',', ";")),
        ("a.jsonl", JSON.join("\n")),
        ("a.json", format!("[\n{}\n]", JSON.join(",\n"))),
        (
            "a.json",
            format!(r#"{{"data": [{}], "version": 1}}"#, JSON.join(",")),
        ),
        ("a.json", JSON.join("\n").replace('{', "{\n ")),
    ];
    for (name, text) in texts {
        let wide =
            |order: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(order).collect();
        let forms: [Vec<u8>; 7] = [
            text.clone().into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            text.replace('\n', "\r").into(),
            wide(u16::to_le_bytes, &format!("\u{feff}{text}")),
            wide(u16::to_be_bytes, &format!("\u{feff}{text}")),
            wide(u16::to_le_bytes, &text),
            encoding_rs::WINDOWS_1252.encode(&text).0.into(),
        ];
        for bytes in forms {
            assert_eq!(
                lines(read(&format!("{name}.gz"), gzipped(&bytes))),
                EXPECTED,
                "{text}"
            );
            assert_eq!(lines(read(name, bytes)), EXPECTED, "{text}");
        }
    }
    assert_eq!(lines(read("a.parquet", PARQUET)), EXPECTED);
    assert_eq!(lines(read("a.parquet.gz", gzipped(PARQUET))), EXPECTED);
}

#[test]
fn each_task_reads_alike_as_a_spreadsheet_saves_it_again() {
    let samples = [
        (
            "context,question,answer,start\nIt cost £5.,How much?,£5,8\n",
            r#"{"passage":"It cost £5.","question":"How much?","answers":[{"text":"£5","start":8}]}"#,
        ),
        (
            "question,sentence,label\nHow much?,£5.,1\nHow much?,½ off.,0\n",
            r#"{"question":"How much?","nodes":[["£5.",1],["½ off.",0]]}"#,
        ),
        (
            "premise,hypothesis,label\nIt cost £5.,It was free.,contradiction\n",
            r#"{"premise":"It cost £5.","hypothesis":"It was free.","label":"contradiction"}"#,
        ),
    ];
    for (csv, json) in samples {
        let (header, rows) = csv.split_once('\n').unwrap();
        let saved = format!("Quiz\n\n{}\n{rows}", header.to_uppercase())
            .replace(',', ";")
            .replace(";1\n", ";1.0\n");
        let expected = lines(read("a.jsonl", json));
        for (name, text) in [("a.csv", csv), ("a.csv", &saved), ("a.jsonl", json)] {
            let text = text.replace('\n', "\r\n");
            assert_eq!(
                lines(read(name, encoding_rs::WINDOWS_1252.encode(&text).0)),
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn a_table_may_have_titles_blank_rows_and_untidy_cells() {
    let untidy = [
        format!("My quiz,,\nQuestion and answer sheet\n\n{CSV},,,,,\n"),
        format!("sep=;\n{}", CSV.replace(',', ";")),
        CSV.replace("option_", " Option ")
            .replace("answer", "ANSWER ")
            .replace(",0", ",0.0")
            .replace(",Una", ", Una "),
        CSV.replace(
            "\nMax",
            "\n\n,,,,,\npassage,question,option_a,option_b,option_c,answer\nMax",
        ),
        CSV.replace('\n', ",,\n"),
    ];
    for text in untidy {
        assert_eq!(lines(read("a.csv", &text)), EXPECTED, "{text}");
    }
}

#[test]
fn a_character_set_is_told_past_a_long_run_of_ascii_and_named() {
    let row = "水开了以后，加入三克盐。,什么时候加盐？,水开以后,水开以前,,0\n";
    let text = CSV.replace('ë', "e") + &"Max ran.,Who ran?,Ivo,Una,Max,2\n".repeat(3000) + row;
    let contents = read("a.csv", encoding_rs::GBK.encode(&text).0);
    assert!(problems(&contents)[0].contains("is read as GBK; --encoding"));
    assert_eq!(
        contents.examples[3002].passage(),
        "水开了以后，加入三克盐。"
    );

    let options = ReadOptions::default().encoding("koi8-r").unwrap();
    let named = read_with(
        "a.csv",
        encoding_rs::KOI8_R.encode(&CSV.replace('ë', "я")).0,
        &options,
    );
    assert_eq!(named.unwrap().examples[0].passage(), "Zoя left.");
}

#[test]
fn a_stray_quotation_mark_is_text_between_tabs_and_an_error_between_commas() {
    let tsv = "premise\thypothesis\tlabel\n\"Go, he said.\tHe spoke.\tentailment\nShe said no\"\tShe spoke.\tneutral\n\"A \"\"B\"\"\"\tC\tneutral\n";
    let premises = Vec::from_iter(
        read("a.tsv", tsv)
            .examples
            .iter()
            .map(|pair| pair.passage().to_owned()),
    );
    assert_eq!(premises, ["\"Go, he said.", "She said no\"", "A \"B\""]);

    let csv = "premise,hypothesis,label\r\n\"Two\r\nlines\",B,neutral\r\n\r\nA,B\r\nA,B,C,D\r\nA,B,\"neutral\r\nA,B,neutral\r\n";
    let found = problems(&read("a.csv", csv));
    assert_eq!(
        found[..2],
        [
            "line 5: the header has 3 cells, and this row has 2",
            "line 6: the header has 3 cells, and this row has 4",
        ]
    );
    assert!(
        found[2].starts_with("line 7: a quotation mark is not closed")
            && found[2].ends_with("line 8")
    );
}

#[test]
fn a_file_that_is_cut_short_or_too_large_says_so() {
    let array = format!("[\n{},\n{}", JSON[0], JSON[1]);
    assert!(problems(&read("a.json", &array))[0].contains("the array is not closed"));
    assert!(
        problems(&read("a.json", &array[..array.len() - 9]))[0]
            .starts_with("line 3, record 2: not valid JSON")
    );
    let packed = gzipped(CSV.as_bytes());
    for (name, bytes) in [
        ("a.csv.gz", &packed[..packed.len() - 9]),
        ("a.parquet", &PARQUET[..200]),
    ] {
        assert!(
            matches!(
                read_with(name, bytes, &ReadOptions::default()),
                Err(Error::Io { .. })
            ),
            "{name}"
        );
    }
    let huge = "a".repeat(17 << 20);
    for (name, text) in [("a.csv", CSV), ("a.json", &array)] {
        let found = problems(&read(name, text.replace("Max ran.", &huge)));
        assert!(found[0].contains("over the limit of 16 MiB"), "{name}");
    }
    assert!(matches!(
        read_with("a.xlsx", b"PK\x03\x04\xff", &ReadOptions::default()),
        Err(Error::Workbook { .. })
    ));
}
