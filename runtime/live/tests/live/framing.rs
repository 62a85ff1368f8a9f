// The decoder is private and needs nothing else of its crate, so it is compiled in here.
#[path = "../../src/transport/framing.rs"]
mod subject;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use subject::{FrameDecoder, FrameTooLong, frame};

use crate::support::seeded;

const ALLOWED: usize = 300;

/// Decodes a stream that comes in pieces of one size. Returns its messages, and the error that ended it, if any.
fn decode(stream: &[u8], piece_bytes: usize) -> (Vec<Vec<u8>>, Option<FrameTooLong>) {
    let (mut decoder, mut messages) = (FrameDecoder::default(), Vec::new());
    for mut piece in stream.chunks(piece_bytes) {
        while let Some(outcome) = decoder.next(&mut piece, ALLOWED).transpose() {
            match outcome {
                Ok(message) => messages.push(message.to_vec()),
                Err(error) => return (messages, Some(error)),
            }
        }
        assert!(piece.is_empty());
    }
    (messages, None)
}

fn encode(messages: &[Vec<u8>]) -> Vec<u8> {
    messages.iter().flat_map(|message| frame(message).unwrap()).collect()
}

fn messages() -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(prop_oneof![vec(any::<u8>(), 0..3), vec(any::<u8>(), 0..=ALLOWED)], 1..8)
}

fn mutated_stream() -> impl Strategy<Value = Vec<u8>> {
    (messages(), vec(any::<(Index, u8)>(), 1..8)).prop_map(|(messages, changes)| {
        let mut stream = encode(&messages);
        for (place, byte) in changes {
            *place.get_mut(&mut stream) = byte;
        }
        stream
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn messages_survive_any_splitting(messages in messages(), piece_bytes in 1..400_usize) {
        prop_assert_eq!(decode(&encode(&messages), piece_bytes), (messages, None));
    }

    #[test]
    fn any_stream_gives_only_allowed_messages_that_are_in_it(
        stream in prop_oneof![vec(any::<u8>(), 0..100), vec(0..2_u8, 0..600), mutated_stream()],
        piece_bytes in 1..400_usize,
    ) {
        let (messages, error) = decode(&stream, piece_bytes);
        prop_assert!(messages.iter().all(|message| message.len() <= ALLOWED));
        prop_assert!(stream.starts_with(&encode(&messages)));
        prop_assert_eq!((messages, error), decode(&stream, usize::MAX));
    }
}

#[test]
fn a_length_is_refused_before_any_of_its_message_comes() {
    let error = FrameTooLong { announced: u32::MAX as usize, allowed: ALLOWED };
    assert_eq!(decode(&[0xff; 4], 1), (vec![], Some(error)));
}
