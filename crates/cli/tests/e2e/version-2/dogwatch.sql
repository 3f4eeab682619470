PRAGMA foreign_keys = OFF;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    session_id TEXT, -- NULL if no session has it any more
    at         INTEGER NOT NULL -- when it was met, or lost its session
) STRICT, WITHOUT ROWID;
INSERT INTO "conversations" VALUES('1a3fd97f-9ad7-4673-9ac7-74ea58a3b85b','5589c190bd2f473b891066b910d601cc',1798276984534);
INSERT INTO "conversations" VALUES('7fa9af43-4b4e-4dd2-8fd7-76153433f630','e5c2d81b14294069ac7db8a3197d279a',1798276984334);
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id TEXT,
    session    TEXT,
    run        INTEGER,
    summary    TEXT NOT NULL,
    event      TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "events" VALUES(1,1798276984278,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'created: scripted, headless','{"kind":"created","agent":"scripted","mode":"headless"}');
INSERT INTO "events" VALUES(2,1798276984278,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'starting','{"kind":"state","state":"starting","reason":null,"until":null}');
INSERT INTO "events" VALUES(3,1798276984278,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'message e5c2d81b-1 queued','{"kind":"message","id":"e5c2d81b-1","status":"queued","detail":null}');
INSERT INTO "events" VALUES(4,1798276984326,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'started as process 8046','{"kind":"started","pid":8046,"holder_pid":8045}');
INSERT INTO "events" VALUES(5,1798276984334,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'the conversation is 7fa9af43-4b4e-4dd2-8fd7-76153433f630','{"kind":"conversation","conversation":"7fa9af43-4b4e-4dd2-8fd7-76153433f630"}');
INSERT INTO "events" VALUES(6,1798276984334,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'checked in','{"kind":"checked_in"}');
INSERT INTO "events" VALUES(7,1798276984337,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(8,1798276984337,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'message e5c2d81b-1 sent','{"kind":"message","id":"e5c2d81b-1","status":"sent","detail":null}');
INSERT INTO "events" VALUES(9,1798276984344,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'message e5c2d81b-1 received','{"kind":"message","id":"e5c2d81b-1","status":"received","detail":null}');
INSERT INTO "events" VALUES(10,1798276984344,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'working','{"kind":"state","state":"working","reason":null,"until":null}');
INSERT INTO "events" VALUES(11,1798276984354,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'turn completed','{"kind":"turn","outcome":"completed"}');
INSERT INTO "events" VALUES(12,1798276984366,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'message e5c2d81b-1 answered','{"kind":"message","id":"e5c2d81b-1","status":"answered","detail":null}');
INSERT INTO "events" VALUES(13,1798276984366,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(14,1798276984401,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'ending the agent: it was put to sleep on request','{"kind":"ending","reason":"requested","detail":"it was put to sleep on request"}');
INSERT INTO "events" VALUES(15,1798276984423,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'run over: it was put to sleep on request','{"kind":"ended","reason":"requested","detail":"it was put to sleep on request"}');
INSERT INTO "events" VALUES(16,1798276984423,'e5c2d81b14294069ac7db8a3197d279a','asleep',1,'asleep (requested)','{"kind":"state","state":"asleep","reason":"requested","until":null}');
INSERT INTO "events" VALUES(17,1798276984478,'5589c190bd2f473b891066b910d601cc','stopped',1,'created: scripted, headless','{"kind":"created","agent":"scripted","mode":"headless"}');
INSERT INTO "events" VALUES(18,1798276984478,'5589c190bd2f473b891066b910d601cc','stopped',1,'starting','{"kind":"state","state":"starting","reason":null,"until":null}');
INSERT INTO "events" VALUES(19,1798276984478,'5589c190bd2f473b891066b910d601cc','stopped',1,'message 5589c190-1 queued','{"kind":"message","id":"5589c190-1","status":"queued","detail":null}');
INSERT INTO "events" VALUES(20,1798276984526,'5589c190bd2f473b891066b910d601cc','stopped',1,'started as process 8052','{"kind":"started","pid":8052,"holder_pid":8051}');
INSERT INTO "events" VALUES(21,1798276984534,'5589c190bd2f473b891066b910d601cc','stopped',1,'the conversation is 1a3fd97f-9ad7-4673-9ac7-74ea58a3b85b','{"kind":"conversation","conversation":"1a3fd97f-9ad7-4673-9ac7-74ea58a3b85b"}');
INSERT INTO "events" VALUES(22,1798276984534,'5589c190bd2f473b891066b910d601cc','stopped',1,'checked in','{"kind":"checked_in"}');
INSERT INTO "events" VALUES(23,1798276984538,'5589c190bd2f473b891066b910d601cc','stopped',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(24,1798276984538,'5589c190bd2f473b891066b910d601cc','stopped',1,'message 5589c190-1 sent','{"kind":"message","id":"5589c190-1","status":"sent","detail":null}');
INSERT INTO "events" VALUES(25,1798276984543,'5589c190bd2f473b891066b910d601cc','stopped',1,'message 5589c190-1 received','{"kind":"message","id":"5589c190-1","status":"received","detail":null}');
INSERT INTO "events" VALUES(26,1798276984543,'5589c190bd2f473b891066b910d601cc','stopped',1,'working','{"kind":"state","state":"working","reason":null,"until":null}');
INSERT INTO "events" VALUES(27,1798276984550,'5589c190bd2f473b891066b910d601cc','stopped',1,'asks a person: permission, request r1','{"kind":"request","request":"r1","need":"permission"}');
INSERT INTO "events" VALUES(28,1798276984550,'5589c190bd2f473b891066b910d601cc','stopped',1,'needs_input (permission)','{"kind":"state","state":"needs_input","reason":"permission","until":null}');
INSERT INTO "events" VALUES(29,1798276984587,'5589c190bd2f473b891066b910d601cc','stopped',1,'message 5589c190-2 queued','{"kind":"message","id":"5589c190-2","status":"queued","detail":null}');
INSERT INTO "events" VALUES(30,1798276984622,'5589c190bd2f473b891066b910d601cc','stopped',1,'ending the agent: it was stopped on request','{"kind":"ending","reason":"requested","detail":"it was stopped on request"}');
INSERT INTO "events" VALUES(31,1798276984646,'5589c190bd2f473b891066b910d601cc','stopped',1,'run over: it was stopped on request','{"kind":"ended","reason":"requested","detail":"it was stopped on request"}');
INSERT INTO "events" VALUES(32,1798276984646,'5589c190bd2f473b891066b910d601cc','stopped',1,'stopped (requested)','{"kind":"state","state":"stopped","reason":"requested","until":null}');
INSERT INTO "events" VALUES(33,1798276984658,'5589c190bd2f473b891066b910d601cc','stopped',1,'message 5589c190-1 cancelled: the session was stopped','{"kind":"message","id":"5589c190-1","status":"cancelled","detail":"the session was stopped"}');
CREATE TABLE messages (
    id         TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    key        TEXT,
    open       INTEGER NOT NULL,
    message    TEXT NOT NULL, -- JSON
    UNIQUE (session_id, number),
    UNIQUE (session_id, key)
) STRICT;
INSERT INTO "messages" VALUES('e5c2d81b-1','e5c2d81b14294069ac7db8a3197d279a',1,NULL,0,'{"id":"e5c2d81b-1","number":1,"key":null,"sender":"person","text":"hello","status":"answered","detail":null,"reply":"done: hello","queued_at":"2026-12-26T09:23:04.278049276Z","changed_at":"2026-12-26T09:23:04.36659796Z","delivery":{"write":1,"written_at":"2026-12-26T09:23:04.344441282Z","ambiguous":false},"carried_over":false,"dismissed":false,"withdrawn":false}');
INSERT INTO "messages" VALUES('5589c190-1','5589c190bd2f473b891066b910d601cc',1,NULL,0,'{"id":"5589c190-1","number":1,"key":null,"sender":"person","text":"ask first","status":"cancelled","detail":"the session was stopped","reply":null,"queued_at":"2026-12-26T09:23:04.478116175Z","changed_at":"2026-12-26T09:23:04.65848512Z","delivery":{"write":1,"written_at":"2026-12-26T09:23:04.543328584Z","ambiguous":false},"carried_over":false,"dismissed":false,"withdrawn":false}');
INSERT INTO "messages" VALUES('5589c190-2','5589c190bd2f473b891066b910d601cc',2,'key',1,'{"id":"5589c190-2","number":2,"key":"key","sender":"person","text":"later","status":"queued","detail":null,"reply":null,"queued_at":"2026-12-26T09:23:04.587600457Z","changed_at":"2026-12-26T09:23:04.587600457Z","delivery":null,"carried_over":false,"dismissed":false,"withdrawn":false}');
CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    session  TEXT NOT NULL, -- JSON
    progress TEXT           -- JSON: how far the current run's output has been read
) STRICT;
INSERT INTO "sessions" VALUES('e5c2d81b14294069ac7db8a3197d279a','asleep','{"id":"e5c2d81b14294069ac7db8a3197d279a","name":"asleep","created_at":"2026-12-26T09:23:04.276274887Z","spec":{"agent":"scripted","mode":"headless","cwd":"/gone/work"},"origin":"started","pane":null,"lacks_settings":false,"orders":{"priority":0,"until_done":false,"stop_at":null,"caps":{"tokens":null,"cost":null,"memory":null},"settings":{}},"host":null,"account":"scripted","conversation":"7fa9af43-4b4e-4dd2-8fd7-76153433f630","forks":null,"has_history":true,"turn":{"over":{"outcome":"completed"}},"status":{"state":"asleep","reason":"requested","since":"2026-12-26T09:23:04.423026815Z","until":null,"overdue":false},"degraded":null,"task":"in_progress","marking":null,"usage":{"input_tokens":1000,"output_tokens":100,"cost":10000},"backlog":[],"last_reply":"done: hello","goal":"sleep","auto":true,"attempts":0,"resumed_at":[],"rung":null,"prompting":{"continues":0,"nudges":0,"nudged":false,"mark_in_reply":null,"withdrawn":null,"pause_from":null,"held":null,"unfinished":null},"limit":null,"served_at":null,"allowance":{"short":null,"week":null},"run":{"number":1,"resumes":false,"automatic":false,"grace_from":"2026-12-26T09:23:04.276274887Z","holder":{"boot":"earlier","pid":8045,"started":284060},"loose":null,"is_only_watched":false,"has_let_go":false,"agent":{"boot":"earlier","pid":8046,"started":284062},"checked_in":"2026-12-26T09:23:04.334Z","vetted":true,"evidence":{"claims":{"protocol":{"activity":"idle","at":"2026-12-26T09:23:04.355Z"}},"reading":"idle","since":"2026-12-26T09:23:04.36659796Z"},"unsaved_work":false,"working_past_turn":null,"prompt_box":"clear","request":null,"control":null,"interrupted":false,"obstacle":null,"stranger_seen":null,"leaving":false,"suspended":false,"frozen":false,"has_bare_prompt":false,"has_been_served":true,"has_background_work":false,"continues_by_itself":false,"shows_limit_menu":false,"retry":null,"is_plain":false,"typed_at":null,"has_client":false,"knows_repeats":false,"is_last":false,"unreadable_frames":0,"watch":null,"wedge":null,"restraint":{"excess_memory":null,"spends_since":null,"cuts_turn":false,"is_paused":null},"doubt":null,"phase":{"over":{"cause":{"reason":"requested","detail":"it was put to sleep on request"},"at":"2026-12-26T09:23:04.422Z","last_alive":null,"stage":"resting","doubt":null,"taken_over":false,"superseded":false,"admitted":false,"has_leftovers":false}}},"counters":{"messages":1,"requests":0,"writes":1}}','{"run":1,"mark":{"seq":6,"segment":1,"offset":659},"memory":{"activity":"idle","asks":[],"history":{"offset":476,"path":"/gone/work/scripted-7fa9af43-4b4e-4dd2-8fd7-76153433f630.jsonl"},"progress":{"is_excused":false,"output":0,"repeats":0,"tools":0},"retry_at":null,"seq":6}}');
INSERT INTO "sessions" VALUES('5589c190bd2f473b891066b910d601cc','stopped','{"id":"5589c190bd2f473b891066b910d601cc","name":"stopped","created_at":"2026-12-26T09:23:04.468361733Z","spec":{"agent":"scripted","mode":"headless","cwd":"/gone/work"},"origin":"started","pane":null,"lacks_settings":false,"orders":{"priority":0,"until_done":true,"stop_at":null,"caps":{"tokens":1000000,"cost":null,"memory":null},"settings":{}},"host":null,"account":"scripted","conversation":"1a3fd97f-9ad7-4673-9ac7-74ea58a3b85b","forks":null,"has_history":true,"turn":"none","status":{"state":"stopped","reason":"requested","since":"2026-12-26T09:23:04.646903756Z","until":null,"overdue":false},"degraded":null,"task":"in_progress","marking":null,"usage":{"input_tokens":1000,"output_tokens":100,"cost":10000},"backlog":[],"last_reply":null,"goal":{"rest":"requested"},"auto":true,"attempts":0,"resumed_at":[],"rung":null,"prompting":{"continues":0,"nudges":0,"nudged":false,"mark_in_reply":null,"withdrawn":null,"pause_from":null,"held":null,"unfinished":null},"limit":null,"served_at":null,"allowance":{"short":null,"week":null},"run":{"number":1,"resumes":false,"automatic":false,"grace_from":"2026-12-26T09:23:04.468361733Z","holder":{"boot":"earlier","pid":8051,"started":284080},"loose":null,"is_only_watched":false,"has_let_go":false,"agent":{"boot":"earlier","pid":8052,"started":284082},"checked_in":"2026-12-26T09:23:04.534Z","vetted":true,"evidence":{"claims":{"protocol":{"activity":{"waiting":"permission"},"at":"2026-12-26T09:23:04.547Z"}},"reading":{"waiting":"permission"},"since":"2026-12-26T09:23:04.550485077Z"},"unsaved_work":true,"working_past_turn":null,"prompt_box":"clear","request":null,"control":null,"interrupted":false,"obstacle":null,"stranger_seen":null,"leaving":false,"suspended":false,"frozen":false,"has_bare_prompt":false,"has_been_served":false,"has_background_work":false,"continues_by_itself":false,"shows_limit_menu":false,"retry":null,"is_plain":false,"typed_at":null,"has_client":false,"knows_repeats":false,"is_last":false,"unreadable_frames":0,"watch":null,"wedge":null,"restraint":{"excess_memory":null,"spends_since":null,"cuts_turn":false,"is_paused":null},"doubt":null,"phase":{"over":{"cause":{"reason":"requested","detail":"it was stopped on request"},"at":"2026-12-26T09:23:04.646Z","last_alive":null,"stage":"resting","doubt":null,"taken_over":false,"superseded":false,"admitted":false,"has_leftovers":false}}},"counters":{"messages":2,"requests":1,"writes":1}}','{"run":1,"mark":{"seq":6,"segment":1,"offset":781},"memory":{"activity":"working","asks":[{"answerable":true,"detail":"git push origin main","key":"5589c190-1","need":"permission","options":[],"tool":null}],"history":{"offset":319,"path":"/gone/work/scripted-1a3fd97f-9ad7-4673-9ac7-74ea58a3b85b.jsonl"},"progress":{"is_excused":false,"output":0,"repeats":0,"tools":0},"retry_at":null,"seq":6}}');
CREATE TABLE usage (
    at            INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id    TEXT NOT NULL,
    session       TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          INTEGER, -- millionths of a US dollar
    PRIMARY KEY (at, session_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "usage" VALUES(1798276500000,'5589c190bd2f473b891066b910d601cc','stopped',1000,100,10000);
INSERT INTO "usage" VALUES(1798276500000,'e5c2d81b14294069ac7db8a3197d279a','asleep',1000,100,10000);
CREATE INDEX open_messages ON messages (session_id, number) WHERE open;
CREATE INDEX events_by_session ON events (session_id, seq);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX conversations_by_session ON conversations (session_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',33);
COMMIT;
