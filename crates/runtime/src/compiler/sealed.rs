//! The envelope of cache files, and of the parts of a bundle.
//!
//! ```text
//! | magic: 7 bytes | layout version: 1 byte | XXH3-128 of the body: 16 bytes | body: bincode |
//! ```

use std::io::{self, Write};
use std::path::Path;

use bincode::config::Config;
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

/// Says what a file holds.
pub(super) type Magic = &'static [u8; 7];

/// Raise it when a stored type changes.
const LAYOUT_VERSION: u8 = 2;
pub(super) const MAX_BODY_BYTES: usize = 1 << 30;
/// The extension of a file that is still being written.
pub(super) const PARTIAL_EXTENSION: &str = "wfpartial";

fn config() -> impl Config {
    bincode::config::standard().with_limit::<MAX_BODY_BYTES>()
}

/// A value as a body, with no envelope.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config()).expect("plain data always encodes")
}

pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let decoded = bincode::serde::decode_from_slice(body, config());
    decoded.map(|(value, _)| value).map_err(|error| error.to_string())
}

pub(super) fn seal(magic: Magic, value: &impl Serialize) -> Vec<u8> {
    let body = encode(value);
    let checksum = XxHash3_128::oneshot(&body).to_le_bytes();
    [magic.as_slice(), &[LAYOUT_VERSION], &checksum, &body].concat()
}

/// The value in `bytes`, or what is wrong with them.
pub(super) fn open<T: DeserializeOwned>(magic: Magic, bytes: &[u8]) -> Result<T, String> {
    let rest = bytes.strip_prefix(magic).ok_or("it does not start like one")?;
    let ([version, checksum @ ..], body) =
        rest.split_first_chunk::<17>().ok_or("it is cut short")?;
    if *version != LAYOUT_VERSION {
        return Err(format!(
            "its layout is version {version}, and this build reads {LAYOUT_VERSION}"
        ));
    }
    if XxHash3_128::oneshot(body) != u128::from_le_bytes(*checksum) {
        return Err("its checksum does not match, so it is damaged or cut short".into());
    }
    decode(body)
}

/// Replaces the file at `path` in one step, so that a reader sees all of `bytes` or none.
pub(super) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    // The file is opened by hand, so that its permissions follow the umask.
    let mut file = tempfile::Builder::new()
        .suffix(&format!(".{PARTIAL_EXTENSION}"))
        .make_in(path.parent().unwrap_or(&path), |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let open = |bytes: &[u8]| open::<(u32, String)>(b"example", bytes);
        let value = (7, "seven".to_owned());
        let bytes = seal(b"example", &value);
        assert_eq!(open(&bytes), Ok(value));
        for index in 0..bytes.len() {
            assert!(open(&bytes[..index]).is_err());
            for bit in 0..8 {
                let mut damaged = bytes.clone();
                damaged[index] ^= 1 << bit;
                assert!(open(&damaged).is_err());
            }
        }
    }
}
