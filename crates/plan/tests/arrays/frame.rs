use warpfuse_plan::{Error, Frame, Header};

use crate::{assert_refused, describe, patched};

const INDEX_AT: usize = 48;

fn sizes(n_blocks: usize) -> Vec<u16> {
    (0..n_blocks as u16).map(|block_idx| (block_idx + 1) % 5).collect()
}

/// Each byte of a block holds the block's number.
fn blocks(n_blocks: usize) -> Vec<Vec<u8>> {
    (0..).zip(sizes(n_blocks)).map(|(number, size)| vec![number; 4 * usize::from(size)]).collect()
}

fn frame(n_blocks: usize) -> Vec<u8> {
    let payload = blocks(n_blocks).concat();
    let header =
        Header::new(describe("f32/none", &[1024 * n_blocks]), Default::default(), payload.len());
    let mut bytes = [vec![0xff; header.payload_at()], payload].concat();
    header.write_with_index(&sizes(n_blocks), &mut bytes);
    bytes
}

#[test]
fn any_run_of_blocks_can_be_found() {
    for n_blocks in [0, 1, 2, 31, 32, 33, 64, 65] {
        let (bytes, blocks) = (frame(n_blocks), blocks(n_blocks));
        let frame = Frame::parse(&bytes).unwrap();
        for start in 0..=n_blocks {
            assert_eq!(Vec::from_iter(frame.block_words(start)), sizes(n_blocks)[start..]);
            for end in start..=n_blocks {
                assert_eq!(frame.payload(start..end), blocks[start..end].concat());
            }
        }
    }
}

#[test]
fn a_frame_needs_all_its_bytes_and_ignores_others() {
    let bytes = frame(33);
    let (needed, available) = (bytes.len() as u64, bytes.len() as u64 - 1);
    let error = Frame::parse(&bytes[..bytes.len() - 1]).unwrap_err();
    assert_eq!(error, Error::Truncated { needed, available });
    let longer = [&bytes[..], &[9; 5]].concat();
    assert_eq!(Frame::parse(&longer).unwrap().payload(0..33), blocks(33).concat());
}

#[test]
fn the_index_must_match_the_payload() {
    let bytes = frame(33);
    let parse = |at, patch: &[u8]| Frame::parse(&patched(&bytes, INDEX_AT + at, patch)).map(drop);
    assert_refused(parse(0, &[1]), "group 0 is at word 1, not 0");
    assert_refused(parse(8, &[2]), "group 1 is at word 63, not 64");
    assert_refused(parse(72, &[62]), "group 1 is at word 62, not 63");
    assert_refused(parse(72, &[0xff; 8]), "group 1 is at word 18446744073709551615");
    assert_refused(parse(80, &[2]), "take 260 bytes, not 264");
    assert_eq!(parse(80, &[3]), Ok(()));
    assert_refused(parse(80, &[4]), "take 268 bytes, not 264");
    assert_refused(parse(80, &[2, 0, 1]), "the padding of its index");
}
