//! Cells that span several rows, whose text is repeated in each of them.
//!
//! A cell that spans columns appears once.

use std::{collections::VecDeque, mem};

use scraper::node::Element;

/// The state of one group of rows, such as a `tbody`. No cell spans past the end of its group.
#[derive(Default)]
pub(super) struct RowSpans {
    /// The first column of the current row that no cell has taken yet.
    column: usize,
    /// The cells that reach into the current row and have not been repeated yet, from the left.
    from_above: VecDeque<Cell>,
    /// The cells that reach into the next row.
    to_below: VecDeque<Cell>,
}

struct Cell {
    column: usize,
    width: usize,
    rows_left: usize,
    text: String,
}

impl RowSpans {
    /// Returns the texts of the cells from above that come before the row's next cell.
    pub(super) fn before_cell(&mut self) -> Vec<String> {
        self.repeat(false)
    }

    /// Records the row's next cell.
    pub(super) fn add_cell(&mut self, cell: &Element, text: &str) {
        let span = |name| cell.attr(name)?.trim().parse::<u16>().ok().map(usize::from);
        let rows_left = match span("rowspan") {
            // Zero means all the remaining rows.
            Some(0) => usize::MAX,
            rows => rows.unwrap_or(1),
        };
        self.place(Cell {
            column: self.column,
            width: span("colspan").unwrap_or(1).max(1),
            rows_left,
            text: text.to_owned(),
        });
    }

    /// Returns the texts of the remaining cells from above, and moves on to the next row.
    pub(super) fn end_row(&mut self) -> Vec<String> {
        let texts = self.repeat(true);
        self.from_above = mem::take(&mut self.to_below);
        self.column = 0;
        texts
    }

    fn repeat(&mut self, to_the_end: bool) -> Vec<String> {
        let mut texts = Vec::new();
        while let Some(cell) = self
            .from_above
            .pop_front_if(|cell| to_the_end || cell.column <= self.column)
        {
            texts.push(cell.text.clone());
            self.place(cell);
        }
        texts
    }

    fn place(&mut self, mut cell: Cell) {
        self.column = self.column.max(cell.column + cell.width);
        cell.rows_left -= 1;
        if cell.rows_left > 0 {
            self.to_below.push_back(cell);
        }
    }
}
