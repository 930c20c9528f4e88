//! The passage column of a Parquet file. The library's rows would copy a passage for each question,
//! even where the file's dictionary holds it once.

use std::collections::HashMap;

use parquet::basic::Type as PhysicalType;
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::ParquetError;
use parquet::file::reader::FileReader;
use parquet::schema::types::Type;
use serde_json::Value;

use crate::read::columns::{Field, Keys, Mapping};
use crate::read::passage::Passage;
use crate::read::values::Record;

/// How much text is remembered, so that a stream of distinct passages does not fill memory.
const REMEMBERED_BYTES: usize = 32 << 20;

pub(super) struct Passages {
    file: Box<dyn FileReader>,
    name: String,
    /// Its index among the top-level columns.
    position: usize,
    /// Its index among the columns of all levels.
    leaf: usize,
    next_group: usize,
    column: Option<ColumnReaderImpl<ByteArrayType>>,
    /// By address and length. The bytes are kept so that no other passage gets their address.
    remembered: HashMap<(usize, usize), (ByteArray, Option<Passage>)>,
    remembered_bytes: usize,
}

impl Passages {
    /// `None` unless the passages are a top-level column of text.
    pub(super) fn new(file: Box<dyn FileReader>, mapping: &Mapping) -> Option<Self> {
        let schema = file.metadata().file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        let mut names: Record = fields
            .iter()
            .map(|it| (it.name().to_owned(), "".into()))
            .collect();
        let name = Keys::new(&mut names, mapping).get(Field::Passage)?.clone();
        let position = fields.iter().position(|field| field.name() == name)?;
        let leaf = schema.columns().iter().position(|column| {
            column.path().parts() == std::slice::from_ref(&name)
                && column.physical_type() == PhysicalType::BYTE_ARRAY
                && column.max_rep_level() == 0
        })?;
        (fields.len() > 1).then_some(())?;
        Some(Self {
            file,
            name,
            position,
            leaf,
            next_group: 0,
            column: None,
            remembered: HashMap::new(),
            remembered_bytes: 0,
        })
    }

    pub(super) fn other_columns(&self) -> Result<Type, ParquetError> {
        let schema = self.file.metadata().file_metadata().schema();
        let mut fields = schema.get_fields().to_vec();
        fields.remove(self.position);
        Type::group_type_builder(schema.name())
            .with_fields(fields)
            .build()
    }

    /// Reads the passage of the next row, and puts its column back into that row's `record`.
    pub(super) fn next_for(
        &mut self,
        record: &mut Record,
    ) -> Result<Option<(String, Passage)>, ParquetError> {
        let passage = self.next_bytes()?.and_then(|bytes| self.passage(bytes));
        let placeholder = passage.as_ref().map_or(Value::Null, |_| "".into());
        record.shift_insert(
            self.position.min(record.len()),
            self.name.clone(),
            placeholder,
        );
        Ok(passage.map(|passage| (self.name.clone(), passage)))
    }

    /// `None` for a null.
    fn next_bytes(&mut self) -> Result<Option<ByteArray>, ParquetError> {
        let mut values = Vec::new();
        loop {
            if let Some(column) = &mut self.column
                && column
                    .read_records(1, Some(&mut Vec::new()), None, &mut values)?
                    .0
                    == 1
            {
                return Ok(values.pop());
            }
            if self.next_group == self.file.num_row_groups() {
                return Err(ParquetError::General(format!(
                    "the column {} is too short",
                    self.name
                )));
            }
            let column = self
                .file
                .get_row_group(self.next_group)?
                .get_column_reader(self.leaf)?;
            self.column = Some(get_typed_column_reader(column));
            self.next_group += 1;
        }
    }

    fn passage(&mut self, bytes: ByteArray) -> Option<Passage> {
        if self.remembered_bytes > REMEMBERED_BYTES {
            self.remembered.clear();
            self.remembered_bytes = 0;
        }
        let address = (bytes.data().as_ptr().addr(), bytes.len());
        let (_, passage) = self.remembered.entry(address).or_insert_with(|| {
            self.remembered_bytes += bytes.len() + size_of::<ByteArray>();
            let passage = bytes.as_utf8().ok().map(Passage::new);
            (bytes, passage)
        });
        passage.clone()
    }
}
