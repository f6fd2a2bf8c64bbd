//! What a sequence of values means.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use warpfuse::{
    DType,
    file::{Attributes, Entry, Order},
};

use crate::report::shape_text;

/// The attribute of an array of `u8` that names the type its bytes stand for.
const TYPE_KEY: &str = "warpfuse.type";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayLayout {
    pub dtype: DType,
    /// For a type that the codec lacks, such as `bool` or `f8_e4m3`, its name. `dtype` is then `u8`.
    pub foreign_type: Option<String>,
    /// The extents, in the order of an element's indices.
    pub shape: Vec<usize>,
    pub order: Order,
}

impl ArrayLayout {
    /// A layout that is row-major wherever the order makes no difference.
    pub fn new(dtype: DType, shape: Vec<usize>, order: Order) -> Self {
        let matters = !shape.contains(&0) && shape.iter().filter(|&&extent| extent > 1).count() > 1;
        let order = if matters { order } else { Order::RowMajor };
        Self { dtype, foreign_type: None, shape, order }
    }

    /// The layout of values of the type called `name`, which are bytes if the codec lacks that type.
    pub fn with_type_name(name: &str, shape: Vec<usize>, order: Order) -> Self {
        let dtype = name.parse().ok();
        let foreign_type = dtype.is_none().then(|| name.to_lowercase());
        Self { foreign_type, ..Self::new(dtype.unwrap_or(DType::U8), shape, order) }
    }

    /// The layout of an entry that is an array.
    pub fn of(entry: &Entry) -> Option<Self> {
        let array = entry.as_array()?;
        let foreign_type = (entry.attributes.get(TYPE_KEY))
            .filter(|_| array.dtype() == DType::U8)
            .map(|name| String::from_utf8_lossy(name).into_owned());
        Some(Self {
            foreign_type,
            ..Self::new(array.dtype(), array.shape().to_vec(), array.order())
        })
    }

    /// Adds to an entry's attributes what [`ArrayLayout::of`] will need.
    pub fn annotate(&self, attributes: &mut Attributes) {
        if let Some(name) = &self.foreign_type {
            attributes.insert(TYPE_KEY.to_owned(), name.clone().into_bytes());
        }
    }

    /// The same type and order with another shape.
    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        Self { foreign_type: self.foreign_type.clone(), ..Self::new(self.dtype, shape, self.order) }
    }

    /// Whether the array is the bytes of values that are not a byte each, such as `c64` or `f4`.
    /// Its shape then counts bytes, not values.
    pub fn is_packed(&self) -> bool {
        self.foreign_type.as_ref().is_some_and(|name| name != "bool" && !name.starts_with("f8_"))
    }

    pub fn type_name(&self) -> String {
        self.foreign_type.clone().unwrap_or_else(|| self.dtype.to_string())
    }

    pub fn to_json(&self) -> Value {
        let order = if self.order == Order::ColumnMajor { "F" } else { "C" };
        json!({ "dtype": self.type_name(), "shape": self.shape, "order": order })
    }

    /// The bytes that the values take.
    pub fn raw_len(&self) -> Result<u64> {
        let times = |len: u64, &extent: &usize| len.checked_mul(extent as u64);
        let len = self.shape.iter().try_fold(self.dtype.size() as u64, times);
        len.with_context(|| format!("an array of {self} is too large to address"))
    }
}

impl fmt::Display for ArrayLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::ColumnMajor { " in Fortran order" } else { "" };
        write!(f, "{} {}{order}", shape_text(&self.shape), self.type_name())
    }
}
