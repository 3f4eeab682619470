//! An alarm that goes by the calendar. An ordinary wait doesn't notice the clock being set or the host asleep.

use std::io;
use std::os::fd::OwnedFd;

use jiff::Timestamp;

pub struct Alarm(OwnedFd);

impl Alarm {
    /// `ring` is called on a thread that lasts as long as the process. Only Linux has such an alarm.
    pub fn start(ring: impl Fn() + Send + 'static) -> io::Result<Self> {
        let timer = timer::create()?;
        let its = timer.try_clone()?;
        std::thread::Builder::new().name("alarm".to_owned()).spawn(move || {
            while rustix::io::retry_on_intr(|| rustix::io::read(&its, &mut [0; 8])).is_ok() {
                ring();
            }
        })?;
        Ok(Self(timer))
    }

    /// Replaces its time. It rings once, as soon as the clock shows that time or a later one.
    pub fn set(&self, at: Option<Timestamp>) -> io::Result<()> {
        timer::set(&self.0, at)
    }
}

#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod timer {
    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };

    use super::*;

    pub fn create() -> io::Result<OwnedFd> {
        Ok(timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::CLOEXEC)?)
    }

    pub fn set(timer: &OwnedFd, at: Option<Timestamp>) -> io::Result<()> {
        // Zero turns it off.
        let it_value = at.map_or_else(Timespec::default, |at| Timespec {
            tv_sec: at.as_second().max(1),
            tv_nsec: at.subsec_nanosecond().max(0).into(),
        });
        timerfd_settime(
            timer,
            TimerfdTimerFlags::ABSTIME,
            &Itimerspec { it_interval: Timespec::default(), it_value },
        )?;
        Ok(())
    }
}

#[cfg(any(not(target_os = "linux"), feature = "portable"))]
mod timer {
    use super::*;

    pub fn create() -> io::Result<OwnedFd> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn set(_: &OwnedFd, _: Option<Timestamp>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, target_os = "linux", not(feature = "portable")))]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn it_rings_for_its_newest_time_and_not_before_even_if_that_has_passed() {
        let (sender, rings) = mpsc::channel();
        let alarm = Alarm::start(move || _ = sender.send(Timestamp::now())).unwrap();
        let soon = Timestamp::now() + SignedDuration::from_millis(50);
        for at in [soon, Timestamp::UNIX_EPOCH, Timestamp::MIN] {
            alarm.set(Some(Timestamp::MAX)).unwrap();
            alarm.set(Some(at)).unwrap();
            assert!(rings.recv_timeout(Duration::from_mins(1)).unwrap() >= at);
        }
    }
}
