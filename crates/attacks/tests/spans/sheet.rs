//! The review sheet, written and read back.

use cvcqa_attacks::Attack::{self, AddVerb};
use cvcqa_attacks::{AttackedSet, Attacker, Position, SheetError, SkipReason};
use cvcqa_data::Example;

use crate::fixture::{attacker, example};

const PASSAGE: &str = "Ada Lund won the prize. It rained.";
const QUESTION: &str = "Who won the prize?";

fn examples(ids: &[&str]) -> Vec<Example> {
    (ids.iter()
        .map(|id| example(id, PASSAGE, QUESTION, "Ada Lund")))
    .collect()
}

fn read_with(
    attacker: &Attacker,
    examples: &[Example],
    sheet: &[u8],
) -> Result<AttackedSet, SheetError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("review.csv");
    std::fs::write(&path, sheet).unwrap();
    attacker.apply_reviewed(AddVerb, examples, &path)
}

fn read(ids: &[&str], sheet: impl AsRef<[u8]>) -> Result<AttackedSet, SheetError> {
    read_with(&Attacker::default(), &examples(ids), sheet.as_ref())
}

/// Checks each error's line and the start of its cause.
fn assert_errors(ids: &[&str], sheet: impl AsRef<[u8]>, expected: &[(usize, &str)]) {
    let message = read(ids, sheet).unwrap_err().to_string();
    assert_eq!(message.lines().count(), 1 + expected.len(), "{message}");
    for (found, (line, cause)) in message.lines().skip(1).zip(expected) {
        assert!(
            found.contains(&format!("review.csv, line {line}: {cause}")),
            "{message}"
        );
    }
}

#[test]
fn an_accepted_sheet_gives_the_drafted_set_and_holds_no_formula() {
    let ids = [
        "=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=a", "'a", "007", "7", "1e5", "Mar-1", "é,\"\n",
    ];
    let mut examples = examples(&ids);
    examples.push(example("p", "=cmd|x\n-5 won.", "Who won the prize?", "-5"));
    let mut sheet = Vec::new();
    let drafter = attacker(3).at(Position::Random);
    let drafted = drafter
        .review_sheet(AddVerb, &examples, &mut sheet)
        .unwrap();
    assert_eq!(drafted, drafter.apply(AddVerb, &examples));
    assert_eq!(drafted.examples.len(), examples.len());
    assert!(sheet.starts_with("\u{feff}".as_bytes()));

    let mut reader = csv::Reader::from_reader(&sheet[..]);
    let header = reader.headers().unwrap().clone();
    let names = [
        "id",
        "question",
        "gold answer",
        "fake answer",
        "sentence",
        "verdict",
        "passage",
    ];
    assert_eq!(header, names[..]);
    let mut reviewed = csv::Writer::from_writer(Vec::new());
    reviewed.write_record(&header).unwrap();
    for row in reader.records() {
        let row = row.unwrap();
        let mut cells: Vec<_> = row.iter().collect();
        for cell in &cells {
            assert!(
                !cell.starts_with(['=', '+', '-', '@', '\t', '\r']),
                "{cell:?}"
            );
            assert!(cell.parse::<f64>().is_err(), "{cell:?}");
        }
        assert!(cells[4].to_lowercase().contains(&cells[3].to_lowercase()));
        cells[5] = "accept";
        reviewed.write_record(cells).unwrap();
    }
    let without_wordnet = Attacker::new(3).at(Position::Random);
    let reviewed = read_with(&without_wordnet, &examples, &reviewed.into_inner().unwrap());
    assert_eq!(reviewed.unwrap(), drafted);
}

#[test]
fn edits_are_used_and_the_rest_is_counted() {
    let sheet = "id,question,sentence,verdict\n\
        b,Who won the prize?,'=Bo lost it.,Y\n\
        a,Who won the prize?, Al lost it. ,ACCEPT\n\
        c,Who won the prize?,Ada Lund lost it.,no\n\
        d,Who won the prize?,Cy lost it.\n";
    let set = read(&["a", "b", "c", "d", "e"], sheet).unwrap();
    let added: Vec<_> = (set.examples.iter().map(|it| &it.passage()[PASSAGE.len()..])).collect();
    assert_eq!(added, [" Al lost it.", " =Bo lost it."]);
    assert_eq!(set.sources, [0, 1]);
    let reasons = [
        SkipReason::NotInSheet,
        SkipReason::Unreviewed,
        SkipReason::Rejected,
    ];
    assert_eq!(set.skipped, reasons.map(|reason| (reason, 1)));
}

#[test]
fn sheets_are_read_as_spreadsheets_save_them() {
    let tabs = "\u{feff}id\tquestion\tsentence\tverdict\r\na\tWho won the prize?\tZoë, too; lost.\tyes\r\n";
    let sheets: [Vec<u8>; 5] = [
        tabs.into(),
        tabs.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        tabs.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        tabs.replace("\r\n", "\r").into(),
        "sep=;\r\n;;;;\r\n Verdict ;Notes;SENTENCE;Id;Question\r\n\r\n\
            yes;a, b;\"Zoë, too; lost.\";a ;Who won  the prize? \r\n;;;;\r\n"
            .into(),
    ];
    for sheet in sheets {
        let set = read(&["a"], sheet).unwrap();
        assert_eq!(
            set.examples[0].passage(),
            format!("{PASSAGE} Zoë, too; lost.")
        );
    }
}

#[test]
fn every_error_is_listed_with_its_line() {
    let sheet = "id,question,sentence,verdict\r\n\
        a,Who won the prize?,\"Al\nlost.\",yes\r\n\
        \r\n\
        a,Who won the prize?,Al lost.,yes\r\n\
        z,Who won the prize?,Al lost.,maybe\r\n\
        b,Who lost?,Al lost.,yes\r\n\
        c,Who won the prize?, ,yes\r\n\
        d,Who won the prize?,ADA LUND's aunt lost.,yes\r\n";
    let expected = [
        (5, "the id \"a\" is repeated from line 2"),
        (6, "unknown id \"z\""),
        (6, "unknown verdict \"maybe\""),
        (7, "the question no longer matches"),
        (8, "the sentence is accepted but empty"),
        (9, "the sentence contains the gold answer \"Ada Lund\""),
    ];
    assert_errors(&["a", "b", "c", "d"], sheet, &expected);
}

#[test]
fn an_id_that_a_spreadsheet_rewrote_is_never_taken_for_another() {
    let sheet = |id| format!("id,question,sentence,verdict\n{id},{QUESTION},Al lost.,yes\n");
    assert_errors(
        &["007", "7"],
        sheet("7"),
        &[(2, "the id \"7\" is ambiguous")],
    );
    assert_errors(
        &["1e5"],
        sheet("1.00E+05"),
        &[(2, "unknown id \"1.00E+05\"; a spreadsheet")],
    );
    assert_eq!(read(&["007", "7"], sheet("'7")).unwrap().sources, [1]);
    assert_eq!(read(&["8", "7"], sheet("7")).unwrap().sources, [1]);
}

#[test]
fn a_file_that_is_no_sheet_is_refused() {
    let missing = [
        (1, "the column \"sentence\" is missing"),
        (1, "the column \"verdict\" is missing"),
    ];
    assert_errors(&[], "id;question\n", &missing);
    assert_errors(
        &[],
        "id,question,sentence,verdict,ID\n",
        &[(1, "more than one column")],
    );
    assert_errors(
        &[],
        b"id,question,sentence,verdict\nZo\xeb,\n",
        &[(2, "the text is not UTF-8")],
    );
    assert_errors(&[], b"PK\x03\x04", &[(1, "this is a workbook")]);
    assert!(matches!(read(&[], ""), Err(SheetError::Faults { faults, .. }) if faults.len() == 4));
    let absent = Attacker::default().apply_reviewed(AddVerb, &[], "absent.csv".as_ref());
    assert!(absent.unwrap_err().to_string().contains("absent.csv"));
}

#[test]
fn choice_attacks_have_no_sheet() {
    let error = attacker(0)
        .review_sheet(Attack::Adv1, &[], Vec::new())
        .unwrap_err();
    assert!(error.to_string().starts_with("adv1 drafts no sentences"));
    let error = attacker(0).apply_reviewed(Attack::Adv1, &[], "any.csv".as_ref());
    assert!(matches!(error, Err(SheetError::NoSentences { .. })));
}
