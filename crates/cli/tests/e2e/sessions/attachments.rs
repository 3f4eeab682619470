//! Uploading files, and messages that have them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::uploads::piece;
use crate::support::*;

const UPLOAD: &str = "POST /sessions/s/attachments";
const SEND: &str = "POST /sessions/s/messages";

scripted!(a_file_arrives_in_pieces_goes_out_once_and_is_removed_with_its_session, |dog| {
    dog.start_scripted(S, &[]);
    let (id, name) = ("abcd-1234", "../my é.txt");
    let part = |offset, text: &str| piece(id, name, 6, offset, text.as_bytes());
    let message = json!({"attachments": [id], "text": "", "key": "k"});
    dog.assert_refuses(SEND, &message, "not_found", "no upload abcd-1234");
    for _ in 0..2 {
        let upload = dog.granted(UPLOAD, &part(0, "abc"));
        assert_eq!(upload, json!({"id": id, "name": "my é.txt", "size": 6, "received": 3}));
    }
    dog.assert_refuses(SEND, &message, "conflict", "only part of my é.txt");
    dog.assert_refuses(UPLOAD, &part(4, "ef"), "conflict", "only 3 bytes");
    dog.assert_refuses(UPLOAD, &part(3, "defg"), "invalid", "past the file's size");
    dog.assert_refuses(UPLOAD, &piece(id, name, 7, 0, b""), "conflict", "another file's");
    dog.assert_refuses(UPLOAD, &piece("../../../1", name, 1, 0, b"a"), "invalid", "8 to 64");
    dog.assert_refuses(UPLOAD, &piece(id, name, (20 << 20) + 1, 0, b""), "invalid", "20 MiB");
    dog.assert_refuses(UPLOAD, &piece(id, name, 2 << 20, 0, &vec![0; (1 << 20) + 1]), "invalid", "1 MiB");
    dog.ok(&["daemon", "restart"]);
    for (offset, text) in [(2, "cdef"), (0, "XXX")] {
        assert_eq!(dog.granted(UPLOAD, &part(offset, text))["received"], 6);
    }
    let file = dog.session_folder().join("attachments/abcd-1234/my__.txt");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "abcdef");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    dog.assert_refuses(SEND, &json!({"text": "", "attachments": vec![id; 11]}), "invalid", "10 files");
    let sent = dog.granted(SEND, &message);
    assert_fits(&sent, json!({"text": "", "attachments": [{"id": id, "name": "my é.txt", "size": 6}]}));
    dog.event(json!({"id": sent["id"], "status": "answered"}));
    assert_eq!(
        dog.granted("GET /sessions/s/log", &Value::Null)["entries"][0]["text"],
        "[Attached: my é.txt]"
    );

    let lookalike = format!("[Attached: a] @\"{}\"", file.with_file_name("push_to_main").display());
    dog.ask(S, &lookalike);
    assert_eq!(dog.newest_entries(2).entries[0].text, lookalike);

    // A repeat needs no file, which may have made room for others since.
    std::fs::remove_dir_all(file.parent().unwrap()).unwrap();
    assert_eq!(dog.granted(SEND, &message)["id"], sent["id"]);
    dog.granted(UPLOAD, &piece("empty-file", "", 0, 0, b""));
    dog.assert_refuses(
        SEND,
        &json!({"attachments": ["empty-file"], "text": "", "key": "k"}),
        "conflict",
        "key",
    );
    assert_eq!(dog.messages(S).len(), 2);
    dog.ok(&["rm", "-f", S]);
    assert!(files_in(dog.state().join("sessions")).is_empty());

    dog.ok(&["run", "command", "-d", "--name", S, "--", "sleep", "600"]);
    dog.assert_refuses(UPLOAD, &part(0, "abc"), "invalid", "takes only text");
    dog.assert_refuses(SEND, &message, "invalid", "takes only text");
});
