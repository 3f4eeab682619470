//! An agent that asks for permission, and a person who answers late, twice, at its terminal or never.

use dogwatch_core::*;

use crate::agent::{Agent, Doing};
use crate::coverage::Reached;
use crate::night::{Night, TROUBLED};

pub struct Requests {
    /// Whether this session's agent ever asks.
    pub are_made: bool,
    /// What a person has answered, by the key of the request that they had read.
    answers: Vec<(String, Answer)>,
}

impl Requests {
    pub fn new(are_made: bool) -> Self {
        Self { are_made, answers: Vec::new() }
    }
}

impl Agent {
    pub fn request_key(&self) -> Option<String> {
        (self.doing == Doing::Asking).then(|| format!("{}/{}", self.process.pid, self.changes))
    }

    pub fn ask(&self) -> Option<Ask> {
        let key = self.request_key()?;
        Some(Ask::new(key.clone(), Need::Permission, key))
    }
}

impl Night {
    pub fn ask_permission(&mut self, at: usize) {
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

    pub fn check_answer(&mut self, at: usize, action: &Action) {
        let Action::Answer { key, answer } = action else { return };
        let answers = &mut self.seats[at].requests.answers;
        let given = answers.iter().position(|(read, chosen)| read == key && chosen == answer);
        let is_given = given.map(|place| answers.remove(place)).is_some();
        self.check(
            at,
            is_given,
            "an agent gets only the answer that a person gave to that request, and once",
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
        self.say(at, Activity::Working);
        if *answer == Answer::Allow {
            self.run_tool(at);
        } else {
            self.save(at, Saved::Step { in_tool: false });
            self.request(at);
        }
    }
}
