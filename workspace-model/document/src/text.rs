//! Decodes the bytes of a user's file as text. This is the only place in the project that detects an encoding.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter};

/// The detector is slow, so it sees only this much on each side of the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 8 << 10;

/// A decoded text file.
#[derive(Debug)]
pub struct Text<'a> {
    /// The text. Its lines end in LF or CRLF, and it has no NUL.
    pub content: Cow<'a, str>,
    /// The name of the encoding that the file was saved in.
    pub encoding: &'static str,
}

impl<'a> Text<'a> {
    /// Decodes a file as a browser would: by its byte-order mark, or else by the detector's guess.
    pub fn decode(bytes: &'a [u8]) -> Self {
        let ascii = Encoding::ascii_valid_up_to(bytes);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[ascii.saturating_sub(SAMPLE_BYTES)..bytes.len().min(ascii + SAMPLE_BYTES)], false);
        let (mut content, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
        // A crash can pad a log with NULs, and a shell that appends in UTF-16 also leaves them.
        if memchr(0, content.as_bytes()).is_some() {
            content = content.replace('\0', "").into();
        }
        if memchr_iter(b'\r', content.as_bytes()).any(|index| content.as_bytes().get(index + 1) != Some(&b'\n')) {
            content = content.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        Self { content, encoding: encoding.name() }
    }
}
