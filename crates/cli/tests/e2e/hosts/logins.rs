//! Each kind of credentials, against a hub that takes only that kind.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use dogwatch_testkit::{Certificate, NatsServer};
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::ON_LOOPBACK;
use crate::support::*;

fn hub_with<'a>(dog: &Dog<'a>, settings: &str) -> NatsServer<'a> {
    let store = NatsServer::store(dog.sandbox);
    NatsServer::new(
        dog.sandbox,
        &format!("listen: 127.0.0.1:4222\njetstream {{ store_dir: {store:?} }}\n{settings}"),
    )
}

/// The file is read for each try, so mending it is enough.
#[track_caller]
fn assert_only_gets_in_with(dog: &Dog, wrong: &str, right: &str) {
    let file = dog.sandbox.write("login", "nonsense");
    dog.join("a", &format!("{ON_LOOPBACK}\ncredentials = {}", json!(file)), "");
    dog.is_kept_out("is not a .creds file");
    dog.sandbox.write(&file, wrong);
    dog.is_kept_out("refused this host's credentials");
    dog.sandbox.write(&file, right);
    dog.event(json!({"kind": "hub", "error": null}));
    assert_eq!(dog.errors_logged().len(), 1);
}

fn token(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let claims = json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let encoded = |value: Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
    let signed = format!("{}.{}", encoded(json!({"typ": "JWT", "alg": "ed25519-nkey"})), encoded(claims));
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

real!(an_nkey_seed, |dog| {
    let [known, unknown] = [KeyPair::new_user(), KeyPair::new_user()];
    let _hub = hub_with(dog, &format!("authorization {{ users: [{{ nkey: {} }}] }}", known.public_key()));
    assert_only_gets_in_with(dog, &unknown.seed().unwrap(), &format!(" {} \r\n", known.seed().unwrap()));
});

real!(a_creds_file, |dog| {
    let (operator, system, account) =
        (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account());
    let unlimited = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true});
    let mut with_storage = unlimited.clone();
    ["disk_storage", "streams", "consumer"].iter().for_each(|limit| with_storage[limit] = (-1).into());
    let preload = |key: &KeyPair, limits| {
        format!(
            "{}: {:?}\n",
            key.public_key(),
            token(&operator, key, json!({"type": "account", "limits": limits}))
        )
    };
    let settings = format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{\n{}{}}}",
        token(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
        preload(&system, unlimited),
        preload(&account, with_storage),
    );
    let _hub = hub_with(dog, &settings);
    let creds = |issuer: &KeyPair| {
        let user = KeyPair::new_user();
        let jwt = token(issuer, &user, json!({"type": "user", "subs": -1, "data": -1, "payload": -1}));
        let block =
            |what: &str, text: &str| format!("-----BEGIN {what}-----\r\n{text}\r\n------END {what}------");
        format!("{}\r\n\r\n{}", block("NATS USER JWT", &jwt), block("USER NKEY SEED", &user.seed().unwrap()))
    };
    assert_only_gets_in_with(dog, &creds(&KeyPair::new_account()), &creds(&account));
});

real!(a_client_certificate_and_never_a_hub_that_cannot_prove_who_it_is, |dog| {
    let [ours, theirs] =
        [dog.sandbox.work(), dog.sandbox.root()].map(|it| Certificate::new(&it, "127.0.0.1"));
    let keys =
        format!("url = 'tls://127.0.0.1'\ncert_file = {:?}\nkey_file = {:?}", ours.certificate, ours.key);
    let plain = NatsServer::on_loopback(dog.sandbox);
    dog.join("a", &keys, "");
    dog.is_kept_out("TLS");
    drop(plain);

    let files = format!(
        "cert_file: {:?}, key_file: {:?}, ca_file: {:?}",
        theirs.certificate, theirs.key, ours.certificate
    );
    let _hub = hub_with(dog, &format!("tls {{ {files}, verify: true }}"));
    dog.is_kept_out("unknown authority");
    dog.configure_host("a", &format!("{keys}\nca_file = {:?}", theirs.certificate), "");
    dog.event(json!({"kind": "hub", "error": null}));
});
