//! Reads the frames of a write-ahead log, as <https://sqlite.org/fileformat2.html#the_write_ahead_log> lays them out.
//!
//! SQLite takes the first frame that fails its checksum as the log's end. This module reads past that frame, to tell a
//! crash from damage.

use std::io::{self, Read};

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// The log's first word. If its lowest bit is set as well, the checksums read words as big-endian.
const MAGIC: u32 = 0x377f_0682;

/// The state of a log, as its frames show it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WalCondition {
    /// The log ends with a whole transaction, or has none.
    Whole,
    /// The last transaction is incomplete, which a crash can cause.
    Torn,
    /// The header is damaged, or a transaction other than the last is. No crash causes that.
    Damaged,
}

pub(super) fn examine(mut log: impl Read) -> io::Result<WalCondition> {
    let mut header = Vec::new();
    if read_up_to(&mut log, HEADER_BYTES, &mut header)? < HEADER_BYTES {
        return Ok(if header.is_empty() { WalCondition::Whole } else { WalCondition::Torn });
    }
    let (magic, page_bytes, salt) = (read_u32(&header, 0), read_u32(&header, 8) as usize, &header[16..24]);
    let decode = if magic == MAGIC { u32::from_le_bytes } else { u32::from_be_bytes };
    let mut previous = [read_u32(&header, 24), read_u32(&header, 28)];
    if magic & !1 != MAGIC || checksum([0, 0], &header[..24], decode) != previous {
        return Ok(WalCondition::Damaged);
    }

    let frame_bytes = FRAME_HEADER_BYTES + page_bytes;
    let mut frame = Vec::new();
    let mut is_torn = false;
    // Whether SQLite would have stopped reading by now, and whether it would have missed a commit by stopping.
    let mut is_past_end = false;
    let mut has_lost_commit = false;
    while read_up_to(&mut log, frame_bytes, &mut frame)? == frame_bytes {
        let (is_commit, stored) = (read_u32(&frame, 4) != 0, [read_u32(&frame, 16), read_u32(&frame, 20)]);
        let sum = checksum(checksum(previous, &frame[..8], decode), &frame[FRAME_HEADER_BYTES..], decode);
        let (has_salt, has_sum) = (frame[8..16] == *salt, sum == stored);
        // Continuing from the stored checksum lets the frames after a bad one be checked too.
        previous = stored;
        let is_intact = has_salt && has_sum;
        if is_intact && has_lost_commit {
            return Ok(WalCondition::Damaged);
        }
        let is_first_bad = !is_intact && !is_past_end;
        is_past_end |= is_first_bad;
        // The file is reused after each checkpoint, with a new salt, so frames with another salt are leftovers.
        if !is_past_end {
            is_torn = !is_commit;
        } else if has_salt || (has_sum && is_first_bad) {
            is_torn = true;
            has_lost_commit |= is_commit;
        }
    }
    let is_cut_short = !is_past_end && !frame.is_empty();
    Ok(if is_torn || is_cut_short { WalCondition::Torn } else { WalCondition::Whole })
}

fn read_up_to(log: &mut impl Read, bytes: usize, buffer: &mut Vec<u8>) -> io::Result<usize> {
    buffer.clear();
    log.take(bytes as u64).read_to_end(buffer)
}

/// The big-endian number at an offset in a header of the log or of the database.
pub(super) fn read_u32(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn checksum([mut first, mut second]: [u32; 2], bytes: &[u8], decode: fn([u8; 4]) -> u32) -> [u32; 2] {
    for [even, odd] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
        first = first.wrapping_add(decode(*even)).wrapping_add(second);
        second = second.wrapping_add(decode(*odd)).wrapping_add(first);
    }
    [first, second]
}
