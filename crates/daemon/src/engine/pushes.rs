//! Hearing that the branch of a job whose agent sleeps has been pushed. Nothing then has to look for that from time to
//! time, however many jobs wait for their person.

use dogwatch_core::Session;
use dogwatch_git::Checkout;

use super::watcher::{Coverage, Interest, Watcher};

/// A push makes its folders one below the other, and each may need a watch of its own.
const MOST_ROUNDS: usize = 8;

/// Returns whether a push of its branch will be reported.
pub fn watch(watcher: &mut Watcher, session: &Session) -> bool {
    let interest = || Interest::Push(session.id.clone());
    let is_dormant = session.options.job.is_some() && session.run.is_over() && session.is_tracked();
    let checkout = is_dormant.then(|| Checkout::around(&session.spec.cwd)).flatten();
    let Some((branch, checkout)) = checkout.and_then(|it| Some((it.made_for()?, it))) else {
        watcher.set(interest(), Vec::new());
        return false;
    };
    let mut rounds = (0..MOST_ROUNDS).map(|_| watcher.set(interest(), checkout.push_files(&branch)));
    rounds.find(|coverage| *coverage != Coverage::Fresh) == Some(Coverage::Unchanged)
}
