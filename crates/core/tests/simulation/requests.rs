//! An agent that asks for permission, a person who answers late, twice, at its terminal or never, and dogwatch's denials.

use dogwatch_core::*;

use crate::agent::{Agent, Doing};
use crate::coverage::Reached;
use crate::night::{Night, TROUBLED};

pub struct Requests {
    /// Whether this session's agent ever asks.
    pub are_made: bool,
    /// What a person has answered, by the key of the request that they had read.
    answers: Vec<(String, Answer)>,
    pub at_denial: AtDenial,
    /// A person is attached, and sits before the newest request.
    pub is_watched: bool,
    /// By dogwatch, since a person last answered, prompted or resumed the session.
    pub denials: u32,
    /// One of those carried no words, and no prompt of dogwatch's has followed.
    pub is_owed_reason: bool,
    /// The key of the request that dogwatch denied last.
    last_denied: Option<String>,
}

/// How an agent takes a denial of dogwatch's.
#[derive(Clone, Copy, PartialEq)]
pub enum AtDenial {
    HearsWhy,
    GoesOn,
    EndsTurn,
}

impl Requests {
    pub fn new(are_made: bool, at_denial: AtDenial) -> Self {
        Self {
            are_made,
            answers: Vec::new(),
            at_denial,
            is_watched: false,
            denials: 0,
            is_owed_reason: false,
            last_denied: None,
        }
    }
}

impl Agent {
    pub fn request_key(&self) -> Option<String> {
        (self.doing == Doing::Asking).then(|| format!("{}/{}", self.process.pid, self.changes))
    }
}

impl Requests {
    pub fn facts(&self, agent: &Agent) -> [Fact; 2] {
        let takes_reason = self.at_denial == AtDenial::HearsWhy;
        let ask = agent
            .request_key()
            .map(|key| Ask { takes_reason, ..Ask::new(key.clone(), Need::Permission, key) });
        [Fact::Viewed(self.is_watched && ask.is_some()), Fact::Asks(ask)]
    }
}

impl Night {
    pub fn ask_permission(&mut self, at: usize) {
        self.seats[at].requests.is_watched = self.dice.one_in(8);
        self.begin(at, Doing::Asking);
        self.say(at, Activity::Waiting(Need::Permission));
        if self.clock.awake < TROUBLED && self.dice.one_in(3) {
            let delay = self.dice.seconds(1..120);
            self.go_on_after(at, delay, move |night| {
                if night.can_attach(at) {
                    night.tell(at, format_args!("PERSON allows it at the terminal"));
                    night.act_on_answer(at, &Answer::Allow);
                }
            });
        }
    }

    /// The person reads it now. By the time that they answer, the agent may be asking something else.
    pub fn read_request(&mut self, at: usize, request: &Request) {
        if self.clock.awake >= TROUBLED || self.dice.one_in(12) {
            return;
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2]) {
            let (id, key) = (request.id.clone(), request.ask.key.clone());
            let answer = if self.dice.one_in(4) { Answer::Deny } else { Answer::Allow };
            let delay = self.dice.seconds(0..600);
            self.after(delay, move |night| {
                night.seats[at].requests.answers.push((key, answer.clone()));
                night.command(at, Command::Answer { request: Some(id), answer });
            });
        }
    }

    /// Whether the world has a reason for which the agent's request is left to a person.
    pub fn bars_denial(&self, at: usize) -> bool {
        let (seat, policy) = (&self.seats[at], &self.policy);
        policy.deny_after.is_none()
            || policy.prompt != Switch::On
            || seat.tally.is_auto_off
            || seat.requests.denials >= policy.max_denials
            || seat.requests.is_watched
    }

    /// `key` is that of the request that dogwatch has denied.
    pub fn check_denial(&mut self, at: usize, key: &str, after: &Session) {
        self.coverage.insert(Reached::Denial);
        // The agent may have moved on unseen, and then the denial reaches nobody.
        if let Some(agent) =
            self.seats[at].agent.as_ref().filter(|it| it.request_key().as_deref() == Some(key))
        {
            let has_waited =
                self.policy.deny_after.is_some_and(|span| self.clock.awake >= agent.since + span);
            self.check(at, has_waited, "a request is denied only after deny_after");
            let is_barred = self.bars_denial(at);
            self.check(
                at,
                !is_barred,
                "nothing is denied past a guard, a budget or a person who is attached",
            );
        }
        let seat = &mut self.seats[at];
        seat.requests.denials += 1;
        seat.requests.last_denied = Some(key.to_owned());
        seat.requests.is_owed_reason |= seat.requests.at_denial != AtDenial::HearsWhy;
        if let Some(Action::Answer { answer: answer @ (Answer::Deny | Answer::DenyBecause(_)), .. }) =
            after.run.control().map(|control| &control.action)
        {
            seat.requests.answers.push((key.to_owned(), answer.clone()));
        }
    }

    pub fn check_answer(&mut self, at: usize, action: &Action) {
        let Action::Answer { key, answer } = action else { return };
        let answers = &mut self.seats[at].requests.answers;
        let given = answers.iter().position(|(read, chosen)| read == key && chosen == answer);
        let is_given = given.map(|place| answers.remove(place)).is_some();
        self.check(
            at,
            is_given,
            "an agent gets only a denial or the answer that a person gave to that request, and once",
        );
    }

    pub fn take_answer(&mut self, at: usize, answer: Answer) {
        if std::mem::take(&mut self.seats[at].afflictions.swallows_an_answer) {
            self.coverage.insert(Reached::AnswerSwallowed);
        } else if self.agent(at).doing == Doing::Asking {
            self.act_on_answer(at, &answer);
        }
    }

    fn act_on_answer(&mut self, at: usize, answer: &Answer) {
        let key = self.agent(at).request_key();
        let requests = &self.seats[at].requests;
        let ends_turn = requests.at_denial == AtDenial::EndsTurn && requests.last_denied == key;
        self.say(at, Activity::Working);
        if *answer == Answer::Allow {
            self.run_tool(at);
        } else if ends_turn {
            let tally = &mut self.seats[at].tally;
            tally.continues_in_doubt += std::mem::take(&mut tally.continues);
            self.close_turn(at, TurnEnd::Interrupted);
        } else {
            self.save(at, Saved::Step { in_tool: false });
            self.request(at);
        }
    }
}
