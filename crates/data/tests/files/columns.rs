//! Columns that could be misread, or missed, without a word.

use cvcqa_data::{Error, Example, ReadOptions, Task};

use crate::{ids, lines, mapped, problems, read, read_with};

const HEADLESS: &str =
    "Which is a nut?,pea,pecan,pear,B\nWhat is 2 + 1?,3,2,1,A\nWhich swims?,hen,owl,eel,C\n";
const HEADLESS_READ: [&str; 3] = [
    "passage:,question:Which is a nut?,options:[pea,pecan,pear],answer:1}",
    "passage:,question:What is 2 + 1?,options:[3,2,1],answer:0}",
    "passage:,question:Which swims?,options:[hen,owl,eel],answer:2}",
];

#[test]
fn an_adversarial_id_marks_a_variant_in_every_format() {
    let record =
        r#"{"id":"k-high-conf-turk1","context":"Al sat.","question":"Who?","answers":["Al"]}"#;
    let files = [
        ("a.jsonl", record.to_owned()),
        ("a.json", format!("[{record}]")),
        ("a.csv", "id,context,question,answer\nk-high-conf-turk1,Al sat.,Who?,Al".into()),
        ("a.jsonl", r#"{"context":"Al sat.","qas":[{"qid":"k-high-conf","question":"Who?"}]}"#.into()),
        ("a.json", r#"{"data":[{"paragraphs":[{"context":"Al.","qas":[{"question":"Who?","variant_of":"k"}]}]}]}"#.into()),
    ];
    for (name, text) in files {
        assert_eq!(
            read(name, &text).examples[0].variant_of(),
            Some("k"),
            "{text}"
        );
    }
}

#[test]
fn one_column_may_be_an_option_and_the_answer() {
    let text = "question,no1,no2,right\nWhat is 3 - 2?,2,3,1\nWhat is 1 + 1?,1,3,2";
    let options = mapped("options=no1,no2,right,answer=right,passage=");
    assert_eq!(
        lines(read_with("a.csv", text, &options).unwrap()),
        [
            "passage:,question:What is 3 - 2?,options:[2,3,1],answer:2}",
            "passage:,question:What is 1 + 1?,options:[1,3,2],answer:2}"
        ]
    );
    let text = r#"{"question":"Which?","answer":"oak","wrong":["cod","emu"]}"#;
    assert_eq!(
        lines(read_with("a.jsonl", text, &mapped("options=wrong,answer")).unwrap()),
        ["passage:,question:Which?,options:[cod,emu,oak],answer:2}"]
    );
}

#[test]
fn answers_called_text_or_correct_choice_are_found() {
    assert_eq!(
        lines(read(
            "a.csv",
            "text,answer_start,question,context\nnine,9,When?,Gates at nine."
        )),
        ["passage:Gates at nine.,question:When?,answers:[{text:nine,start:9}]}"]
    );
    assert_eq!(
        lines(read(
            "a.csv",
            "Question,Choice 1,Choice 2,Correct Choice\nWhich?,ash,eel,2"
        )),
        ["passage:,question:Which?,options:[ash,eel],answer:1}"]
    );
}

#[test]
fn an_unlabelled_file_with_spare_columns_names_the_flag() {
    let files = [
        (
            "context,question,reply\nAl sat.,Who?,Al",
            "--map answer=COLUMN names one of reply",
        ),
        (
            r#"{"passage":"p","question":"q","options":["a","b"],"best":1}"#,
            "--map answer=COLUMN names one of best",
        ),
        (
            "premise,hypothesis,verdict\nA,B,neutral",
            "--map label=COLUMN names one of verdict",
        ),
        (
            r#"{"question":"q","nodes":["a"],"used":[0]}"#,
            "--map selected=COLUMN names one of used",
        ),
        (
            r#"{"data":[{"paragraphs":[{"context":"p","qas":[{"question":"q","reply":"p"}]}]}]}"#,
            "--map answer=KEY names one of reply",
        ),
    ];
    for (text, advice) in files {
        let found = problems(&read("data", text));
        assert!(
            matches!(&found[..], [only] if only.ends_with(advice)),
            "{found:?}"
        );
    }
    let mut options = mapped("answer=reply");
    options.format = Some(cvcqa_data::Format::Json);
    assert!(read_with("data", files[4].0, &options).unwrap().examples[0].is_labelled());
    assert_eq!(
        read_with("data", files[0].0, &mapped("answer="))
            .unwrap()
            .problems,
        []
    );
    assert_eq!(
        read("data", "context,question,notes\nAl sat.,Who?,").problems,
        []
    );
}

#[test]
fn a_table_without_a_header_keeps_its_first_row() {
    let error = read_with("a.csv", HEADLESS, &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("--no-header"), "{error}");

    let numbered = mapped("question=1,options=2,3,4,answer=5");
    let beheaded = read_with("a.csv", HEADLESS, &numbered).unwrap();
    assert!(problems(&beheaded)[0].ends_with("if it is an example, give --no-header"));
    for mut options in [numbered, ReadOptions::default()] {
        options.no_header = true;
        for (name, text) in [
            ("a.csv", HEADLESS.into()),
            ("a", HEADLESS.replace(',', "\t")),
        ] {
            assert_eq!(
                lines(read_with(name, text, &options).unwrap()),
                HEADLESS_READ
            );
        }
    }
}

#[test]
fn two_columns_of_one_name_are_an_error_until_they_are_chosen_by_number() {
    let text = "question,wrong,wrong,right\nWhich?,cod,emu,oak";
    let by_name = read_with("a.csv", text, &mapped("options=wrong,right,answer=right"));
    assert!(matches!(by_name, Err(Error::RepeatedColumn { name, .. }) if name == "wrong"));
    let lettered = read_with(
        "a.csv",
        "question,A,B,B,answer\nq,a,b,c,A",
        &ReadOptions::default(),
    );
    assert!(matches!(lettered, Err(Error::RepeatedColumn { name, .. }) if name == "B"));
    assert_eq!(
        lines(read_with("a.csv", text, &mapped("options=2,3,4,answer=4")).unwrap()),
        ["passage:,question:Which?,options:[cod,emu,oak],answer:2}"]
    );
}

#[test]
fn one_question_about_two_documents_is_two_examples() {
    let rows = "oven,Is it hot?,It is red.,0\noven,Is it hot?,It is hot.,1\nmug,Is it hot?,It is cool.,1\nmug,Is it hot?,It is tall.,0";
    for column in ["doc_id", "document"] {
        assert_eq!(
            lines(read(
                "a.csv",
                format!("{column},question,sentence,label\n{rows}")
            )),
            [
                "question:Is it hot?,nodes:[[It is red.,0],[It is hot.,1]]}",
                "question:Is it hot?,nodes:[[It is cool.,1],[It is tall.,0]]}"
            ]
        );
    }
    let with_ids = format!(
        "doc_id,question,sentence,label,id\n{},q",
        rows.replace('\n', ",q\n")
    );
    assert_eq!(ids(&read("a.csv", with_ids)), ["oven:q", "mug:q"]);
    let retrieved = read(
        "a.csv",
        "doc_id,question,text,label\n1,Who?,A,0\n2,Who?,B,1",
    );
    assert_eq!(lines(retrieved), ["question:Who?,nodes:[[A,0],[B,1]]}"]);
}

#[test]
fn numbers_keep_their_text() {
    let record = r#"{"id":98765432109876543210987,"passage":"2.50 \" 1e2","question":"q","options":[2.50,2.5,1e2],"answer":1.0}"#;
    let second = record
        .replace("98765432109876543210987", "3.10")
        .replace("1.0", "NaN");
    for (name, text) in [
        ("a.jsonl", format!("{record}\n{second}")),
        ("a.json", format!("[{record},{second}]")),
    ] {
        let contents = read(name, text);
        assert_eq!(ids(&contents), ["98765432109876543210987", "3.10"]);
        let [first, second] = [0, 1].map(|index| contents.examples[index].as_choice().unwrap());
        assert_eq!(first.passage, "2.50 \" 1e2");
        assert_eq!(first.options, ["2.50", "2.5", "1e2"]);
        assert_eq!([first.answer, second.answer], [Some(1), None]);
    }
}

#[test]
fn a_list_may_name_one_right_option_and_no_more() {
    let line = |gold| format!(r#"{{"query":"q","choices":["a","b","c"],"gold":{gold}}}"#);
    let contents = read(
        "a.jsonl",
        ["[2]", "[0]", "[]", "[1,2]"].map(line).join("\n"),
    );
    let answers = contents
        .examples
        .iter()
        .map(|it| it.as_choice().unwrap().answer);
    assert_eq!(Vec::from_iter(answers), [Some(2), Some(0), None]);
    assert!(problems(&contents)[1].starts_with("line 4: it has several right options"));
}

#[test]
fn short_labels_and_yes_or_no_are_read() {
    assert_eq!(
        lines(read(
            "a.jsonl",
            r#"{"context":"Al sat.","hypothesis":"Al ran.","label":"c"}"#
        )),
        ["premise:Al sat.,hypothesis:Al ran.,label:contradiction}"]
    );
    let files = [
        r#"{"passage":"p","question":"q","answer":false}
           {"passage":"p","question":"q","answer":true}"#,
        r#"{"question":"q","passage":"p","idx":0,"label":0}
           {"question":"q","passage":"p","idx":1,"label":true}"#,
        "passage,question,answer\np,q,False\np,q,TRUE",
        "passage,question,answer\np,q,No\np,q,yes",
    ];
    for text in files {
        let expected =
            [1, 0].map(|index| format!("passage:p,question:q,options:[yes,no],answer:{index}}}"));
        assert_eq!(lines(read("data", text)), expected, "{text}");
    }
    assert_eq!(
        read(
            "a.csv",
            "passage,question,answer\nAl.,Is it?,No\nAl.,Who?,Al"
        )
        .task,
        Task::Span
    );
}

#[test]
fn a_typed_answer_is_placed_where_it_can_be_and_is_never_an_error() {
    let cases = [
        ("the BELL", Some(("The bell", 0)), "corrected"),
        ("at noon.", Some(("at noon", 14)), "corrected"),
        ("ten", Some(("ten", 33)), "its first place is taken"),
        ("No", None, "not trained on"),
        ("rings loudly", None, "not trained on"),
    ];
    for (answer, expected, ending) in cases {
        let passage = "The bell rang at noon - often at ten and not ten past";
        let contents = read(
            "a.csv",
            format!("question,context,answer\nq,{passage},{answer}"),
        );
        let example = contents.examples[0].as_span().unwrap();
        let placed = example
            .answer_ranges()
            .next()
            .map(|at| (&passage[at.clone()], at.start));
        assert_eq!(placed, expected);
        assert!(
            matches!(&problems(&contents)[..], [only] if only.ends_with(ending)),
            "{answer}"
        );
    }
}

#[test]
fn a_missing_number_as_r_writes_it_is_no_label() {
    let contents = read(
        "a.csv",
        "passage,question,A,B,answer\np,q,a,b,NA\np,q,a,NA,NA",
    );
    assert_eq!(
        Vec::from_iter(contents.examples.iter().map(Example::is_labelled)),
        [false, true]
    );
}

#[test]
fn a_file_that_cannot_be_read_is_described_truly() {
    let refusal = |text| {
        read_with("a.csv", text, &ReadOptions::default())
            .unwrap_err()
            .to_string()
    };
    let message = refusal("Topic,Query text,Good,Bad\nfish,What is a cod?,A fish,a; b; c; d; e; f");
    assert!(
        message.contains("among Topic, Query text, Good, Bad;"),
        "{message}"
    );
    let message = refusal("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 7\n");
    assert!(message.contains("is a Git LFS pointer"), "{message}");
}

#[test]
fn each_column_is_listed_with_its_field() {
    let contents = read(
        "a.csv",
        "Ticket,Article,Query,A,B,Key\n1,Al sat.,Who?,Al,Bo,A",
    );
    let mut found = Vec::from_iter(contents.columns.iter().map(|it| (&*it.name, it.field)));
    found.sort_unstable();
    let expected = [
        ("A", Some("options")),
        ("Article", Some("passage")),
        ("B", Some("options")),
        ("Key", Some("answer")),
        ("Query", Some("question")),
        ("Ticket", None),
    ];
    assert_eq!(found, expected);
}
