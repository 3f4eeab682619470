//! Every random choice of a night, from its one seed.

use std::ops::Range;
use std::time::Duration;

pub struct Dice(fastrand::Rng);

impl Default for Dice {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.0.u32(..times) == 0
    }

    pub fn number(&mut self, range: Range<u32>) -> u32 {
        self.0.u32(range)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.number(0..choices.len() as u32) as usize]
    }

    pub fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.0.u64(range))
    }

    pub fn seconds(&mut self, range: Range<u64>) -> Duration {
        self.millis(range.start * 1000..range.end * 1000)
    }

    pub fn minutes(&mut self, range: Range<u64>) -> Duration {
        self.seconds(range.start * 60..range.end * 60)
    }

    /// Moments, minutes and hours are about as likely as each other.
    pub fn any_span(&mut self) -> Duration {
        let longest = self.pick(&[20, 300, 1800, 7200]);
        self.seconds(6..longest)
    }

    pub fn percent_of(&mut self, whole: Duration, range: Range<u32>) -> Duration {
        Duration::from_millis(whole.as_millis() as u64 * u64::from(self.number(range)) / 100)
    }
}
