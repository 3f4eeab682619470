//! The command that an agent's hooks run. It passes its standard input on to the holder.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use crate::folder::RunFolder;
use crate::link::Link;
use crate::nonblocking::Wait;
use crate::protocol::{Frame, FromHolder, ToHolder};

const LARGEST_PAYLOAD: u64 = 1 << 20;
/// The agent waits for its hook, so a holder that is stuck must not hold it up for long.
const TIMEOUT: Duration = Duration::from_secs(2);

pub fn report(folder: &RunFolder, tag: String) -> io::Result<()> {
    let payload = read_payload(io::stdin().lock()).unwrap_or_default();
    let deadline = Instant::now() + TIMEOUT;
    let mut link = Link::new(dogwatch_os::socket::connect(&folder.socket())?)?;
    link.send(&ToHolder::Hook { tag, payload });
    while link.is_open() && Instant::now() < deadline {
        link.flush();
        let mut wait = Wait::default();
        link.register(&mut wait);
        wait.until(Some(deadline));
        wait.block();
        link.receive();
        if link.pop() == Some(Frame::Message(FromHolder::Noted)) {
            break;
        }
    }
    Ok(())
}

/// Reads to the end even past the limit, so that the agent's write doesn't fail.
fn read_payload(mut input: impl Read) -> io::Result<String> {
    let mut payload = Vec::new();
    if input.by_ref().take(LARGEST_PAYLOAD + 1).read_to_end(&mut payload)? as u64 > LARGEST_PAYLOAD {
        io::copy(&mut input, &mut io::sink())?;
        payload.clear();
    }
    Ok(String::from_utf8_lossy(&payload).into_owned())
}
