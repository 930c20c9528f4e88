//! The examples that an audit's findings affect, as a table.

use cvcqa_attacks::spreadsheet_cell;
use cvcqa_engine::Finding;

/// The header line of the CSV table of affected examples.
pub const ITEMS_HEADER: &str = "id,finding,subject,evidence";

/// Renders CSV with a row for each example of each finding. A cell that a spreadsheet would take for a
/// formula begins with an apostrophe.
pub fn items(findings: &[Finding]) -> String {
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut write = |row: [String; 4]| table.write_record(row).expect("memory can be written to");
    for finding in findings {
        let kind = serde_json::json!(finding.kind);
        for item in &finding.items {
            let row = [
                &*item.id,
                kind.as_str().unwrap_or_default(),
                &finding.subject,
                &item.evidence,
            ];
            // A number stays as it is, so that it still matches the data's id.
            write(row.map(|cell| {
                if cell.bytes().all(|byte| byte.is_ascii_digit()) {
                    cell.into()
                } else {
                    spreadsheet_cell(cell)
                }
            }));
        }
    }
    let rows = table.into_inner().unwrap_or_default();
    format!("{ITEMS_HEADER}\n{}", String::from_utf8_lossy(&rows))
}
