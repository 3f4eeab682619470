//! One standard for all: the same scenarios on every real agent.
//!
//! Agents are slow to start, so a scenario takes one session through several steps. Each step is judged by what the
//! model received and by the process table, as well as by dogwatch's own word. `docs/agents/README.md` sums
//! up the results.

pub mod attachments;
mod caps;
mod commands;
mod conversation;
mod crashes;
mod follow_up;
mod fork;
mod reading;
pub mod session;
mod smoke;
mod tool_loop;
pub mod vendors;
mod wedges;

pub use commands::runs_its_built_in_commands;
pub use session::assert_usage_is_as_served;
pub use tool_loop::assert_loop_is_told;
pub use vendors::{CODEX, GEMINI, OPENCODE};

pub type Scenario = (&'static str, fn(&crate::support::Dog, &vendors::Vendor));

/// For agents that have them in `scripts/compat`, and not as tests.
pub const WITHOUT_FORKS: &[Scenario] = &[
    ("conversation", conversation::converses),
    ("wedges", wedges::is_healed_only_when_wedged),
    ("crashes", crashes::survives_crashes),
    ("caps", caps::is_held_by_its_caps),
    ("smoke", smoke::passes_smoke),
    ("tool_loop", tool_loop::is_told_of_a_tool_loop),
];
/// For one that ends a loop by itself, before dogwatch would tell of it.
pub const WITHOUT_FORKS_OR_LOOPS: &[Scenario] = WITHOUT_FORKS.split_last().unwrap().1;

/// Every agent has the scenarios in the first rule. Those in its own line are for abilities that some vendors lack.
macro_rules! conforms {
    ($name:ident, $vendor:ident $(after $prepare:ident)? $(, $file:ident::$ability:ident)*) => {
        conforms!(@all $name, $vendor $(after $prepare)?:
            conversation::converses, wedges::is_healed_only_when_wedged, crashes::survives_crashes,
            caps::is_held_by_its_caps, tool_loop::is_told_of_a_tool_loop $(, $file::$ability)*);
    };
    (@all $name:ident, $vendor:ident $(after $prepare:ident)?: $($file:ident::$scenario:ident),*) => {
        mod $name {
            fn prepare(_dog: &crate::support::Dog) {
                $(_dog.sandbox.$prepare();)?
            }

            $(real!($scenario, |dog| { prepare(dog); super::$file::$scenario(dog, &super::vendors::$vendor) });)*
        }
    };
}

conforms!(real_claude_in_a_terminal, CLAUDE_IN_A_TERMINAL, fork::is_forked, smoke::passes_smoke);

conforms!(real_claude_headless, CLAUDE_HEADLESS, fork::is_forked, smoke::passes_smoke);

conforms!(real_codex_conforms, CODEX, fork::is_forked, smoke::passes_smoke);

conforms!(real_opencode_conforms, OPENCODE, fork::is_forked, smoke::passes_smoke);

conforms!(real_opencode_2_conforms, OPENCODE after use_opencode_2, fork::is_forked, smoke::passes_smoke);

conforms!(real_gemini_conforms, GEMINI, smoke::passes_smoke);

// Without `passes_smoke`, since this agent answers a bad flag with its help alone.
conforms!(real_acp_conforms, OPENCODE_BY_ACP);
