//! Letters from other hosts. Each makes one message at most, however often it comes.

use std::collections::BTreeMap;

use dogwatch_api::{self as api, Delivery, HOSTS_PROTOCOL, Post, USER};
use dogwatch_core::{
    Actor, Arrival, Command, DEEPEST_CHAIN, Fit, Intake, LetterKind, Message, PostKind, Postmark, Receipt,
    Relayed, Sender, check_chain, check_name, parse_host_name, relayed_ask, relayed_message, returning,
};
use jiff::Timestamp;

use super::Engine;
use super::asks::refused;
use super::caller::Caller;
use super::commands::check_text;
use crate::hosts::environment;
use crate::hosts::qualify::{self, LONGEST_ADDRESS};
use crate::problem::{Problem, word};

const LONGEST_ID: usize = 64;
/// A refusal is kept for months, and may quote what its sender wrote.
const LONGEST_REFUSAL: usize = 500;

/// Those that the hub is still to be given. A letter's newest replaces its last.
pub type Receipts = BTreeMap<Postmark, api::Receipt>;

/// How a post came.
enum Way {
    /// `accept` applies.
    Hub,
    /// From somebody who can log in, with the environment of that login.
    Ssh(BTreeMap<String, String>),
}

impl Engine {
    pub fn instance(&self) -> Result<String, Problem> {
        Ok(self.store.read().instance()?)
    }

    pub fn take_post_from_hub(&mut self, host: String, post: Post) -> Result<(), Problem> {
        let postmark = Postmark { host, letter: post.id.clone(), is_by_hub: true };
        if let Some(receipt) = self.take_post(&postmark, post, Way::Hub)? {
            self.owe_receipt(postmark, receipt);
        }
        Ok(())
    }

    pub fn take_delivery(
        &mut self,
        Delivery { post, env }: Delivery,
    ) -> Result<Option<api::Receipt>, Problem> {
        let host = parse_host_name(&post.host).map_err(|bad| Problem::Invalid(bad.to_string()))?;
        let postmark = Postmark { host, letter: post.id.clone(), is_by_hub: false };
        Ok(self.take_post(&postmark, post, Way::Ssh(env))?.map(|receipt| wire(postmark.letter, receipt)))
    }

    /// After each commit. Over SSH the sender hears of progress from the event stream.
    pub(super) fn tell_senders(&self, changed: &[Message]) {
        for message in changed.iter().filter(|_| self.config.fleet.url.is_some()) {
            if let Some(postmark) = message.postmark.as_ref().filter(|it| it.is_by_hub) {
                self.owe_receipt(postmark.clone(), Arrival::Taken(message.clone().into()).receipt());
            }
        }
    }

    fn owe_receipt(&self, postmark: Postmark, receipt: Receipt) {
        let receipt = wire(postmark.letter.clone(), receipt);
        self.handle.receipts.send_modify(|owed| _ = owed.insert(postmark, receipt));
    }

    /// Without a receipt, its sender posts it again.
    fn take_post(&mut self, postmark: &Postmark, post: Post, way: Way) -> Result<Option<Receipt>, Problem> {
        let is_id =
            (1..=LONGEST_ID).contains(&post.id.len()) && post.id.bytes().all(|it| it.is_ascii_alphanumeric());
        if !is_id || post.protocol != HOSTS_PROTOCOL {
            return Err(Problem::Invalid(format!("this is no post of protocol {HOSTS_PROTOCOL}")));
        }
        let kind = word("post", &post.kind, PostKind::ALL, PostKind::as_str)?;
        let (reader, now) = (self.store.read(), Timestamp::now());
        let arrival = reader.arrival(postmark)?;
        let earlier = post.after.clone().map(|letter| Postmark { letter, ..postmark.clone() });
        let is_in_turn = earlier.map_or(Ok(true), |earlier| {
            reader.arrival(&earlier).map(|it| it.is_some_and(|it| it.makes_way()))
        })?;
        let is_for_these_records = post.instance == reader.instance()? && post.host == postmark.host;
        match Intake::of(kind, arrival.as_ref(), Fit { is_for_these_records, is_in_turn }) {
            Intake::Ignore => return Ok(None),
            Intake::Answer(receipt) => return Ok(Some(receipt)),
            Intake::Forestall => self.store.turn_away(postmark, None, now).map_err(Problem::not_saved)?,
            // It may have gone out this instant, and then its receipt says so.
            Intake::Withdraw(id) => _ = self.unsend(&Actor::Dogwatch, id),
            Intake::Take => match self.open_letter(postmark, post, way) {
                Ok(()) => {}
                Err(Problem::Unavailable(_) | Problem::Busy(_)) => return Ok(None),
                Err(refusal) => {
                    let mut refusal = refusal.to_string();
                    refusal.truncate(refusal.floor_char_boundary(LONGEST_REFUSAL));
                    self.store.turn_away(postmark, Some(&refusal), now).map_err(Problem::not_saved)?;
                }
            },
        }
        Ok(self.store.read().arrival(postmark)?.map(|arrival| arrival.receipt()))
    }

    fn open_letter(&mut self, postmark: &Postmark, post: Post, way: Way) -> Result<(), Problem> {
        self.reload_config();
        let (errand, own) = (
            word("errand", &post.errand, LetterKind::ALL, LetterKind::as_str)?,
            self.config.fleet.own_name(),
        );
        if matches!(way, Way::Hub) && !self.config.fleet.accepts(errand) {
            return Err(Problem::not_accepted(&own, errand));
        }
        check_text(&post.text)?;
        let caller = caller(&post.from, &postmark.host)?;
        let title = caller.title().map(|title| format!("{title} on host {}", postmark.host));
        let envelope = if errand == LetterKind::Ask { relayed_ask } else { relayed_message };
        let text = title.map_or_else(|| post.text.clone(), |from| envelope(&from, &post.text));
        let (sender, postmark) = (caller.sender.clone(), Some(postmark.clone()));
        let mut relayed = Relayed { text, key: None, sender, chain: Vec::new(), postmark };
        if errand == LetterKind::Send {
            return self.enqueue(&Actor::Dogwatch, &self.id_of(&post.to)?, Command::Relay(relayed)).map(drop);
        }
        let links = post.chain.iter().take(DEEPEST_CHAIN + 1);
        let links = links.map(|link| qualify::plain(&link[..link.floor_char_boundary(LONGEST_ADDRESS)]));
        relayed.chain = returning(&Vec::from_iter(links), &own);
        // Its last link is the caller, whom the postmark names.
        relayed.chain.pop();
        relayed.chain.push(caller.from.clone());
        let pair = self.pair(&caller, &post.to)?;
        check_chain(&relayed.chain, &pair.to)
            .and_then(|()| self.check_traffic(None, &pair))
            .map_err(|impasse| refused(&relayed.chain, &pair.to, impasse))?;
        let env = match way {
            Way::Ssh(env) => Some(env),
            Way::Hub => {
                environment::for_lanes(&self.paths).or_else(|| self.lane(&pair).map(|_| BTreeMap::new()))
            }
        };
        let unlent =
            || format!("{own} has no environment for its lanes; run `dogwatch daemon start` there once");
        let lane = self.ready_lane(&caller, &pair, env.ok_or_else(|| Problem::Conflict(unlent()))?)?;
        self.enqueue(&Actor::Dogwatch, &lane, Command::Ask { ask: relayed, reply_to: None }).map(drop)
    }
}

/// Nobody on another host counts as the person of this one, who alone brings back what they have stopped.
fn caller(from: &str, host: &str) -> Result<Caller, Problem> {
    let is_session =
        |name: &str| name.split("->").flat_map(|end| end.split(['@', ':'])).all(|it| check_name(it).is_ok());
    let (end, sender) = match from.split_once(':') {
        None if from == USER => (from, Sender::Person),
        Some(("team", team)) if check_name(team).is_ok() => (team, Sender::Team(team.to_owned())),
        Some(("session", name)) if name.len() <= LONGEST_ADDRESS && is_session(name) => {
            (from, Sender::Session(name.to_owned()))
        }
        _ => return Err(Problem::Invalid("its sender is not a person, a team or a session".to_owned())),
    };
    Ok(Caller {
        from: format!("{end}@{host}"),
        sender,
        session: None,
        is_person: false,
        attributes: Default::default(),
    })
}

fn wire(id: String, Receipt { status, detail, reply, is_refusal, is_dismissed }: Receipt) -> api::Receipt {
    api::Receipt { id, status: status.to_string(), detail, reply, is_refusal, is_dismissed }
}
