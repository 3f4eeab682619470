//! The parts of one whole escape sequence.

/// A control sequence: `ESC [`, a private marker, parameters, and a command such as `m` or `$p`.
#[derive(Clone, Copy, Debug)]
pub struct Csi<'a> {
    /// One of `<`, `=`, `>` and `?`, or empty.
    pub marker: &'a str,
    parameters: &'a str,
    pub command: &'a str,
}

impl<'a> Csi<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let body = str::from_utf8(sequence.strip_prefix(b"\x1b[")?).ok()?;
        let (marker, rest) = body.split_at(usize::from(body.starts_with(['<', '=', '>', '?'])));
        let (parameters, command) = rest.split_at(rest.find(|c| !matches!(c, '0'..=';'))?);
        Some(Self { marker, parameters, command })
    }

    /// A parameter, with 0 for one that is left out.
    pub fn number(&self, index: usize) -> u32 {
        self.part(index, 0).unwrap_or(0)
    }

    /// One of the parts that colons divide a parameter into.
    pub fn part(&self, index: usize, part: usize) -> Option<u32> {
        self.parameters.split(';').nth(index)?.split(':').nth(part)?.parse().ok()
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.parameters.split(';').filter_map(|number| number.parse().ok())
    }
}

/// Whether it only sets colours and attributes. Most sequences do, so this saves parsing them.
pub fn sets_pen(sequence: &[u8]) -> bool {
    matches!(sequence, [_, b'[', parameters @ .., b'm'] if parameters.iter().all(|it| matches!(it, b'0'..=b';')))
}

/// An operating system command: `ESC ]`, a number, and a text after a semicolon.
#[derive(Clone, Copy, Debug)]
pub struct Osc<'a> {
    pub number: u32,
    pub text: &'a [u8],
}

impl<'a> Osc<'a> {
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let body = sequence.strip_prefix(b"\x1b]")?;
        let body = body.strip_suffix(b"\x07").or_else(|| body.strip_suffix(b"\x1b\\"))?;
        let mut halves = body.splitn(2, |&byte| byte == b';');
        let number = str::from_utf8(halves.next()?).ok()?.parse().ok()?;
        Some(Self { number, text: halves.next().unwrap_or_default() })
    }

    pub fn is_query(&self) -> bool {
        let is_title = self.number <= 2;
        !is_title && (self.text == b"?" || self.text.ends_with(b";?"))
    }
}
