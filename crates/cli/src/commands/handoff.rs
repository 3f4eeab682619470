//! `handoff`.

use dogwatch_api::{HandedOff, Mode, NewHandoff};

use super::here::{self, Purpose};
use super::{messages, readiness, run};
use crate::arguments::Handoff;
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::failure::Outcome;
use crate::output::terminal::{printable, say, say_json, warn};

pub async fn handoff(connection: &Connection, handoff: Handoff) -> Outcome {
    let Handoff { name, to, message, detach, headless, unattended, env, caps, dry_run, format, args } =
        handoff;
    let name = here::name(connection, name, if dry_run { Purpose::Read } else { Purpose::Change }).await?;
    let message = message.map(messages::text_or_input).transpose()?;
    let (env, set_env, caps) = (own_environment(), env.into_iter().collect(), caps.into());
    let new = NewHandoff { to, args, message, env, set_env, headless, unattended, caps };
    let client = connection.live().await?;
    if dry_run {
        let plan = client.plan_handoff(&name, &new).await?;
        if format.json {
            say_json(&plan);
            return Ok(());
        }
        plan.notices.iter().for_each(|notice| warn(notice));
        run::say_plan(&plan.launch);
        let brief =
            plan.brief.as_deref().unwrap_or("There would be no brief, since nothing has been said yet.");
        say(&format!("\n{}", printable(brief)));
        return Ok(());
    }
    let HandedOff { mut session, notices } = client.hand_off(&name, &new).await?;
    notices.iter().for_each(|notice| warn(notice));
    if format.json {
        readiness::confirm(&connection.client, &mut session, warn).await?;
        say_json(&HandedOff { session, notices });
        return Ok(());
    }
    let attaches = !detach && session.mode != Mode::Headless;
    run::hand_over(connection, session, attaches).await
}
