//! The two ways in which a program asks for keys such as Shift+Enter: the kitty keyboard protocol,
//! and xterm's modifyOtherKeys.

use super::sequence::Csi;

/// As in a real terminal, a push onto a full stack drops the oldest entry.
const DEEPEST_STACK: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyboard {
    /// The kitty flags of the primary screen, and of the alternate one.
    stacks: [Vec<u32>; 2],
    pub modify_other_keys: u32,
}

impl Keyboard {
    pub fn flags(&self, alternate: bool) -> u32 {
        self.stacks[usize::from(alternate)].last().copied().unwrap_or(0)
    }

    pub fn apply(&mut self, csi: &Csi<'_>, alternate: bool) {
        let stack = &mut self.stacks[usize::from(alternate)];
        let first = csi.number(0);
        match (csi.marker, csi.command) {
            (">", "u") => {
                if stack.len() == DEEPEST_STACK {
                    stack.remove(0);
                }
                stack.push(first);
            }
            ("<", "u") => stack.truncate(stack.len().saturating_sub(first.max(1) as usize)),
            ("=", "u") => {
                let current = stack.pop().unwrap_or(0);
                stack.push(match csi.number(1) {
                    2 => current | first,
                    3 => current & !first,
                    _ => first,
                });
            }
            (">", "m") if first == 4 => self.modify_other_keys = csi.number(1),
            (">", "m") if first == 0 => self.modify_other_keys = 0,
            (">", "n") if first == 4 => self.modify_other_keys = 0,
            _ => {}
        }
    }

    /// Builds one screen's stack. That screen must be showing.
    pub fn pushes(&self, alternate: bool) -> String {
        self.stacks[usize::from(alternate)].iter().map(|flags| format!("\x1b[>{flags}u")).collect()
    }

    /// Empties one screen's stack. That screen must be showing.
    pub fn pops(&self, alternate: bool) -> String {
        match self.stacks[usize::from(alternate)].len() {
            0 => String::new(),
            depth => format!("\x1b[<{depth}u"),
        }
    }
}
