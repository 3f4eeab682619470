//! One standard for all: the same scenarios on every real agent.
//!
//! Every agent has the scenarios in the macro. Those in its own line are abilities that some vendors lack, and
//! `docs/agents.md` says which.

mod scenarios;
mod vendors;

macro_rules! conforms {
    ($name:ident, $vendor:ident $(, $ability:ident)*) => {
        conforms!(@all $name, $vendor:
            checks_in, replies_with_any_text, queues_in_order, asks_for_permission, is_interrupted,
            waits_out_a_limit, asks_for_a_login, is_healed_of_a_stall, is_left_alone_when_slow,
            is_resumed_after_a_crash, starts_afresh_if_never_prompted, outlives_the_daemon,
            outlives_its_holder_or_is_resumed, leaves_nothing_behind, sleeps_and_wakes, passes_smoke $(, $ability)*);
    };
    (@all $name:ident, $vendor:ident: $($scenario:ident),*) => {
        mod $name {
            $(real!($scenario, |dog| { super::scenarios::$scenario(dog, &super::vendors::$vendor) });)*
        }
    };
}

conforms!(real_claude_in_a_terminal, CLAUDE_IN_A_TERMINAL, asks_a_question);

conforms!(real_claude_headless, CLAUDE_HEADLESS, asks_a_question);

conforms!(real_codex_conforms, CODEX, asks_a_question);

conforms!(real_opencode_conforms, OPENCODE, asks_a_question);

conforms!(real_gemini_conforms, GEMINI);
