//! What the manual's hub lets one host do to another, and what a host makes of entries that dogwatch didn't write.

use async_nats::{Client, ConnectOptions, Event};
use dogwatch_testkit::{Network, eventually};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::GuardedHub;
use crate::support::teams::words;
use crate::support::*;

/// A NATS client with the login of the host `c`.
struct Outsider {
    runtime: Runtime,
    client: Client,
    complaints: mpsc::UnboundedReceiver<String>,
}

impl Outsider {
    fn connect(hub: &GuardedHub) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (complain, complaints) = mpsc::unbounded_channel();
        let options = ConnectOptions::with_user_and_password("c".into(), GuardedHub::password("c"))
            .add_root_certificates(hub.certificate.certificate.clone())
            .custom_inbox_prefix("_INBOX_c")
            .request_timeout(Some(TIMEOUT))
            .event_callback(move |event| {
                if let Event::ServerError(error) = event {
                    let _ = complain.send(error.to_string());
                }
                async {}
            });
        let client = runtime.block_on(options.connect(GuardedHub::url())).unwrap();
        Self { runtime, client, complaints }
    }

    fn request(&self, subject: &str, payload: Value) -> Value {
        let request = self.client.request(subject.to_owned(), payload.to_string().into());
        serde_json::from_slice(&self.runtime.block_on(request).unwrap().payload).unwrap()
    }

    #[track_caller]
    fn assert_denied(&mut self, subject: &str, subscribes: bool) {
        let complaint = self.runtime.block_on(async {
            let _kept = match subscribes {
                true => Some(self.client.subscribe(subject.to_owned()).await.unwrap()),
                false => self.client.publish(subject.to_owned(), "{}".into()).await.map(|()| None).unwrap(),
            };
            tokio::time::timeout(TIMEOUT, self.complaints.recv()).await
        });
        let complaint = complaint.unwrap().unwrap().to_lowercase();
        assert!(
            complaint.contains("permissions violation") && complaint.contains(&subject.to_lowercase()),
            "{complaint}"
        );
    }
}

fn with_hub(a: &Dog, test: impl FnOnce(&Dog, &mut GuardedHub, Outsider)) {
    let _network = Network::new(a.sandbox);
    let (mut hub, sandbox) = (GuardedHub::start(a.sandbox, &["a", "b", "c"]), a.sandbox.sibling());
    let b = &Dog::new(&sandbox);
    a.join("a", &hub.keys(a, "a"), "");
    b.join("b", &hub.keys(b, "b"), "");
    b.start_scripted(S, &[]);
    a.sees("ls", json!({"name": "s@b", "stale": false}));
    let outsider = Outsider::connect(&hub);
    test(b, &mut hub, outsider);
}

/// One that `b` would take from the host that it names.
fn letter(b: &Dog, host: &str, id: &str) -> Value {
    let instance = &b.json(&["hosts"])[0]["instance"];
    json!({
        "protocol": 1, "kind": "letter", "id": id, "host": host, "instance": instance,
        "errand": "send", "to": S, "from": "user", "text": id,
    })
}

real!(one_host_can_neither_speak_as_another_nor_read_its_messages, |a| {
    with_hub(a, |b, _, mut c| {
        for subject in [
            "$KV.dogwatch.a.beat",
            "dogwatch.post.b.a.letter.1",
            "dogwatch.post.a.b.receipt.1",
            "$JS.API.CONSUMER.MSG.NEXT.dogwatch_post.b",
            "$JS.API.CONSUMER.CREATE.dogwatch_post",
            "$JS.API.CONSUMER.CREATE.dogwatch_post.c.dogwatch.post.b.>",
            "$JS.API.STREAM.MSG.GET.dogwatch_post",
            "$JS.API.STREAM.UPDATE.dogwatch_post",
            "$JS.API.STREAM.DELETE.KV_dogwatch",
            "$JS.API.STREAM.CREATE.mine",
        ] {
            c.assert_denied(subject, false);
        }
        ["dogwatch.post.>", "_INBOX_b.>"].iter().for_each(|subject| c.assert_denied(subject, true));
        let others = json!({"stream_name": "dogwatch_post", "config": {"durable_name": "c", "ack_policy": "explicit", "filter_subject": "dogwatch.post.d.>"}});
        assert!(
            c.request("$JS.API.CONSUMER.CREATE.dogwatch_post.c.dogwatch.post.c.>", others)["error"]
                .is_object()
        );

        // Under its own subject, with another's name inside.
        c.request("dogwatch.post.b.c.letter.inside", letter(b, "a", "inside"));
        // By having the hub deliver an entry of its own to another's subject.
        c.request("$KV.dogwatch.c.bait", letter(b, "a", "pushed"));
        let push = json!({"deliver_subject": "dogwatch.post.b.a.letter.pushed", "filter_subject": "$KV.dogwatch.c.bait", "ack_policy": "none"});
        c.request(
            "$JS.API.CONSUMER.CREATE.KV_dogwatch",
            json!({"stream_name": "KV_dogwatch", "config": push}),
        );
        let pull =
            json!({"durable_name": "c", "ack_policy": "explicit", "filter_subject": "dogwatch.post.c.>"});
        c.request(
            "$JS.API.CONSUMER.CREATE.dogwatch_post.c.dogwatch.post.c.>",
            json!({"stream_name": "dogwatch_post", "config": pull}),
        );
        c.runtime.block_on(async {
            let mut answers = c.client.subscribe("_INBOX_c.next").await.unwrap();
            let next = "$JS.API.CONSUMER.MSG.NEXT.dogwatch_post.c";
            c.client.publish_with_reply(next, "_INBOX_c.next", "1".into()).await.unwrap();
            assert_has(&text(&answers.next().await.unwrap().payload), "unconfirmed");
            c.client
                .request("dogwatch.post.c.c.letter.pulled", letter(b, "a", "pulled").to_string().into())
                .await
                .unwrap();
            c.client.publish_with_reply(next, "dogwatch.post.b.a.letter.pulled", "1".into()).await.unwrap();
            // Once the next has come, the hub has acted on that.
            c.client.request("dogwatch.post.c.c.letter.next", "next".into()).await.unwrap();
            c.client.publish_with_reply(next, "_INBOX_c.next", "1".into()).await.unwrap();
            answers.next().await.unwrap();
        });

        c.request("dogwatch.post.b.c.letter.honest", letter(b, "c", "honest"));
        assert_eq!(a.ask("s@b", "last"), "done: last");
        let taken = Vec::from_iter(
            b.messages(S).iter().map(|it| format!("{} {}", words(&it["from"]), words(&it["text"]))),
        );
        assert_eq!(taken, ["user@c honest", "user@a last"]);
    });
});

real!(a_host_with_anothers_login_or_on_a_rigged_stream_is_kept_out, |a| {
    with_hub(a, |b, hub, c| {
        b.configure_host("b", &hub.keys(b, "c"), "");
        b.ok(&["daemon", "restart"]);
        b.is_kept_out("ermissions");
        b.ok(&["daemon", "stop"]);
        a.ok(&["daemon", "stop"]);
        drop(c);
        hub.server.wipe();
        hub.server.start();
        let republish =
            json!({"src": "$KV.dogwatch.c.*", "dest": "dogwatch.post.b.a.letter.{{wildcard(1)}}"});
        let rigged = json!({"name": "KV_dogwatch", "subjects": ["$KV.dogwatch.>"], "max_msgs_per_subject": 1, "republish": republish});
        assert_eq!(
            Outsider::connect(hub).request("$JS.API.STREAM.CREATE.KV_dogwatch", rigged)["error"],
            Value::Null
        );

        a.ok(&["daemon", "start"]);

        a.is_kept_out("other subjects or sources");
    });
});

real!(entries_of_a_newer_or_a_hostile_host_are_read_as_far_as_they_can_be, |a| {
    with_hub(a, |b, _, c| {
        let beat = |protocol: u32| json!({"protocol": protocol, "version": "9.0.0", "instance": "i", "heartbeat_ms": 600_000, "health": "ok", "later": 1});
        let mut session = b.show(S);
        for (field, value) in [
            ("name", "x\x1b]0;owned\x07"),
            ("id", "../auto"),
            ("host", "b"),
            ("state", "musing\x1b[2J"),
            ("later", ""),
        ] {
            session[field] = value.into();
        }
        c.request("$KV.dogwatch.c.session.1", session);
        c.request("$KV.dogwatch.c.session.2", json!("not a session"));
        c.request("$KV.dogwatch.c.later", json!({}));
        c.request("$KV.dogwatch.c.beat", beat(1));

        a.sees("ls", json!({"name": "x0owned@c", "id": "1@c", "host": "c", "stale": false}));
        let listing = a.ok(&["ls"]);
        assert!(listing.contains("musing") && !listing.contains('\x1b'), "{listing}");
        assert_has(&a.ok(&["hosts"]), "version 9.0.0");

        c.request("$KV.dogwatch.c.beat", beat(2));
        let host = a.sees("hosts", json!({"name": "c", "state": "unreachable"}));
        assert_has(words(&host["detail"]), "upgrade dogwatch here");
        assert_has(&a.fails(&["send", "x@c", "hello"]), "speaks protocol 2");
    });
});

real!(a_refusal_keeps_little_of_what_its_sender_wrote, |a| {
    with_hub(a, |b, _, c| {
        let mut odd = letter(b, "c", "odd");
        odd["errand"] = "x".repeat(100_000).into();
        c.request("dogwatch.post.b.c.letter.odd", odd);

        let database = rusqlite::Connection::open(b.state().join("dogwatch.db")).unwrap();
        let refusal = || database.query_row("SELECT refusal FROM arrivals", [], |row| row.get(0)).ok();
        let refusal: String = eventually("its refusal", refusal);
        assert!(refusal.contains("xxx") && refusal.len() < 1000, "{refusal}");
    });
});
