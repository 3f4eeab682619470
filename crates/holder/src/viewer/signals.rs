//! The signals that a viewer acts on, caught for as long as the value lives.

use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, mem};

use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGTERM, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::nonblocking::Wait;

/// How long SIGTSTP gets to take effect. Without a shell to come back to, it never does.
const STOP_TIMEOUT: Duration = Duration::from_millis(100);

/// A handler can't be taken out again, so this makes SIGTERM and SIGHUP fatal between attachments.
static DETACHED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let detached = Arc::new(AtomicBool::new(true));
    for signal in [SIGTERM, SIGHUP] {
        // If this fails, so does catching the signal, which is reported.
        let _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&detached));
    }
    detached
});

pub struct Signals {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    leave: bool,
    resized: bool,
    continued: bool,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        let delivery =
            SignalDelivery::with_pipe(reader, writer, SignalOnly, [SIGTERM, SIGHUP, SIGWINCH, SIGCONT])?;
        DETACHED.store(false, Ordering::SeqCst);
        Ok(Self { delivery, leave: false, resized: false, continued: false })
    }

    pub fn should_exit(&mut self) -> bool {
        self.collect();
        self.leave
    }

    pub fn take_resize(&mut self) -> bool {
        mem::take(&mut self.resized)
    }

    /// Stops the whole job, as Ctrl-Z would, so that the shell takes over even behind a wrapper script.
    pub fn stop_until_continued(&mut self) {
        self.collect();
        self.continued = false;
        let _ = kill_current_process_group(Signal::TSTP);
        // Another thread may be the one to take the signal, a moment from now.
        let deadline = Instant::now() + STOP_TIMEOUT;
        while !self.continued && Instant::now() < deadline {
            let mut wait = Wait::default();
            self.register(&mut wait);
            wait.until(Some(deadline));
            wait.block();
            self.collect();
        }
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        wait.readable(self.delivery.get_read());
        wait.until((self.leave || self.resized).then(Instant::now));
    }

    fn collect(&mut self) {
        for signal in self.delivery.pending() {
            match signal {
                SIGWINCH => self.resized = true,
                SIGCONT => self.continued = true,
                _ => self.leave = true,
            }
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        DETACHED.store(true, Ordering::SeqCst);
    }
}
