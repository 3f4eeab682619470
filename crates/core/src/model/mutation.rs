//! Switches that each break one safety rule, so that a test can show that the simulation notices.
//!
//! They exist only with the feature `mutations`, which only this crate's tests turn on.

use super::guard::Guard;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mutation {
    Ignore(Guard),
    ResumeWithAutoOff,
    PromptWithAutoOff,
    HealWithAutoOff,
    DenyWithAutoOff,
    DenyWhileAttached,
    PromptWithoutProbe,
    ResendUnconfirmed,
    ResendAmbiguous,
    ResendWithdrawn,
    RestartForEver,
    ReleaseAllAtOnce,
    ContinueTwice,
    CloseTurnUnseen,
    OweNothingAtLogin,
    FailSilently,
    PromptOverCap,
    NeverPause,
    RemoveWhileRunning,
    LaunchBesideRemoval,
    RepeatCommand,
    LeaveOnAnyCommand,
    InspectOnce,
    FallBackInCircles,
    FallBackWithAutoOff,
    TrustClaim,
    KeepOlderPass,
    RepeatFailedTree,
    StartFromBase,
    KeepOutdatedWork,
    PublishUnchecked,
    SkipRebuild,
    IgnoreFailingBase,
    AcceptUnchecked,
    AcceptWholeBranch,
    IgnoreStopTime,
    ForgetSpending,
    ReviewWithoutSlot,
    ApproveSilence,
    KeepOldOutlook,
}

#[cfg(not(feature = "mutations"))]
pub(crate) const fn broken(_: Mutation) -> bool {
    false
}

#[cfg(feature = "mutations")]
thread_local! {
    /// The rule that is broken on this thread.
    pub static MUTATION: std::cell::Cell<Option<Mutation>> = const { std::cell::Cell::new(None) };
}

#[cfg(feature = "mutations")]
pub(crate) fn broken(mutation: Mutation) -> bool {
    MUTATION.get() == Some(mutation)
}
