//! What a dialect last said of its state, so that only changes are said.

use dogwatch_core::{Activity, Ask};

use crate::relay::Out;
use crate::relay::wire::FromRelay;

#[derive(Default)]
pub struct Reported {
    ask: Option<Ask>,
    activity: Option<Activity>,
}

impl Reported {
    pub fn tell_ask(&mut self, ask: Option<Ask>, out: &mut Out) {
        if self.ask != ask {
            self.ask.clone_from(&ask);
            out.say(FromRelay::Asks { asks: Vec::from_iter(ask) });
        }
    }

    pub fn tell_work(&mut self, is_working: bool, out: &mut Out) {
        let activity = if is_working { Activity::Working } else { Activity::Idle };
        if self.activity.replace(activity) != Some(activity) {
            out.say(FromRelay::State { activity });
        }
    }

    pub fn is_working(&self) -> bool {
        self.activity == Some(Activity::Working)
    }
}
