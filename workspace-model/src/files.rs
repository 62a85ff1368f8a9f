//! Bounded reads of the files that users name. Only tools and drivers call these: game code goes through `Assets`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest data file that a behaviour may load.
const MAX_ASSET_BYTES: u64 = 2 << 30;

/// Reads a data file, unless it is too large to hold.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    read_at_most(path, MAX_ASSET_BYTES)
}

/// Reads a file, unless it is larger than `limit`, which is a whole number of MiB.
pub fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20));
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large());
    }
    // A pipe or a device reports no size, so the read itself is bounded too.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}
