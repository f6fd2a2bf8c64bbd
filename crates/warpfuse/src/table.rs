//! Tables in any kind of file, as a [`Source`], and what an Arrow schema means for them: which
//! column a name is, which stored number a literal stands for, and which fields lie inside a nested
//! column. Every front end goes through here, so that all of them agree.
//!
//! ```
//! use arrow_schema::{DataType, Field, Schema};
//! use warpfuse::query::{Aggregate, Comparison, Literal, Query, Scalar};
//! use warpfuse::table;
//!
//! let schema = Schema::new(vec![Field::new("price", DataType::Decimal128(15, 2), false)]);
//! let query = Query::new().filter("price", Comparison::Lt, 0.07);
//! let stored = Query::new().filter(0, Comparison::Lt, Literal::Stored(7.into()));
//! assert_eq!(table::resolve(&query, &schema)?, stored);
//!
//! let sum = table::show(&schema, Aggregate::Sum(0), Some(Scalar::Int(1250)))?;
//! assert_eq!(sum.text, "12.50");
//! # Ok::<(), warpfuse::Error>(())
//! ```

mod batches;
mod bytes;
mod calendar;
mod condition;
pub(crate) mod decode;
mod domain;
mod inspect;
mod names;
mod nested;
mod number;
mod query;
mod reorder;
mod resolve;
mod selection;
mod short_form;
mod source;
mod sql;
pub(crate) mod stored;
mod syntax;
mod units;

pub use batches::Batches;
pub use bytes::Bytes;
pub use condition::Condition;
pub use domain::Shown;
pub use inspect::{ColumnInfo, Coverage, Outline};
pub use names::{position, select};
pub(crate) use nested::new_batch;
pub use nested::{leaves, map_batch, map_fields, map_leaf_types, map_leaves};
pub use resolve::{resolve, show};
pub use selection::Selection;
pub use source::{Encoded, Reading, RowGroup, RowGroups, Source};
pub use stored::Stored;
