//! What a page can open a channel for.

use std::rc::Rc;
use std::time::Duration;

use dogwatch_api::StreamQuery;
use dogwatch_holder::folder::Size;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::Page;
use super::requests::Request;
use crate::failure::{Failure, Outcome};
use crate::web::channel::Channel;
use crate::web::{Server, conversation, terminal};

/// The daemon gives a sign of life every 15 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(25);

#[derive(Deserialize)]
#[serde(tag = "topic", rename_all = "snake_case")]
pub enum Topic {
    /// A request that is safe to repeat. Its answer is the only news.
    Request {
        request: Request,
    },
    /// Any other. Without `request`, the page only asks what became of it.
    Act {
        key: String,
        request: Option<Request>,
    },
    /// The daemon's `/stream`.
    Updates,
    Conversation {
        session: String,
        cursor: Option<String>,
    },
    Terminal {
        session: String,
        size: Size,
    },
}

pub async fn serve(page: Rc<Page>, topic: Outcome<Topic>, mut channel: Channel) {
    let served = async {
        let answer = match topic? {
            Topic::Request { request } => channel.while_open(page.caller.clone().call(request)).await,
            Topic::Act { key, request } => {
                let work = request.map(|request| page.caller.clone().call(request));
                channel.while_open(page.acts.once(key.parse()?, work)).await
            }
            Topic::Updates => return updates(&page.site, &mut channel).await,
            Topic::Conversation { session, cursor } => {
                return conversation::follow(&page.site, &mut channel, &session, cursor).await;
            }
            Topic::Terminal { session, size } => {
                return terminal::serve(&page.site, &mut channel, &session, size).await;
            }
        };
        match answer {
            Some(answer) => channel.send(&answer).await,
            None => Ok(()),
        }
    };
    let why = served.await.err().map(Failure::into_sentence);
    channel.end(&why.unwrap_or_default()).await;
}

async fn updates(site: &Server, channel: &mut Channel) -> Outcome {
    let silent = |_| Failure::new("the daemon doesn't answer");
    let query = StreamQuery::default();
    let opening = site.ask_daemon(|| site.connection.client.stream(&query));
    let mut updates = timeout(LONGEST_SILENCE, opening).await.map_err(silent)?.map_err(Server::explain)?;
    while let Some(update) = channel.while_open(timeout(LONGEST_SILENCE, updates.next::<Value>())).await {
        channel.send(&update.map_err(silent)??.ok_or_else(|| Failure::new("the daemon has gone"))?).await?;
    }
    Ok(())
}
