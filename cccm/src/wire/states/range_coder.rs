//! An adaptive binary range coder. A choice that nearly always goes one way costs a small fraction of a bit.

/// The coder emits a byte whenever its range falls below this.
const MIN_RANGE: u32 = 1 << 24;
/// How many equally likely bits are coded in one step. More would leave too little of the range.
const BITS_AT_ONCE: u32 = 16;
/// A model weighs all its first choices equally, and after this many it starts to forget the oldest.
const MEMORY: usize = 64;
/// The weight of the next choice after `n` earlier ones, which is 1 / (n + 2), in 65,536ths.
const WEIGHTS: [i32; MEMORY + 1] = {
    let mut weights = [0; MEMORY + 1];
    let mut seen = 0;
    while seen <= MEMORY {
        weights[seen] = 65_536 / (seen as i32 + 2);
        seen += 1;
    }
    weights
};

/// The learned probability of one binary choice.
#[derive(Clone, Copy)]
pub(super) struct BitModel {
    /// The probability of `false`, in 32,768ths.
    of_false: u16,
    seen: u8,
}

impl BitModel {
    pub(super) const EVEN: Self = Self { of_false: 1 << 14, seen: 0 };
    pub(super) const MOSTLY_FALSE: Self = Self { of_false: 30_000, seen: 0 };

    /// The part of a range that stands for `false`.
    #[inline]
    fn split(self, range: u32) -> u32 {
        (range >> 15) * u32::from(self.of_false)
    }

    #[inline]
    fn learn(&mut self, bit: bool) {
        // The goals are short of certainty, so that the other choice always keeps some of the range.
        let error = if bit { 32 } else { 32_736 } - i32::from(self.of_false);
        self.of_false = (i32::from(self.of_false) + ((error * WEIGHTS[usize::from(self.seen)]) >> 16)) as u16;
        self.seen += u8::from(usize::from(self.seen) < MEMORY);
    }
}

pub(super) struct RangeEncoder<'a> {
    bytes: &'a mut Vec<u8>,
    low: u32,
    range: u32,
}

impl<'a> RangeEncoder<'a> {
    /// An encoder that replaces the contents of `bytes`.
    pub(super) fn new(bytes: &'a mut Vec<u8>) -> Self {
        bytes.clear();
        Self { bytes, low: 0, range: u32::MAX }
    }

    #[inline]
    pub(super) fn put(&mut self, bit: bool, model: &mut BitModel) {
        let split = model.split(self.range);
        model.learn(bit);
        let (offset, range) = if bit { (split, self.range - split) } else { (0, split) };
        self.narrow(offset, range);
    }

    /// Adds the lowest `count` bits of a number, each at a cost of one bit.
    #[inline]
    pub(super) fn put_plain(&mut self, bits: u64, mut count: u32) {
        while count > 0 {
            let width = count.min(BITS_AT_ONCE);
            count -= width;
            let range = self.range >> width;
            self.narrow(((bits >> count) as u32 & ((1 << width) - 1)) * range, range);
        }
    }

    #[inline]
    fn narrow(&mut self, offset: u32, range: u32) {
        let (low, has_carry) = self.low.overflowing_add(offset);
        if has_carry {
            for byte in self.bytes.iter_mut().rev() {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
        }
        self.low = low;
        self.range = range;
        while self.range < MIN_RANGE {
            self.bytes.push((self.low >> 24) as u8);
            self.low <<= 8;
            self.range <<= 8;
        }
    }

    /// Ends the code in as few bytes as it can. The decoder takes the missing bytes for zeros.
    pub(super) fn finish(mut self) -> &'a [u8] {
        self.narrow(self.low.wrapping_neg() % MIN_RANGE, MIN_RANGE - 1);
        while self.bytes.pop_if(|last| *last == 0).is_some() {}
        self.bytes
    }
}

/// Any bytes decode to some choices, so this cannot fail.
pub(super) struct RangeDecoder<'a> {
    bytes: &'a [u8],
    /// The coded number, less the low end of the range.
    code: u32,
    range: u32,
}

impl<'a> RangeDecoder<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let mut decoder = Self { bytes, code: 0, range: u32::MAX };
        for _ in 0..4 {
            decoder.shift_in();
        }
        decoder
    }

    #[inline]
    pub(super) fn take(&mut self, model: &mut BitModel) -> bool {
        let split = model.split(self.range);
        let bit = self.code >= split;
        model.learn(bit);
        let (offset, range) = if bit { (split, self.range - split) } else { (0, split) };
        self.narrow(offset, range);
        bit
    }

    #[inline]
    pub(super) fn take_plain(&mut self, mut count: u32) -> u64 {
        let mut bits = 0;
        while count > 0 {
            let width = count.min(BITS_AT_ONCE);
            count -= width;
            let range = self.range >> width;
            let digit = (self.code / range).min((1 << width) - 1);
            self.narrow(digit * range, range);
            bits = bits << width | u64::from(digit);
        }
        bits
    }

    #[inline]
    fn narrow(&mut self, offset: u32, range: u32) {
        self.code -= offset;
        self.range = range;
        while self.range < MIN_RANGE {
            self.shift_in();
            self.range <<= 8;
        }
    }

    #[inline]
    fn shift_in(&mut self) {
        self.code = self.code << 8 | u32::from(self.bytes.split_off_first().copied().unwrap_or(0));
    }
}
