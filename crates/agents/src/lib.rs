//! What dogwatch knows about each coding agent: a folder per vendor, behind [`Driver`].

mod claude;
mod driver;
mod jsonl;
pub mod reset_time;
pub mod scripted;

pub use driver::*;

pub static DRIVERS: &[&dyn Driver] = &[&claude::Claude, &scripted::Scripted];

pub fn driver(name: &str) -> Option<&'static dyn Driver> {
    DRIVERS.iter().copied().find(|driver| driver.name() == name)
}

/// The agents that people install, as opposed to those built in for the demo.
pub fn agent_names() -> impl Iterator<Item = &'static str> {
    DRIVERS
        .iter()
        .filter(|driver| matches!(driver.program(), Program::Installed { .. }))
        .map(|driver| driver.name())
}
