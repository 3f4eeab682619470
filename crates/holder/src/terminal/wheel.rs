//! What a terminal sends when the wheel turns over a program that does its own scrolling.

use super::model::Model;

const MOUSE_TRACKING: [u32; 3] = [1000, 1002, 1003];
const UTF8_MOUSE: u32 = 1005;
const SGR_MOUSE: u32 = 1006;
const URXVT_MOUSE: u32 = 1015;
const WHEEL_UP: u16 = 64;
const WHEEL_DOWN: u16 = 65;

impl Model {
    /// One step of the wheel over that cell, counted from 0. `None` if it is for the terminal's scrollback.
    pub(super) fn wheel_step(&self, is_up: bool, col: u16, row: u16) -> Option<Vec<u8>> {
        let (modes, size) = (self.modes(), self.size());
        if !MOUSE_TRACKING.iter().any(|&mode| modes.is_on(mode)) {
            let form = if self.screen().application_cursor() { b'O' } else { b'[' };
            return self
                .screen()
                .alternate_screen()
                .then(|| vec![0x1b, form, if is_up { b'A' } else { b'B' }]);
        }
        let button = if is_up { WHEEL_UP } else { WHEEL_DOWN };
        let (x, y) = (col.min(size.cols - 1) + 1, row.min(size.rows - 1) + 1);
        let shifted = [button, x, y].map(|number| number + 32);
        Some(if modes.is_on(SGR_MOUSE) {
            format!("\x1b[<{button};{x};{y}M").into_bytes()
        } else if modes.is_on(URXVT_MOUSE) {
            format!("\x1b[{};{x};{y}M", shifted[0]).into_bytes()
        } else if modes.is_on(UTF8_MOUSE) {
            format!("\x1b[M{}", String::from_utf16_lossy(&shifted)).into_bytes()
        } else {
            [*b"\x1b[M", shifted.map(|number| u8::try_from(number).unwrap_or(u8::MAX))].concat()
        })
    }
}
