//! Turning down an ask whose caller would wait for ever.

use super::rejection::Rejection;
use super::transaction::Transaction;
use crate::model::SessionId;
use crate::session::Session;
use crate::session::lane::Pair;
use crate::teams::{ChainError, Traffic, check_chain};

pub(super) fn check_route(chain: &[String], to: &str) -> Result<(), Rejection> {
    check_chain(chain, to).map_err(|impasse| rejected(chain, to, impasse))
}

/// `waiter` is the session that would be blocked until the reply. Only a lane blocks others in turn.
pub(super) fn check_traffic(
    transaction: &Transaction<'_>,
    waiter: Option<&SessionId>,
    chain: &[String],
    pair: &Pair,
) -> Result<(), Rejection> {
    let view = transaction.view;
    let in_pool: Vec<&Session> = view.sessions().filter(|session| session.is_in_pool()).collect();
    let mut waits = Vec::new();
    for session in &in_pool {
        for (lane, ask) in view.awaited_asks(&session.id) {
            let awaited = view.session(&lane).filter(|lane| lane.is_still_on(&ask));
            waits.extend(awaited.map(|lane| (session.name.clone(), lane.name.clone())));
        }
    }
    let new_waiter = in_pool.iter().find(|session| Some(&session.id) == waiter);
    waits.extend(new_waiter.map(|session| (session.name.clone(), pair.to_string())));
    let in_pool = in_pool.iter().map(|session| session.name.clone()).collect();
    let traffic = Traffic { max_processes: view.max_processes(), in_pool, waits };
    traffic.check(&pair.to_string()).map_err(|impasse| rejected(chain, &pair.to, impasse))
}

fn rejected(chain: &[String], to: &str, impasse: ChainError) -> Rejection {
    Rejection::Chain { chain: chain.to_vec(), to: to.to_owned(), impasse }
}
