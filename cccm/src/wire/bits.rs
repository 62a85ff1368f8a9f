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
    pub(super) fn put(&mut self, bits: u64, count: u32) {
        let shifted = (u128::from(bits) & ((1 << count) - 1)) << (self.len % 8);
        let first = self.len / 8;
        self.len += count as usize;
        self.bytes.resize(self.len.div_ceil(8), 0);
        self.bytes[first..].iter_mut().zip(shifted.to_le_bytes()).for_each(|(byte, more)| *byte |= more);
    }

    /// Adds one bit, and returns it.
    pub(super) fn flag(&mut self, is_set: bool) -> bool {
        self.put(is_set.into(), 1);
        is_set
    }

    /// A number below 2 to the `order` takes that many bits and one. Each further doubling takes two more.
    pub(super) fn number(&mut self, number: i64, order: u32) {
        let natural = zigzag(number);
        let high = u128::from(natural >> order) + 1;
        self.put(0, high.ilog2());
        self.flag(true);
        self.put(high as u64, high.ilog2());
        self.put(natural, order);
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

    pub(super) fn take(&mut self, count: u32) -> Result<u64, Malformed> {
        let bytes = self.bytes.get(self.at / 8..(self.at + count as usize).div_ceil(8)).ok_or(CUT_SHORT)?;
        let bits = bytes.iter().rfold(0, |bits, byte| bits << 8 | u128::from(*byte)) >> (self.at % 8);
        self.at += count as usize;
        Ok((bits & ((1 << count) - 1)) as u64)
    }

    pub(super) fn flag(&mut self) -> Result<bool, Malformed> {
        Ok(self.take(1)? == 1)
    }

    pub(super) fn number(&mut self, order: u32) -> Result<i64, Malformed> {
        const TOO_LARGE: Malformed = Malformed("a packed number that is too large");
        let mut width = 0;
        while !self.flag()? {
            width = Some(width + 1).filter(|width| width + order <= 64).ok_or(TOO_LARGE)?;
        }
        let high = (1 << width | u128::from(self.take(width)?)) - 1;
        let natural = u64::try_from(high << order | u128::from(self.take(order)?)).map_err(|_| TOO_LARGE)?;
        Ok((natural >> 1) as i64 ^ -((natural & 1) as i64))
    }
}

/// 0, −1, 1, −2 and so on become 0, 1, 2, 3.
pub(super) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}
