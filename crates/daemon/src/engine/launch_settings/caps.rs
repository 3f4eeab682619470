//! The facts by which the core checks caps.

use dogwatch_agents::Driver;
use dogwatch_api as api;
use dogwatch_core::{CapsChange, Mode, UsageReporting};

pub fn change_of(caps: api::Caps) -> CapsChange {
    CapsChange { tokens: caps.max_tokens, dollars: caps.max_cost_usd, memory: caps.max_memory }
}

pub fn reporting_of(driver: &dyn Driver, mode: Mode) -> UsageReporting {
    let capabilities = driver.capabilities(mode);
    UsageReporting {
        agent: driver.name(),
        tokens: capabilities.counts_tokens,
        cost: capabilities.reports_cost,
        cost_when_headless: driver.capabilities(Mode::Headless).reports_cost,
    }
}
