//! Reads the frames of a write-ahead log, as <https://sqlite.org/fileformat2.html#the_write_ahead_log> lays them out.
//!
//! SQLite takes the first frame that fails its checksum for the log's end. This looks past it, to tell a crash from damage.

use std::io::{self, Read};

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// With its last bit set, checksums read the words as big-endian.
const MAGIC: u32 = 0x377f_0682;

/// What a log's frames say of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    /// It ends with a whole transaction, or has none.
    Whole,
    /// Its last transaction is incomplete, as a crash can leave it.
    Torn,
    /// Its header is damaged, or a transaction that others follow. No crash does that.
    Damaged,
}

pub(super) fn examine(mut log: impl Read) -> io::Result<Condition> {
    let mut header = Vec::new();
    if read_up_to(&mut log, HEADER_BYTES, &mut header)? < HEADER_BYTES {
        return Ok(if header.is_empty() { Condition::Whole } else { Condition::Torn });
    }
    let (magic, page_bytes, salt) = (word(&header, 0), word(&header, 8) as usize, &header[16..24]);
    let decode = if magic == MAGIC { u32::from_le_bytes } else { u32::from_be_bytes };
    let mut previous = [word(&header, 24), word(&header, 28)];
    if magic & !1 != MAGIC || checksum([0, 0], &header[..24], decode) != previous {
        return Ok(Condition::Damaged);
    }

    let (mut frame, frame_bytes) = (Vec::new(), FRAME_HEADER_BYTES + page_bytes);
    let (mut is_torn, mut is_past_end, mut has_lost_commit) = (false, false, false);
    while read_up_to(&mut log, frame_bytes, &mut frame)? == frame_bytes {
        let (is_commit, stored) = (word(&frame, 4) != 0, [word(&frame, 16), word(&frame, 20)]);
        let sum = checksum(checksum(previous, &frame[..8], decode), &frame[FRAME_HEADER_BYTES..], decode);
        let (has_salt, has_sum) = (frame[8..16] == *salt, sum == stored);
        // Going on from the stored checksum lets the frames after a bad one be checked too.
        previous = stored;
        let is_intact = has_salt && has_sum;
        if is_intact && has_lost_commit {
            return Ok(Condition::Damaged);
        }
        let is_first_bad = !is_intact && !is_past_end;
        is_past_end |= is_first_bad;
        // The file is reused after each checkpoint, with a new salt, so frames with another are only leftovers.
        if !is_past_end {
            is_torn = !is_commit;
        } else if has_salt || (has_sum && is_first_bad) {
            is_torn = true;
            has_lost_commit |= is_commit;
        }
    }
    let is_cut_short = !is_past_end && !frame.is_empty();
    Ok(if is_torn || is_cut_short { Condition::Torn } else { Condition::Whole })
}

fn read_up_to(log: &mut impl Read, bytes: usize, buffer: &mut Vec<u8>) -> io::Result<usize> {
    buffer.clear();
    log.take(bytes as u64).read_to_end(buffer)
}

/// The big-endian number at a place in a header, of the log or of the database.
pub(super) fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn checksum([mut first, mut second]: [u32; 2], bytes: &[u8], decode: fn([u8; 4]) -> u32) -> [u32; 2] {
    for [even, odd] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
        first = first.wrapping_add(decode(*even)).wrapping_add(second);
        second = second.wrapping_add(decode(*odd)).wrapping_add(first);
    }
    [first, second]
}
