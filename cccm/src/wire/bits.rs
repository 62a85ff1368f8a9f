//! Numbers in as few bits as their size needs: Exp-Golomb codes, lowest bit first.

use super::Malformed;

const CUT_SHORT: Malformed = Malformed("packed states that are cut short");

#[derive(Debug, Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    len: usize,
}

impl BitWriter {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.bytes.truncate(len.div_ceil(8));
        if let Some(last) = self.bytes.last_mut().filter(|_| !len.is_multiple_of(8)) {
            *last &= (1 << (len % 8)) - 1;
        }
        self.len = len;
    }

    /// Adds the lowest `count` bits of a number, at most 64.
    #[inline]
    pub(super) fn put(&mut self, bits: u64, count: u32) {
        let first = self.len / 8;
        let used = self.len % 8;
        let begun = if used == 0 { 0 } else { self.bytes[first] };
        let joined = (u128::from(bits) & ((1 << count) - 1)) << used | u128::from(begun);
        self.len += count as usize;
        // A copy of a fixed length is much faster than one of just the bytes that are needed.
        self.bytes.truncate(first);
        self.bytes.extend_from_slice(&joined.to_le_bytes());
        self.bytes.truncate(self.len.div_ceil(8));
    }

    /// Adds one bit, and returns it.
    pub(super) fn flag(&mut self, is_set: bool) -> bool {
        self.put(is_set.into(), 1);
        is_set
    }

    /// Adds a signed number. After zigzag coding, a number below `2^order` takes `order + 1` bits, and each further
    /// doubling takes two more.
    pub(super) fn number(&mut self, number: i64, order: u32) {
        let unsigned = zigzag(number);
        let high = u128::from(unsigned >> order) + 1;
        self.put(0, high.ilog2());
        self.flag(true);
        self.put(high as u64, high.ilog2());
        self.put(unsigned, order);
    }
}

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> BitReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next 120 bits at least, with zeros past the end.
    #[inline]
    fn peek(&self) -> u128 {
        let rest = &self.bytes[self.at / 8..];
        let near_the_end = || rest.iter().rfold(0, |bits, byte| bits << 8 | u128::from(*byte));
        rest.first_chunk().map_or_else(near_the_end, |bytes| u128::from_le_bytes(*bytes)) >> (self.at % 8)
    }

    #[inline]
    fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        self.at = Some(self.at + count as usize).filter(|at| *at <= 8 * self.bytes.len()).ok_or(CUT_SHORT)?;
        Ok(())
    }

    #[inline]
    pub(super) fn take(&mut self, count: u32) -> Result<u64, Malformed> {
        let bits = self.peek() & ((1 << count) - 1);
        self.skip(count).map(|()| bits as u64)
    }

    #[inline]
    pub(super) fn flag(&mut self) -> Result<bool, Malformed> {
        Ok(self.take(1)? == 1)
    }

    pub(super) fn number(&mut self, order: u32) -> Result<i64, Malformed> {
        const TOO_LARGE: Malformed = Malformed("a packed number that is too large");
        let width = Some(self.peek().trailing_zeros()).filter(|width| width + order <= 64).ok_or(TOO_LARGE)?;
        self.skip(width + 1)?;
        let high = (1 << width | u128::from(self.take(width)?)) - 1;
        let unsigned = u64::try_from(high << order | u128::from(self.take(order)?)).map_err(|_| TOO_LARGE)?;
        Ok((unsigned >> 1) as i64 ^ -((unsigned & 1) as i64))
    }
}

/// 0, −1, 1, −2 and so on become 0, 1, 2, 3.
pub(super) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}
