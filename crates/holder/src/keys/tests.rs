use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const DETACH: Input = Input::Ctrl(b'\\');

fn scan(chunks: &[&str]) -> Vec<Input> {
    let (mut scanner, mut inputs) = (Scanner::default(), Vec::new());
    chunks.iter().for_each(|chunk| scanner.scan(chunk.as_bytes(), |input, _| inputs.push(input)));
    inputs.dedup();
    inputs
}

#[test]
fn a_chord_is_the_same_in_every_encoding() {
    let kitty = ["\x1b[92;5u", "\x1b[92;133u", "\x1b[92;69:1u", "\x1b[92:124;5:2u", "\x1b[1105::92;5u"];
    for encoded in kitty.into_iter().chain(["\x1c", "\x1b[27;5;92~"]) {
        assert_eq!(scan(&[encoded]), [DETACH], "{encoded:?}");
    }
    assert_eq!(scan(&["\x1b[92", ";5u"]), [DETACH]);
    assert_eq!(scan(&["\x1f", "\x1b[45;6u", "\x1b[27;6;95~"]), [Input::Ctrl(b'_')]);
}

#[test]
fn other_keys_are_keys() {
    for key in ["é", "\\", "\x1b[92;7u", "\x1b[92;6u", "\x1b[13;2u", "\x1b[A", "\x1bOP", "\x1b[3~", "\x1bx"]
    {
        assert_eq!(scan(&[key]), [Input::Keys], "{key:?}");
    }
}

#[test]
fn what_no_person_typed_is_no_key() {
    let mouse = ["\x1b[<35;10;5M", "\x1b[<0;1;1m", "\x1b[M#!!", "\x1b[I", "\x1b[O"];
    let answers = ["\x1b]11;rgb:0/0/0\x07", "\x1bP>|x\x1b\\", "\x1b[?997;1n", "\x1b[6;16;8t", "\x1b[?1u"];
    for report in mouse.into_iter().chain(answers).chain(["\x1b[92;5:3u"]) {
        assert_eq!(scan(&[report]), [Input::Report], "{report:?}");
    }
    assert_eq!(scan(&["\x1b[?1;2c"]), [Input::Attributes]);
}

#[test]
fn nothing_in_a_paste_is_a_chord_wherever_the_paste_is_cut() {
    let paste = "\x1b[200~a\x1c\x1b[92;5u\x1b\x1b[201~";
    for cut in 1..paste.len() {
        let (first, second) = paste.split_at(cut);
        assert_eq!(scan(&[first, second, "\x1c"]), [Input::Keys, DETACH], "cut at {cut}");
    }
}

#[test]
fn a_lone_escape_is_not_held() {
    assert_eq!(scan(&["\x1b"]), [Input::Keys]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_byte_is_passed_on_once_and_in_order(
        chunks in prop::collection::vec(prop::string::bytes_regex(r"(?s-u)(\x1b|\[|\]|20[01]~|[;:?Mu\\]|.){0,8}").unwrap(), 0..8),
    ) {
        let (mut scanner, mut passed) = (Scanner::default(), Vec::new());
        let mut pass = |_, bytes: &[u8]| passed.extend_from_slice(bytes);
        chunks.iter().for_each(|chunk| scanner.scan(chunk, &mut pass));
        scanner.release(pass);
        prop_assert_eq!(passed, chunks.concat());
    }
}
