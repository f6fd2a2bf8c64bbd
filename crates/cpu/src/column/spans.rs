//! The readers of `offsets` and `tokens`, which spread each chunk of a child over a span of rows.

use warpfuse_plan::{Error, Result, column::Tree, memory};

use super::{
    chunks::{Reader, open},
    decode::{collect, collect_positions},
    word::{CHUNK, Chunk, Word},
};
use crate::{bits::with_bits, simd::vectorised};

type Node<'a> = &'a Tree<&'a [u8]>;

pub(super) fn open_offsets<'a, W: Word>(
    lengths: Node<'a>,
    sizes: Node<'a>,
    total: u64,
) -> Result<Reader<'a, W>> {
    let (starts, n_pieces) = (starts(sizes, total)?, lengths.len());
    let (mut read, mut lengths) = (open_up_to(lengths, u32::MAX)?, Box::new(Chunk::new()));
    Ok(Box::new(move |chunk_idx, rows| {
        if let Some(&[mut next, end]) = starts[chunk_idx as usize..].first_chunk() {
            read(chunk_idx, &mut lengths);
            for (row, &length) in rows.iter_mut().zip(lengths.iter()) {
                *row = W::truncate(next.min(end));
                next += u64::from(length);
            }
        }
        if let Some(last) = rows.get_mut((n_pieces - chunk_idx * CHUNK as u64) as usize) {
            *last = W::truncate(total);
        }
    }))
}

/// The `len` bytes of a `tokens` node. `W` is a byte.
pub(super) fn open_tokens<'a, W: Word>(
    [codes, sizes, offsets, bytes]: [Node<'a>; 4],
    longest: u64,
    len: u64,
) -> Result<Reader<'a, W>> {
    let (offsets, bytes) = (collect_positions(offsets)?, collect::<u8>(bytes)?);
    let last = u32::try_from(offsets.len() - 2);
    let last = last.map_err(|_| Error::Unsupported("a table of over 2³² tokens".into()))?;
    let places = offsets.array_windows().map(|&[start, end]| {
        let start = start.min(bytes.len() as u64);
        (start as usize, end.clamp(start, bytes.len() as u64).min(start + longest) as usize)
    });
    let places = memory::collect(places)?;
    let (starts, n_codes, codes) = (starts(sizes, len)?, codes.len(), open_up_to(codes, last)?);
    match longest {
        ..=8 => Ok(spread(Padded::<8>::new(&places, &bytes)?, codes, n_codes, starts)),
        9..=16 => Ok(spread(Padded::<16>::new(&places, &bytes)?, codes, n_codes, starts)),
        17..=32 => Ok(spread(Padded::<32>::new(&places, &bytes)?, codes, n_codes, starts)),
        _ => Ok(spread(Long { places, bytes, loaded: Vec::new() }, codes, n_codes, starts)),
    }
}

/// The start of each span, and then `total`.
fn starts(sizes: Node<'_>, total: u64) -> Result<Vec<u64>> {
    let (mut starts, mut next) = (collect_positions(sizes)?, 0u64);
    for start in &mut starts {
        (*start, next) = (next, next.saturating_add(*start).min(total));
    }
    starts.push(total);
    Ok(starts)
}

/// Reads integers as unsigned, and lowers any that is over `most`.
pub(super) fn open_up_to(node: Node<'_>, most: u32) -> Result<Reader<'_, u32>> {
    with_bits!(node.ty(), C => {
        let (mut read, mut source) = (open::<C>(node)?, Box::new(Chunk::<C>::new()));
        let most = C::truncate(u64::from(most).min(node.ty().mask()));
        Ok(Box::new(move |chunk_idx, rows| {
            read(chunk_idx, &mut source);
            vectorised!(_ => for (row, &value) in rows.iter_mut().zip(source.iter()) {
                *row = value.min(most).to_u64() as u32;
            });
        }))
    })
}

/// The tokens of one chunk of codes.
trait Expansion {
    fn load(&mut self, codes: &[u32]);
    /// Copies their bytes from `skipped` on, and gives how many there were room for.
    fn copy(&self, skipped: u64, out: &mut [u8]) -> usize;
}

fn spread<'a, W: Word>(
    mut tokens: impl Expansion + 'a,
    mut read: Reader<'a, u32>,
    n_codes: u64,
    starts: Vec<u64>,
) -> Reader<'a, W> {
    let (mut codes, mut loaded) = (Box::new(Chunk::new()), None::<usize>);
    Box::new(move |chunk_idx, rows| {
        let (mut at, mut out) = (chunk_idx * CHUNK as u64, bytemuck::cast_slice_mut::<_, u8>(rows));
        while !out.is_empty() && at < starts[starts.len() - 1] {
            let still_serves = |&span: &usize| (starts[span]..starts[span + 1]).contains(&at);
            let span = loaded.filter(still_serves).unwrap_or_else(|| {
                let span = starts.partition_point(|&start| start <= at) - 1;
                read(span as u64, &mut codes);
                tokens.load(&codes[..CHUNK.min(n_codes as usize - span * CHUNK)]);
                *loaded.insert(span)
            });
            let len = (starts[span + 1] - at).min(out.len() as u64);
            let part = out.split_off_mut(..len as usize).expect("it was cut to fit");
            let n_copied = tokens.copy(at - starts[span], part);
            part[n_copied..].fill(0);
            at += len;
        }
    })
}

/// Tokens of up to `LEN` bytes. Each is copied in one move, and the next overwrites its padding.
struct Padded<const LEN: usize> {
    tokens: Vec<[u8; LEN]>,
    lengths: Vec<u8>,
    loaded: Vec<u8>,
    n_loaded: usize,
}

impl<const LEN: usize> Padded<LEN> {
    fn new(places: &[(usize, usize)], bytes: &[u8]) -> Result<Self> {
        let tokens = places.iter().map(|&(start, end)| {
            let mut token = [0; LEN];
            token[..end - start].copy_from_slice(&bytes[start..end]);
            token
        });
        let lengths = memory::collect(places.iter().map(|&(start, end)| (end - start) as u8))?;
        let loaded = vec![0; (CHUNK + 1) * LEN];
        Ok(Self { tokens: memory::collect(tokens)?, lengths, loaded, n_loaded: 0 })
    }
}

impl<const LEN: usize> Expansion for Padded<LEN> {
    fn load(&mut self, codes: &[u32]) {
        let (tokens, out) = (&self.tokens[..], &mut self.loaded[..(CHUNK + 1) * LEN]);
        let (lengths, mut at) = (&self.lengths[..tokens.len()], 0);
        for &code in codes {
            // The remainder changes nothing, but spares a check of the bounds.
            out[at % (CHUNK * LEN)..][..LEN].copy_from_slice(&tokens[code as usize]);
            at += usize::from(lengths[code as usize]);
        }
        self.n_loaded = at;
    }

    fn copy(&self, skipped: u64, out: &mut [u8]) -> usize {
        let rest = &self.loaded[skipped.min(self.n_loaded as u64) as usize..self.n_loaded];
        let len = rest.len().min(out.len());
        out[..len].copy_from_slice(&rest[..len]);
        len
    }
}

/// Tokens of any length, which are copied from where they lie.
struct Long {
    places: Vec<(usize, usize)>,
    bytes: Vec<u8>,
    /// The code of each loaded token, and where it ends among them.
    loaded: Vec<(u32, u64)>,
}

impl Expansion for Long {
    fn load(&mut self, codes: &[u32]) {
        let mut end = 0;
        self.loaded.clear();
        self.loaded.extend(codes.iter().map(|&code| {
            let place = self.places[code as usize];
            end += (place.1 - place.0) as u64;
            (code, end)
        }));
    }

    fn copy(&self, skipped: u64, out: &mut [u8]) -> usize {
        let mut n_copied = 0;
        for &(code, end) in &self.loaded[self.loaded.partition_point(|it| it.1 <= skipped)..] {
            let n_left = (end - skipped) as usize - n_copied;
            let len = n_left.min(out.len() - n_copied);
            let start = self.places[code as usize].1 - n_left;
            out[n_copied..][..len].copy_from_slice(&self.bytes[start..][..len]);
            n_copied += len;
            if n_copied == out.len() {
                break;
            }
        }
        n_copied
    }
}
