//! What the values of an array in a file mean.

use std::fmt;

use super::{Attributes, Entry, Order, Result, invalid};
use crate::{DType, Meaning, StoredType};

/// The attribute that names the type which an array's values stand for. It is written for complex
/// numbers, times and foreign types. Older files also have it for `bool` and the 8-bit floats.
const TYPE_KEY: &str = "warpfuse.type";

/// An array's type, shape and order. It displays as `100x500 f32`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayLayout {
    /// The type of the values.
    pub ty: StoredType,
    /// The extents, in the order of an element's indices.
    pub shape: Vec<usize>,
    /// The order in which the values follow one another.
    pub order: Order,
}

impl ArrayLayout {
    /// A layout that is row-major wherever the order makes no difference.
    pub fn new(ty: StoredType, shape: Vec<usize>, order: Order) -> Self {
        let matters = !shape.contains(&0) && shape.iter().filter(|&&extent| extent > 1).count() > 1;
        Self { ty, shape, order: if matters { order } else { Order::RowMajor } }
    }

    /// The layout of an entry, if that is an array.
    pub fn of(entry: &Entry) -> Option<Self> {
        let array = entry.as_array()?;
        let (dtype, order) = (array.dtype(), array.order());
        let mut shape = order.slowest_first(array.shape());
        let name = entry.attributes.get(TYPE_KEY).map(|name| String::from_utf8_lossy(name));
        let meaning = name.as_ref().and_then(|name| name.parse::<Meaning>().ok());
        let ty = match (name, meaning.filter(|it| it.dtype() == dtype)) {
            (Some(name), _) if dtype == DType::U8 => StoredType::of_bytes(name.into()),
            (_, Some(it)) if !it.is_complex() || shape.pop_if(|last| *last == 2).is_some() => {
                it.into()
            }
            _ => dtype.into(),
        };
        Some(Self::new(ty, order.slowest_first(&shape), order))
    }

    /// The extents of the [numbers that the values are coded as](StoredType::dtype), slowest first.
    pub fn coded_shape(&self) -> Vec<usize> {
        self.ty.coded_shape(&self.order.slowest_first(&self.shape))
    }

    /// Whether this is how a file stores an array that has the layout `original`. The layouts need
    /// not be equal, because older files hold some types, such as `c64`, as a row of bytes.
    pub fn stores(&self, original: &Self) -> bool {
        let is_as_bytes = self.ty.is_packed() && self.ty.to_string() == original.ty.to_string();
        self == original || (is_as_bytes && self.raw_len().ok() == original.raw_len().ok())
    }

    /// The same type and order with another shape.
    #[must_use]
    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        Self::new(self.ty.clone(), shape, self.order)
    }

    /// The bytes that the values take.
    ///
    /// # Errors
    /// If they are too many to count.
    pub fn raw_len(&self) -> Result<u64> {
        let times = |len: u64, &extent: &usize| len.checked_mul(extent as u64);
        let len = self.shape.iter().try_fold(self.ty.size() as u64, times);
        len.ok_or_else(|| invalid(format!("an array of {self} is too large to address")))
    }

    /// Adds to a new entry's attributes what [`of`](Self::of) will need.
    pub(super) fn annotate(&self, attributes: &mut Attributes) {
        let is_named = self.ty.is_foreign() || self.ty.meaning().is_some();
        attributes.extend(is_named.then(|| (TYPE_KEY.into(), self.ty.to_string().into())));
    }
}

impl fmt::Display for ArrayLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents = Vec::from_iter(self.shape.iter().map(usize::to_string)).join("x");
        let shape = if self.shape.is_empty() { "scalar" } else { &extents };
        let unit = if self.ty.is_packed() { " bytes of" } else { "" };
        let order = if self.order == Order::ColumnMajor { " in Fortran order" } else { "" };
        write!(f, "{shape}{unit} {}{order}", self.ty)
    }
}
