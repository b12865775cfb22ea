//! Writes typed lines as a Parquet file, a row group at a time. All text is masked here, so no column can miss it.

use std::marker::PhantomData;
use std::sync::Arc;

use annals_query::Result;
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, FixedLenByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use rayon::prelude::*;

use super::cell::{Cell, Kind};
use super::output::Upload;
use crate::mask::{Masked, Masker};

/// About how many bytes of cells make a row group.
const ROW_GROUP_SIZE: usize = 16 << 20;

/// One row of a table.
pub(super) trait Line {
    const TABLE: &str;
    const COLUMNS: &[(&str, Kind)];

    fn cells(self) -> Vec<Cell>;
}

/// Declares a [`Line`] whose fields are the columns.
macro_rules! columns {
    ($name:ident in $table:literal { $($column:ident: $type:ty,)* }) => {
        pub(super) struct $name { $($column: $type),* }

        impl super::table::Line for $name {
            const TABLE: &str = $table;
            const COLUMNS: &[(&str, super::cell::Kind)] =
                &[$((stringify!($column), <$type as super::cell::Field>::KIND)),*];

            fn cells(self) -> Vec<super::cell::Cell> {
                vec![$(super::cell::Field::cell(self.$column)),*]
            }
        }
    };
}
pub(super) use columns;

pub(super) struct Table<'a, L> {
    file: SerializedFileWriter<Vec<u8>>,
    upload: Upload<'a>,
    rows: Vec<Vec<Cell>>,
    size: usize,
    masker: Masker,
    line: PhantomData<L>,
}

impl<'a, L: Line> Table<'a, L> {
    pub(super) fn new(upload: Upload<'a>, masker: Masker) -> Result<Self> {
        let columns: String = L::COLUMNS.iter().map(|&(name, kind)| declaration(name, kind)).collect();
        // zstd finds the repeats that a dictionary would, without hashing every long text.
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .build();
        let file = parse_message_type(&format!("message {} {{ {columns} }}", L::TABLE))
            .and_then(|schema| SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)))
            .map_err(|cause| upload.failed(&cause))?;
        Ok(Self { file, upload, rows: Vec::new(), size: 0, masker, line: PhantomData })
    }

    pub(super) fn push(&mut self, line: L) -> Result<()> {
        let cells = line.cells();
        self.size += cells.iter().map(Cell::size).sum::<usize>();
        self.rows.push(cells);
        if self.size < ROW_GROUP_SIZE { Ok(()) } else { self.flush() }
    }

    /// Publishes the file.
    pub(super) fn finish(mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.flush()?;
        }
        self.upload.write(self.file.into_inner().map_err(|cause| self.upload.failed(&cause))?)?;
        self.upload.finish()
    }

    fn flush(&mut self) -> Result<()> {
        let masker = &self.masker;
        let rows = self.rows.par_drain(..).map(|row| masker.mask(row)).collect();
        self.write_row_group(rows).map_err(|cause| self.upload.failed(&cause))?;
        self.size = 0;
        // The file counts its offsets itself, so the bytes can be taken from under it.
        self.upload.write(std::mem::take(self.file.inner_mut()))
    }

    fn write_row_group(&mut self, rows: Vec<Masked<Vec<Cell>>>) -> Result<(), ParquetError> {
        let mut rows: Vec<_> = rows.into_iter().map(Masked::into_inner).collect();
        let mut group = self.file.next_row_group()?;
        for (at, &(_, kind)) in L::COLUMNS.iter().enumerate() {
            let Some(mut column) = group.next_column()? else { break };
            write_column(&mut column, kind, rows.iter_mut().map(|row| std::mem::take(&mut row[at])))?;
            column.close()?;
        }
        group.close().map(drop)
    }
}

fn declaration(name: &str, kind: Kind) -> String {
    match kind {
        Kind::Flag => format!("optional boolean {name};"),
        Kind::Number => format!("optional int64 {name};"),
        Kind::Time => format!("optional int64 {name} (TIMESTAMP(MILLIS,true));"),
        Kind::Dollars => format!("optional fixed_len_byte_array(16) {name} (DECIMAL(38,12));"),
        Kind::Text => format!("optional binary {name} (STRING);"),
        Kind::Texts => {
            format!(
                "required group {name} (LIST) {{ repeated group list {{ required binary element (STRING); }} }}"
            )
        }
    }
}

fn write_column(
    column: &mut SerializedColumnWriter<'_>,
    kind: Kind,
    cells: impl Iterator<Item = Cell>,
) -> Result<usize, ParquetError> {
    let bytes = |text: String| ByteArray::from(text.into_bytes());
    match kind {
        Kind::Flag => write_values::<BoolType>(column, cells.map(Cell::into_flag)),
        Kind::Number | Kind::Time => write_values::<Int64Type>(column, cells.map(Cell::into_number)),
        Kind::Dollars => {
            let digits = |cell: Cell| Some(cell.into_trillionths()?.to_be_bytes().to_vec().into());
            write_values::<FixedLenByteArrayType>(column, cells.map(digits))
        }
        Kind::Text => write_values::<ByteArrayType>(column, cells.map(|cell| cell.into_text().map(bytes))),
        Kind::Texts => {
            let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
            for texts in cells.map(Cell::into_texts) {
                // An empty list takes one slot too, in which nothing is defined.
                for at in 0..texts.len().max(1) {
                    definitions.push(i16::from(!texts.is_empty()));
                    repetitions.push(i16::from(at > 0));
                }
                values.extend(texts.into_iter().map(bytes));
            }
            column.typed::<ByteArrayType>().write_batch(&values, Some(&definitions), Some(&repetitions))
        }
    }
}

fn write_values<T: DataType>(
    column: &mut SerializedColumnWriter<'_>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<usize, ParquetError> {
    let mut definitions = Vec::new();
    let values: Vec<_> = cells.inspect(|it| definitions.push(i16::from(it.is_some()))).flatten().collect();
    column.typed::<T>().write_batch(&values, Some(&definitions), None)
}
