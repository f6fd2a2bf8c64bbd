//! Answers a query from a file's own buffers.

use std::ops::Range;

use warpfuse::Device;
use warpfuse::column::{Column, Tree, Type};
use warpfuse::query::{Answer, Query};

use crate::error::invalid;
use crate::read::check_len;
use crate::{Bytes, Coverage, File, Result};

impl File {
    /// Answers a query, whose names and literals are [resolved](warpfuse::table::resolve) by the
    /// schema. No other column is read. In the answer, a decimal, a date or a time is the integer
    /// that Arrow holds for it.
    ///
    /// # Errors
    /// If a row group would take more than `max_len` bytes to decode, as for [`read`](Self::read).
    /// Also if a column is missing or no tree holds it, if the file is damaged, or if an exact sum
    /// [overflows](warpfuse::Error::Overflow).
    pub fn query(
        &self,
        device: &Device,
        query: &Query,
        max_len: u64,
    ) -> Result<(Answer, Coverage)> {
        let query = &warpfuse::table::resolve(query, self.schema())?;
        let (named, mut coverage) = (query.columns(), Coverage::default());
        let groups = self.row_groups(&named)?;
        let groups = groups.map(|rows| self.row_group(rows, &named, max_len, &mut coverage));
        Ok((device.query_each(query, groups)?, coverage))
    }

    /// Each of the `named` columns at its position. Blanks fill the others, and give the length.
    fn row_group(
        &self,
        rows: Range<u64>,
        named: &[usize],
        max_len: u64,
        coverage: &mut Coverage,
    ) -> Result<Vec<Column<Bytes>>> {
        let n_rows = rows.end - rows.start;
        let blank = Column::booleans(n_rows, Tree::constant(Type::U8, n_rows.div_ceil(8), 0)?)?;
        let mut columns = vec![blank; named.last().map_or(1, |last| last + 1)];
        for &idx in named {
            let (mapped, field) = (self.map(rows.clone(), idx)?, self.schema().field(idx));
            let (name, data_type) = (field.name(), field.data_type());
            let no_tree = || invalid(format!("no tree holds the {data_type} of column {name:?}"));
            columns[idx] = mapped.column.ok_or_else(no_tree)?;
            *coverage += &mapped.coverage;
        }
        check_len(named.iter().map(|&idx| &columns[idx]), max_len)?;
        Ok(columns)
    }
}
