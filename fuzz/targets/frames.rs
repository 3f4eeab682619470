//! Any bytes on a holder's socket, in either direction.

#![no_main]

use std::fmt::Debug;

use dogwatch_fuzz::pieces;
use dogwatch_holder::protocol::{
    Decoder, Frame, FrameTooLarge, FromHolder, LARGEST_FRAME, ToHolder, encode_bytes, encode_message,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    // A change of length breaks a frame, so each input is also tried as the body of a sound one.
    let framed = [&[0][..], &(stream.len() as u32).to_be_bytes(), stream].concat();
    for stream in [stream, &framed] {
        check::<ToHolder>(stream);
        check::<FromHolder>(stream);
    }
});

fn check<M: Serialize + DeserializeOwned + PartialEq + Debug>(stream: &[u8]) {
    let whole = decode::<M>([stream]);
    assert_eq!(decode(pieces(stream, 9)), whole, "it matters where the stream is cut");

    let (frames, refused) = whole;
    assert!(refused.is_none_or(|length| length > LARGEST_FRAME));
    let encode = |frame: &Frame<M>| match frame {
        Frame::Message(message) => encode_message(message),
        Frame::Bytes(bytes) => encode_bytes(bytes),
    };
    let encoded: Vec<u8> = frames.iter().flat_map(encode).collect();
    assert_eq!(decode([&encoded[..]]), (frames, None), "a frame changed on its way");
}

/// The frames, and the length of the one that ended the connection.
fn decode<'a, M: DeserializeOwned>(
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<Frame<M>>, Option<usize>) {
    let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
    for bytes in reads {
        decoder.push(bytes);
        loop {
            match decoder.pop() {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(FrameTooLarge(length)) => return (frames, Some(length)),
            }
        }
    }
    (frames, None)
}
