//! A pane behaves like a terminal.

use std::fs;

use dogwatch_testkit::{Tmux, eventually, process, sandbox};

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn input_arrives_byte_for_byte() {
    sandbox::isolated(|sandbox| {
        let program = r"stty raw -echo; printf '\033[?2004hready'; cat >input;";
        let pane = Tmux::start(sandbox).open(80, 24, program);
        pane.wait_for("ready");

        let every_byte: Vec<u8> = (0..=255).cycle().take(2000).collect();
        pane.type_text("-é;");
        pane.press("Enter");
        pane.paste("a\nb");
        pane.send_bytes(&every_byte);

        let expected = ["-é;\r\x1b[200~a\rb\x1b[201~".as_bytes(), &every_byte].concat();
        let input = || fs::read(sandbox.work().join("input")).ok().filter(|got| got.len() >= expected.len());
        assert_eq!(eventually("all the input", input), expected);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn panes_have_their_own_sizes_and_hang_up_when_closed() {
    sandbox::isolated(|sandbox| {
        let tmux = Tmux::start(sandbox);
        let [small, large] = [(40, 10), (120, 50)]
            .map(|(columns, rows)| tmux.open(columns, rows, "while stty size; do sleep 0.1; done"));
        small.wait_for("10 40");
        large.wait_for("50 120");
        small.resize(60, 20);
        small.wait_for("20 60");
        assert_eq!(large.format("#{pane_width}"), "120");

        let program = large.format("#{pane_pid}").parse().unwrap();
        large.close();
        process::wait_until_gone(program);
    });
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn output_outlasts_the_program() {
    sandbox::isolated(|sandbox| {
        let pane =
            Tmux::start(sandbox).open(40, 5, r"echo first; seq 20; printf '\033[31mlast\n'; read; exit 3");
        pane.wait_for("last");
        pane.press("Enter");
        assert_eq!(pane.wait_for_exit(), Some(3));
        assert!(!pane.screen().contains("first"));
        assert!(pane.history().starts_with("first\n"));
        assert!(pane.screen_with_colours().contains("\x1b[31mlast"));
    });
}
