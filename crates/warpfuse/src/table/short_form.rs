//! The short form of a condition: `COLUMN OP VALUE`, or `COLUMN between LOW and HIGH`.
//!
//! Neither a name nor a value needs quotes, even if it has spaces. A name may be in double quotes,
//! and a value in single quotes.

use crate::query::{
    Comparison::{self, *},
    Expr,
};

/// Longer spellings come before those that they start with.
const OPERATORS: [(&str, Comparison); 8] =
    [("<=", Le), (">=", Ge), ("<>", Ne), ("!=", Ne), ("==", Eq), ("=", Eq), ("<", Lt), (">", Gt)];

pub(super) struct ShortForm {
    pub column: String,
    comparisons: Vec<(Comparison, String)>,
}

impl ShortForm {
    pub fn to_expr(&self) -> Expr {
        Expr::all(
            self.comparisons.iter().map(|(how, value)| Expr::compare(&self.column, *how, value)),
        )
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.comparisons.iter().map(|(_, value)| value.as_str())
    }
}

pub(super) fn parse(text: &str) -> Option<ShortForm> {
    let text = text.trim();
    let (column, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted_name(quoted)?,
        None => {
            let ends = [text.find(['<', '>', '=', '!']), find_word(text, " between ")];
            let (name, rest) = text.split_at(ends.into_iter().flatten().min()?);
            (Some(name.trim_end()).filter(|name| !name.is_empty())?.to_owned(), rest)
        }
    };
    let rest = rest.trim_start();
    let comparisons = if find_word(rest, "between ") == Some(0) {
        let rest = &rest["between ".len()..];
        let (low, high) = rest.split_at(find_word(rest, " and ")?);
        vec![(Ge, literal(low)?), (Le, literal(&high[" and ".len()..])?)]
    } else {
        let split = |&(spelling, how)| Some((how, rest.strip_prefix(spelling)?));
        let (how, value) = OPERATORS.iter().find_map(split)?;
        vec![(how, literal(value)?)]
    };
    Some(ShortForm { column, comparisons })
}

/// The name that ends at the next lone `"`, and what follows it. Two in a row stand for one.
fn quoted_name(text: &str) -> Option<(String, &str)> {
    let mut rest = text.split_once('"')?.1;
    while let Some(more) = rest.strip_prefix('"') {
        rest = more.split_once('"')?.1;
    }
    Some((text[..text.len() - rest.len() - 1].replace("\"\"", "\""), rest))
}

fn literal(text: &str) -> Option<String> {
    let text = text.trim();
    let bare = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text);
    let is_one =
        !bare.is_empty() && [" and ", " or "].iter().all(|it| find_word(bare, it).is_none());
    is_one.then(|| bare.to_owned())
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    text.to_ascii_lowercase().find(word)
}
