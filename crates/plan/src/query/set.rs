//! Sets of keys or of strings, as the edges of their ranges.

use std::ops::Not;

use super::Comparison;

/// The values that have an odd number of edges at or below them. `T::default()` is the least value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Set<T> {
    edges: Vec<T>,
}

impl<T: Ord + Default + Clone> Set<T> {
    /// The values in any of some ranges, each with its end if it has one.
    pub(super) fn of(ranges: impl IntoIterator<Item = (T, Option<T>)>) -> Self {
        let (mut ranges, mut edges) = (Vec::from_iter(ranges), Vec::new());
        ranges.retain(|(start, end)| end.as_ref().is_none_or(|end| start < end));
        ranges.sort();
        for (start, end) in ranges {
            let joined = edges.pop_if(|last_end| start <= *last_end);
            edges.extend(joined.is_none().then_some(start));
            let Some(end) = end else { break };
            edges.extend(joined.max(Some(end)));
        }
        Self { edges }
    }

    /// Its edges, which rise.
    pub fn edges(&self) -> &[T] {
        &self.edges
    }

    pub(super) fn or(&self, other: &Self) -> Self {
        Self::of(self.ranges().chain(other.ranges()))
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        !(!self.clone()).or(&!other.clone())
    }

    /// Whether it has any value from `least` up to and including `greatest`.
    pub(super) fn meets(&self, least: &T, greatest: &T) -> bool {
        let n_up_to = |value| self.edges.partition_point(|edge| edge <= value);
        n_up_to(least) % 2 == 1 || n_up_to(least) != n_up_to(greatest)
    }

    fn ranges(&self) -> impl Iterator<Item = (T, Option<T>)> {
        self.edges.chunks(2).map(|pair| (pair[0].clone(), pair.get(1).cloned()))
    }
}

impl<T: Default + PartialEq> Not for Set<T> {
    type Output = Self;

    fn not(mut self) -> Self {
        match self.edges.first() == Some(&T::default()) {
            true => drop(self.edges.remove(0)),
            false => self.edges.insert(0, T::default()),
        }
        self
    }
}

impl Set<u64> {
    /// Whether it has `key`.
    #[inline]
    pub fn holds(&self, key: u64) -> bool {
        self.edges.partition_point(|&edge| edge <= key) % 2 == 1
    }
}

impl Set<Vec<u8>> {
    /// Whether it has `text`.
    pub fn holds(&self, text: &[u8]) -> bool {
        self.edges.partition_point(|edge| edge[..] <= *text) % 2 == 1
    }

    pub(super) fn just<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self::of(strings.into_iter().map(|text| (text.to_vec(), Some(successor(text)))))
    }

    pub(super) fn comparing(how: Comparison, text: &[u8]) -> Self {
        match how {
            Comparison::Eq => Self::just([text]),
            Comparison::Ge => Self::of([(text.to_vec(), None)]),
            Comparison::Gt => Self::of([(successor(text), None)]),
            Comparison::Ne | Comparison::Lt | Comparison::Le => !Self::comparing(!how, text),
        }
    }

    pub(super) fn starting_with(prefix: &[u8]) -> Self {
        let last = prefix.iter().rposition(|&byte| byte < u8::MAX);
        let end = last.map(|at| [&prefix[..at], &[prefix[at] + 1]].concat());
        Self::of([(prefix.to_vec(), end)])
    }
}

/// The least string that is greater.
fn successor(text: &[u8]) -> Vec<u8> {
    [text, &[0]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_join_and_meet_as_their_members_do() {
        let of_bits = |bits: u64| {
            let members = (0..6).filter(|member| bits >> member & 1 == 1);
            Set::of(members.map(|member| (member, (member < 5).then_some(member + 1))))
        };
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(of_bits(a).or(&of_bits(b)), of_bits(a | b));
            assert_eq!(of_bits(a).and(&!of_bits(b)), of_bits(a & !b));
            assert_eq!(of_bits(a).holds(b), a >> b.min(5) & 1 == 1);
            assert_eq!(of_bits(a).meets(&2, &4), a & 0b11100 != 0);
        }
    }

    #[test]
    fn a_prefix_may_end_in_the_greatest_byte() {
        let holds = |prefix: &[u8], text: &[u8]| Set::starting_with(prefix).holds(text);
        assert!(holds(b"a\xff", b"a\xff\xff") && holds(b"\xff", b"\xff\0") && holds(b"", b""));
        assert!(!holds(b"a\xff", b"b") && !holds(b"a\xff", b"a\xfe\xff") && !holds(b"ab", b"a"));
    }
}
