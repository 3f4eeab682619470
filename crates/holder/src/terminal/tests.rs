use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SIZE: Size = Size { cols: 20, rows: 4 };

fn terminal(size: Size) -> Terminal {
    Terminal::new(size, Scrollback::new(tempfile::tempfile().unwrap()))
}

fn feed(terminal: &mut Terminal, output: impl AsRef<[u8]>) -> RoutedOutput {
    let mut sorted = RoutedOutput::default();
    terminal.feed(output.as_ref(), &mut sorted);
    sorted
}

fn texts(terminal: &Terminal) -> Vec<String> {
    terminal.model.rows().into_iter().map(|row| row.text).collect()
}

fn attach(original: &mut Terminal, size: Size) -> Terminal {
    let mut copy = terminal(size);
    feed(&mut copy, original.model.paint_scrollback(size));
    feed(&mut copy, original.model.paint(size));
    copy
}

fn assert_same(copy: &Terminal, original: &Terminal) {
    assert_eq!(copy.model.screen().state_formatted(), original.model.screen().state_formatted());
    assert_eq!(copy.model.modes, original.model.modes);
    assert_eq!(copy.model.parser.callbacks().lines(), original.model.parser.callbacks().lines());
}

const BUSY: &str = "\x1b[32mold\x1b[m\r\na line that is too long for one row\r\n1\r\n2\r\n世界\r\n$ \
    \x1b]0;title\x07\x1b]12;red\x07\x1b[>1u\x1b[?1049h\x1b[>5u\x1b[>4;2m\x1b[?1;1002;1003;1006;1004;2004;2031h\
    \x1b=\x1b[6 q\x1b[?25l\x1b[2;3r\x1b[1;9H\x1b7\x1b[3;2H\x1b[1;44mfull";

#[test]
fn a_painted_terminal_goes_on_exactly_like_the_original() {
    let mut original = terminal(SIZE);
    feed(&mut original, BUSY);
    let mut copy = attach(&mut original, SIZE);
    for more in ["", "\nscrolls the region", "\x1b8\x1b[msaved", "\x1b[r\x1b[<u\x1b[?1049l\x1b[mback"] {
        feed(&mut original, more);
        feed(&mut copy, more);
        assert_same(&copy, &original);
    }
    assert_eq!(texts(&copy), ["1", "2", "世界", "$ back"]);
    let scrollback = String::from_utf8(copy.model.parser.callbacks().lines()).unwrap();
    assert_eq!(scrollback, "\x1b[32mold\x1b[m\r\na line that is too long for one row\r\n");
}

#[test]
fn a_larger_viewer_sees_the_same_rows() {
    let mut original = terminal(SIZE);
    feed(&mut original, "gone\r\n\r\n\r\na line that is too long for one row");
    let copy = attach(&mut original, Size { cols: 30, rows: 6 });
    assert_eq!(texts(&copy), ["", "", "a line that is too l", "ong for one row", "", ""]);
    assert_eq!(copy.model.screen().cursor_position(), (3, 15));
}

#[test]
fn undoing_leaves_only_the_title() {
    let (mut busy, mut plain) = (terminal(SIZE), terminal(SIZE));
    feed(&mut busy, BUSY);
    let undo = busy.model.undo();
    feed(&mut busy, undo);
    feed(&mut plain, "\x1b]0;title\x07");
    assert_eq!(busy.model.modes, plain.model.modes);
    assert!(!busy.model.screen().alternate_screen());
}

#[test]
fn scrollback_keeps_the_newest_whole_lines_until_it_is_erased() {
    let mut terminal = terminal(Size { cols: 200, rows: 2 });
    let lines: String = (0..6000).map(|number| format!("{number:0190}\r\n")).collect();
    feed(&mut terminal, lines.clone() + "\n");
    let kept = terminal.model.parser.callbacks().lines();
    assert_eq!(kept.len() as u64, scrollback::CAPACITY / 192 * 192);
    assert!(lines.as_bytes().ends_with(&kept));
    feed(&mut terminal, ERASE_SCROLLBACK);
    assert!(terminal.model.paint_scrollback(SIZE).is_empty());
}

#[test]
fn queries_are_answered_in_order_and_shown_to_nobody() {
    let mut terminal = terminal(SIZE);
    let sorted = feed(&mut terminal, "a\x1b[?u\x1b]7501;?\x07\x1b[c\x1b]7501;state=idle;x\x1b\\b");
    assert_eq!(sorted.answers, b"\x1b[?0u\x1b]7501;?\x1b\\\x1b[?62;22c");
    assert_eq!((sorted.shown, sorted.reports), (b"ab".to_vec(), vec!["state=idle;x".to_owned()]));

    for (query, answer) in [
        ("\x1b[6n", "\x1b[1;3R"),
        ("\x1b[>1u\x1b[=4;2u\x1b[?u", "\x1b[?5u"),
        ("\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("\x1b[?2004h\x1b[?2004$p", "\x1b[?2004;1$y"),
        ("\x1b[?1016$p", "\x1b[?1016;0$y"),
        ("\x1b[18t", "\x1b[8;4;20t"),
    ] {
        assert_eq!(feed(&mut terminal, query).answers, answer.as_bytes(), "{query:?}");
    }
}

#[test]
fn what_only_a_real_terminal_knows_is_left_to_a_viewer() {
    for query in
        ["\x1b]11;?\x07", "\x1b]4;1;?\x1b\\", "\x1b[16t", "\x1bP+q544e\x1b\\", "\x1b_Gi=1,a=q;AA\x1b\\"]
    {
        assert_eq!(
            feed(&mut terminal(SIZE), query),
            RoutedOutput { questions: query.into(), ..RoutedOutput::default() }
        );
    }
}

#[test]
fn faint_text_is_not_solid() {
    let mut terminal = terminal(SIZE);
    feed(&mut terminal, "> \x1b[2mhint\x1b[m 世 \r\nplain");
    let rows = terminal.model.rows();
    assert_eq!((rows[0].text.as_str(), rows[0].solid.as_deref()), ("> hint 世", Some(">      世")));
    assert_eq!(rows[1].solid, None);
}

#[test]
fn an_emoji_that_widens_in_the_last_column_stays_narrow() {
    let mut terminal = terminal(Size { cols: 4, rows: 2 });
    feed(&mut terminal, "😀a##\t❤\u{fe0f}\x1bMxx");
    assert_eq!(texts(&terminal)[1], "xx ❤");
}

#[test]
fn an_endless_sequence_is_dropped() {
    let endless = format!("a\x1b]52;c;{}\x07b", "A".repeat(split::LONGEST_SEQUENCE));
    assert_eq!(feed(&mut terminal(SIZE), endless).shown, b"ab");
}

/// Mostly the things that break terminals: wide and combining characters at edges, and cursor jumps.
fn output() -> impl Strategy<Value = Vec<u8>> {
    const CHARACTERS: &str = "[ax世😀❤#\u{fe0f}\u{301}\u{200d}\u{17d8}\u{fe0e}\r\n\t\x08]{1,4}";
    const CONTROLS: &str = r"\x1b\[([0-6]|999)?(;[0-6])?[@A-HJ-MPSTX`bdmnr]|\x1b[78DEMc]";
    const MODES: &str = r"\x1b\[\?(6|7|47|1047|1049)[hl]|\x1b\[[<=>][0-3]u|\x1b\](0|11|7501);.?\x07";
    let text = |pattern| prop::string::string_regex(pattern).unwrap().prop_map(String::into_bytes);
    let noise = prop::collection::vec(prop_oneof![any::<u8>(), Just(ESC), Just(b'[')], 1..4);
    let piece = prop_oneof![6 => text(CHARACTERS), 5 => text(CONTROLS), 1 => text(MODES), 1 => noise];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

fn size() -> impl Strategy<Value = Size> {
    (prop_oneof![20 => 0..9_u16, 1 => Just(u16::MAX)], 0..6_u16).prop_map(|(cols, rows)| Size { cols, rows })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn it_does_not_matter_where_output_is_cut(output in output()) {
        let (mut whole, mut cut) = (terminal(SIZE), terminal(SIZE));
        let mut sorted = RoutedOutput::default();
        output.chunks(1).for_each(|byte| cut.feed(byte, &mut sorted));
        prop_assert_eq!(sorted, feed(&mut whole, &output));
        assert_same(&cut, &whole);
    }

    #[test]
    fn no_output_or_size_causes_a_panic(steps in prop::collection::vec((output(), size(), size()), 1..5)) {
        let mut terminal = terminal(Size { cols: 0, rows: 0 });
        for (output, size, viewer) in steps {
            feed(&mut terminal, output);
            let model = &mut terminal.model;
            let _ = (model.rows(), model.screen().contents(), model.paint(model.size()), model.paint(viewer));
            let _ = (model.paint_top_row(), model.undo(), model.move_below_content());
            model.resize(size);
        }
    }
}

fn mirror_of(original: &mut Terminal) -> Mirror {
    let mut mirror = Mirror::new(SIZE);
    original.model.forget_scrolling();
    mirror.feed(&original.model.paint_scrollback(SIZE));
    mirror.feed(original.model.paint(SIZE).as_bytes());
    mirror
}

fn in_view(mirror: &Mirror) -> Vec<String> {
    let (earlier, (rows, cols)) = (mirror.scrollback_in_view(), mirror.screen().size());
    let all = earlier.rows(0, cols.get()).take(mirror.rows_back()).chain(mirror.screen().rows(0, cols.get()));
    all.take(rows.get().into()).collect()
}

#[test]
fn a_mirror_scrolls_back_and_holds_its_place_through_output_repaints_and_resizes() {
    let mut original = terminal(SIZE);
    feed(&mut original, "a line that is too long for one row\r\n1\r\n2\r\n3\r\n4\r\n5");
    let mut mirror = mirror_of(&mut original);
    assert!(mirror.turn_wheel(1, 0, 0).is_empty());
    assert_eq!(in_view(&mirror), ["1", "2", "3", "4"]);
    mirror.feed(b"\r\n6");
    feed(&mut original, "\r\n6");
    mirror.start_over();
    mirror.feed(original.model.paint(SIZE).as_bytes());
    assert_eq!(in_view(&mirror), ["1", "2", "3", "4"]);

    mirror.turn_wheel(i16::MAX, 0, 0);
    assert_eq!(in_view(&mirror), ["a line that is too l", "ong for one row", "1", "2"]);
    mirror.resize(Size { cols: 40, ..SIZE });
    assert_eq!(in_view(&mirror), ["a line that is too long for one row", "1", "2", "3"]);

    // As when a phone's keyboard opens and closes.
    mirror.scroll_to_bottom();
    mirror.resize(Size { cols: 40, rows: 2 });
    mirror.resize(Size { cols: 40, rows: 4 });
    mirror.feed(b"!");
    assert_eq!(in_view(&mirror), ["3", "4", "5", "6!"]);
    mirror.turn_wheel(1, 0, 0);
    assert_eq!(in_view(&mirror), ["2", "3", "4", "5"]);
    mirror.feed(ERASE_SCROLLBACK);
    assert_eq!(mirror.rows_back(), 0);
}

#[test]
fn a_mirror_grows_at_the_same_end_as_its_holder() {
    let mut original = terminal(SIZE);
    feed(&mut original, "1\r\n2\r\n3\r\n4\r\n5\r\n6");
    let (mut mirror, taller) = (mirror_of(&mut original), Size { rows: 6, ..SIZE });
    original.model.resize(taller);
    mirror.resize(taller);
    assert_eq!(mirror.screen().state_formatted(), original.model.screen().state_formatted());
}

#[test]
fn the_wheel_goes_to_a_program_in_the_form_that_it_asked_for() {
    let cases: [(&str, i16, &[u8]); 8] = [
        ("", 1, b""),
        ("\x1b[?1049h", 2, b"\x1b[A\x1b[A"),
        ("\x1b[?1049h\x1b[?1h", -1, b"\x1bOB"),
        ("\x1b[?1000h", 1, b"\x1b[M`&#"),
        ("\x1b[?1002;1005h", -1, b"\x1b[Ma&#"),
        ("\x1b[?1002;1015h", 1, b"\x1b[96;6;3M"),
        ("\x1b[?1049;1003;1006h", -1, b"\x1b[<65;6;3M"),
        ("\x1b[?1003;1006h\x1b[?1003l", 1, b""),
    ];
    for (modes, rows, expected) in cases {
        let mut mirror = Mirror::new(SIZE);
        mirror.feed(modes.as_bytes());
        assert_eq!(mirror.turn_wheel(rows, 5, 2), expected, "{modes:?}");
    }
}
