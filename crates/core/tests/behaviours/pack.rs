//! Several sessions on one host and one account, which hear of each other as they would in the daemon.

use std::time::Duration;

use dogwatch_core::*;

use crate::bench::*;

pub struct Pack(pub Vec<Bench>);

impl Pack {
    /// They share a directory, and their ids are in the order in which they were made.
    pub fn of(benches: impl IntoIterator<Item = Bench>) -> Self {
        let mut pack = Self(benches.into_iter().collect());
        for (place, bench) in pack.0.iter_mut().enumerate() {
            let session = &mut bench.session;
            (session.id, session.name) = (SessionId(place.to_string()), place.to_string());
            session.account = Some("account".into());
        }
        pack.settle();
        pack
    }

    pub fn working(count: usize) -> Self {
        Self::of((0..count).map(|_| Bench::working()))
    }

    pub fn with(&mut self, place: usize, act: impl FnOnce(&mut Bench)) {
        act(&mut self.0[place]);
        self.settle();
    }

    pub fn each(&mut self, act: impl Fn(&mut Bench)) {
        (0..self.0.len()).for_each(|place| self.with(place, &act));
    }

    pub fn map<T>(&self, read: impl Fn(&Bench) -> T) -> Vec<T> {
        self.0.iter().map(read).collect()
    }

    pub fn pass(&mut self, span: Duration) {
        let end = self.0[0].now + span;
        loop {
            let next =
                self.0.iter().enumerate().filter_map(|(place, bench)| Some((bench.wake_at?, place))).min();
            let next = next.filter(|&(at, _)| at <= end);
            self.0.iter_mut().for_each(|bench| bench.now = next.map_or(end, |(at, _)| at));
            let Some((_, place)) = next else { return };
            self.with(place, Bench::tick);
        }
    }

    pub fn plan(&self) -> Vec<String> {
        let sessions = self.map(|bench| (bench.session.clone(), bench.policy.clone()));
        let told =
            |step: PlannedResume| format!("{} {} {}", step.session, step.resumes, step.reason.as_str());
        plan(&sessions, self.0[0].host.id.clone(), self.0[0].now).into_iter().map(told).collect()
    }

    fn settle(&mut self) {
        loop {
            let summaries =
                self.0.iter().map(|bench| (bench.session.id.clone(), bench.session.summary())).collect();
            let Some(behind) = self.0.iter_mut().find(|bench| bench.host.summaries != summaries) else {
                return;
            };
            behind.host.summaries = summaries;
            if behind.depends_on_peers {
                behind.step(vec![]).unwrap();
            }
        }
    }
}
