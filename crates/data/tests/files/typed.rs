//! Workbooks and Parquet files, whose cells have types. openpyxl and pyarrow wrote the fixtures.

use cvcqa_data::{Label, ReadOptions, data_files};

use crate::{ids, lines, problems, read, read_with};

/// Notes, a quiz below a title with a merged passage and formatted numbers, and a spare sheet.
pub(crate) const WORKBOOK: &[u8] = include_bytes!("quiz.xlsx");
/// Compressed with Brotli. Its labels are 0, 1 and -1, and their names start with contradiction.
const CLASSES: &[u8] = include_bytes!("classes.parquet");
/// Two row groups, whose dictionary-coded passages include a null.
const DICTIONARY: &[u8] = include_bytes!("dictionary.parquet");

#[test]
fn a_workbook_is_read_as_its_cells_are_shown() {
    let contents = read("a.xlsx", WORKBOOK);
    assert_eq!(ids(&contents), ["7", "8", "9"]);
    assert!(problems(&contents)[0].contains("only the sheet Quiz is read, and not Spare"));
    assert_eq!(
        lines(contents),
        [
            "passage:Prices fell by 50%.,question:By how much?,options:[50%,1.5%],answer:0}",
            "passage:Prices fell by 50%.,question:At what price?,options:[$1,200,1.10],answer:1}",
            "passage:It opened in May.,question:When?,options:[2021-05-03,0.3],answer:0}",
        ]
    );
}

#[test]
fn a_folder_gives_its_workbooks_only_if_it_has_no_other_data() {
    let folder = tempfile::tempdir().unwrap();
    let [workbook, lock, table] = ["a.xlsx", "~$a.xlsx", "a.csv"].map(|it| folder.path().join(it));
    std::fs::write(&workbook, WORKBOOK).unwrap();
    std::fs::write(lock, "").unwrap();
    assert_eq!(data_files(folder.path()).unwrap(), [workbook]);
    std::fs::write(&table, "").unwrap();
    assert_eq!(data_files(folder.path()).unwrap(), [table]);
}

#[test]
fn parquet_labels_have_the_files_own_names_unless_others_are_given() {
    let labels = |options: &ReadOptions| {
        let contents = read_with("a.parquet", CLASSES, options).unwrap();
        assert_eq!(contents.problems, []);
        Vec::from_iter(
            contents
                .examples
                .iter()
                .map(|it| it.as_pair().unwrap().label),
        )
    };
    let mut options = ReadOptions::default();
    assert_eq!(
        labels(&options),
        [Some(Label::Contradiction), Some(Label::Entailment), None]
    );
    options.labels = vec![Label::Neutral, Label::Contradiction];
    assert_eq!(
        labels(&options),
        [Some(Label::Neutral), Some(Label::Contradiction), None]
    );
}

#[test]
fn parquet_passages_stay_with_their_rows_past_nulls_and_row_groups() {
    let contents = read("a.parquet", DICTIONARY);
    let passages = Vec::from_iter(
        contents
            .examples
            .iter()
            .map(|it| (it.passage(), it.variant_of())),
    );
    assert_eq!(
        passages,
        [
            ("Ivo left.", None),
            ("Una ran.", Some("b")),
            ("Ivo left.", None)
        ]
    );
    assert_eq!(problems(&contents), ["row 3: `passage` is missing"]);
}
