//! An alert in the form that each service takes, within that service's limits.

use dogwatch_config::Address;
use serde_json::{Value, json};

use super::Alert;
use super::text::{fitted, for_code_block, for_markdown, for_slack, visible};

/// The URL to post to, and the body.
pub type Payload = (String, Value);

pub fn plain(alert: &Alert) -> Value {
    json!(alert)
}

pub fn webhook(url: &Address, alert: &Alert) -> Payload {
    (url.0.reveal().to_owned(), plain(alert))
}

pub fn desktop(alert: &Alert) -> Vec<String> {
    const LONGEST_TEXT: usize = 500;
    let lines = [Some(fitted(&alert.text, LONGEST_TEXT, visible)), alert.link.clone()];
    let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    dogwatch_os::desktop::notification_command(&alert.title, &text)
}

/// As JSON to the server's root, so that no text is a header. Its limits are 1 KB and 4,096 bytes.
pub fn ntfy(url: &Address, alert: &Alert) -> Payload {
    const LONGEST_MESSAGE: usize = 2000;
    let (server, topic) = url.server_and_topic().unwrap_or_default();
    let mut body = json!({
        "topic": topic,
        "title": alert.title,
        "message": fitted(&alert.text, LONGEST_MESSAGE, visible),
        "priority": if alert.is_urgent() { 4 } else { 3 },
    });
    if let Some(link) = &alert.link {
        body["click"] = json!(link);
    }
    (server, body)
}

pub fn slack(url: &Address, alert: &Alert) -> Payload {
    const LONGEST_HEADER: usize = 150;
    const LONGEST_SECTION: usize = 3000;
    let plain =
        |text, limit| json!({"type": "plain_text", "text": fitted(text, limit, for_slack), "emoji": false});
    let mut blocks = vec![
        json!({"type": "header", "text": plain(&alert.title, LONGEST_HEADER)}),
        json!({"type": "section", "text": plain(&alert.text, LONGEST_SECTION)}),
    ];
    blocks.extend(alert.link.as_ref().map(
        |link| json!({"type": "section", "text": {"type": "mrkdwn", "text": format!("<{link}|Open in dogwatch>")}}),
    ));
    // Beside blocks, `text` is what a phone's banner shows.
    let banner = fitted(&alert.title, LONGEST_SECTION, for_slack);
    let body = json!({"text": banner, "mrkdwn": false, "unfurl_links": false, "blocks": blocks});
    (url.0.reveal().to_owned(), body)
}

pub fn discord(url: &Address, alert: &Alert) -> Payload {
    const LONGEST_CONTENT: usize = 2000;
    const LONGEST_TITLE: usize = 256;
    const SUPPRESS_EMBEDS: u32 = 1 << 2;
    let start = format!("**{}**\n```\n", fitted(&alert.title, LONGEST_TITLE, for_markdown));
    let end = format!("\n```{}", alert.link.as_ref().map(|link| format!("\n<{link}>")).unwrap_or_default());
    let text = fitted(&alert.text, LONGEST_CONTENT - start.len() - end.len(), for_code_block);
    let body =
        json!({"content": start + &text + &end, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS});
    // Without `wait`, a message that isn't saved is no error.
    let (place, query) = url.split();
    let others = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("wait="));
    (format!("{place}?{}", others.chain(["wait=true"]).collect::<Vec<_>>().join("&")), body)
}

#[cfg(test)]
mod tests {
    use dogwatch_core::{IncidentDetail, IncidentKind, SessionId};

    use super::*;
    use crate::Item;
    use dogwatch_config::Notifier;

    fn about(name: &str, detail: &str, count: usize) -> (Address, Alert) {
        let table =
            format!("kind = 'ntfy'\nurl = 'https://h/sub/t?a=1'\nlink = 'https://d/{}'", "l".repeat(500));
        let notifier: Notifier = toml::from_str(&table).unwrap();
        let news =
            IncidentDetail::new(IncidentKind::Note, "says", detail.to_owned(), jiff::Timestamp::UNIX_EPOCH);
        let item =
            Item::new(String::new(), name, Some(SessionId("id".repeat(18))), &news, Some("n".repeat(600)));
        (notifier.url.clone().unwrap(), Alert::of(vec![item; count], &notifier, "box".to_owned()))
    }

    fn text(value: &Value) -> &str {
        value.as_str().unwrap()
    }

    #[test]
    fn a_link_leads_to_the_page_that_all_its_incidents_share() {
        let notifier: Notifier = toml::from_str("kind = 'desktop'\nlink = 'https://d'").unwrap();
        let news = IncidentDetail::new(IncidentKind::Finished, "is over", String::new(), Default::default());
        let link = |batches: &[&[&str]]| {
            let items = batches.iter().map(|jobs| {
                let jobs = jobs.iter().map(|&job| job.to_owned()).collect();
                Item::new(String::new(), "batch", None, &IncidentDetail { jobs, ..news.clone() }, None)
            });
            Alert::of(items.collect(), &notifier, String::new()).link.unwrap()
        };
        assert_eq!(link(&[&["fix"]]), "https://d/#/job/fix");
        assert_eq!(link(&[&["fix", "port"]]), "https://d/#/jobs");
        assert_eq!(link(&[&["fix"], &[]]), "https://d/");
    }

    #[test]
    fn an_agents_text_mentions_nobody_and_is_no_markup() {
        let (url, alert) = about("a_b->c", "<!channel> <https://x|y> @everyone ````` *b*\r\nX-Email: me", 1);

        let (_, body) = slack(&url, &alert);
        assert_eq!(body["text"], "a_b-&gt;c says");
        assert_eq!(body["blocks"][1]["text"]["type"], "plain_text");
        assert!(text(&body["blocks"][1]["text"]["text"]).starts_with("&lt;!channel&gt; &lt;https://x|y&gt;"));

        let (to, body) = discord(&url, &alert);
        assert_eq!(
            (to.as_str(), &body["allowed_mentions"]),
            ("https://h/sub/t?a=1&wait=true", &json!({"parse": []}))
        );
        assert!(text(&body["content"]).starts_with("**a\\_b-\\>c says**\n```\n<!channel>"));
        assert_eq!(text(&body["content"]).matches("``").count(), 2);

        let (to, body) = ntfy(&url, &alert);
        assert_eq!((to.as_str(), text(&body["topic"])), ("https://h/sub/?a=1", "t"));
    }

    #[test]
    fn the_longest_texts_stay_within_each_services_limits() {
        for (filler, count) in
            ["&", "`", "\"", "\0", "🐕"].into_iter().flat_map(|filler| [(filler, 1), (filler, 500)])
        {
            let (url, alert) = about(&"𝐀_".repeat(200), &filler.repeat(100_000), count);
            let ((_, ntfy), (_, slack)) = (ntfy(&url, &alert), slack(&url, &alert));
            let lengths = [
                (text(&ntfy["title"]).len(), 1000),
                (text(&ntfy["message"]).len(), 4096),
                (text(&slack["blocks"][0]["text"]["text"]).len(), 150),
                (text(&slack["blocks"][1]["text"]["text"]).len(), 3000),
                (text(&discord(&url, &alert).1["content"]).len(), 2000),
                (plain(&alert).to_string().len(), 512 << 10),
            ];
            assert!(lengths.iter().all(|(length, limit)| length <= limit), "{filler:?}: {lengths:?}");
        }
    }
}
