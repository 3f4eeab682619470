PRAGMA foreign_keys = OFF;
PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE arrivals (
    host       TEXT NOT NULL,
    letter     TEXT NOT NULL,
    at         INTEGER NOT NULL, -- milliseconds since the Unix epoch
    message_id TEXT,
    refusal    TEXT, -- with neither, it was recalled before it came
    PRIMARY KEY (host, letter)
) STRICT, WITHOUT ROWID;
CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    session_id TEXT, -- NULL if no session has it any more
    at         INTEGER NOT NULL -- when it was met, or lost its session
) STRICT, WITHOUT ROWID;
INSERT INTO "conversations" VALUES('1ea58dd5-658d-43fa-bf72-6860b6a0b5cf','0207f1da0fc84d44a1904c85ff288550',1798545146779);
INSERT INTO "conversations" VALUES('3804d85a-0d65-436c-b78a-0e70b49953b4','eab4e001e2fd418eb07eccca880f9164',1798545149572);
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id TEXT,
    session    TEXT,
    run        INTEGER,
    summary    TEXT NOT NULL,
    event      TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "events" VALUES(1,1798545146631,'0207f1da0fc84d44a1904c85ff288550','claude',1,'created: claude, terminal','{"kind":"created","agent":"claude","mode":"terminal"}');
INSERT INTO "events" VALUES(2,1798545146631,'0207f1da0fc84d44a1904c85ff288550','claude',1,'starting','{"kind":"state","state":"starting","reason":null,"until":null}');
INSERT INTO "events" VALUES(3,1798545146779,'0207f1da0fc84d44a1904c85ff288550','claude',1,'the conversation is 1ea58dd5-658d-43fa-bf72-6860b6a0b5cf','{"kind":"conversation","conversation":"1ea58dd5-658d-43fa-bf72-6860b6a0b5cf"}');
INSERT INTO "events" VALUES(4,1798545146779,'0207f1da0fc84d44a1904c85ff288550','claude',1,'started as process 59','{"kind":"started","pid":59,"holder_pid":57}');
INSERT INTO "events" VALUES(5,1798545146856,NULL,NULL,NULL,'box is reachable','{"kind":"host","host":"box","reach":"reachable","detail":null}');
INSERT INTO "events" VALUES(6,1798545146932,'0207f1da0fc84d44a1904c85ff288550','claude',1,'message 0207f1da-1 queued','{"kind":"message","id":"0207f1da-1","status":"queued","detail":null}');
INSERT INTO "events" VALUES(7,1798545147503,'0207f1da0fc84d44a1904c85ff288550','claude',1,'checked in','{"kind":"checked_in"}');
INSERT INTO "events" VALUES(8,1798545147771,'0207f1da0fc84d44a1904c85ff288550','claude',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(9,1798545147799,'0207f1da0fc84d44a1904c85ff288550','claude',1,'message 0207f1da-1 sent','{"kind":"message","id":"0207f1da-1","status":"sent","detail":null}');
INSERT INTO "events" VALUES(10,1798545148319,'0207f1da0fc84d44a1904c85ff288550','claude',1,'working','{"kind":"state","state":"working","reason":null,"until":null}');
INSERT INTO "events" VALUES(11,1798545148855,'0207f1da0fc84d44a1904c85ff288550','claude',1,'message 0207f1da-1 received','{"kind":"message","id":"0207f1da-1","status":"received","detail":null}');
INSERT INTO "events" VALUES(12,1798545149035,'0207f1da0fc84d44a1904c85ff288550','claude',1,'turn completed','{"kind":"turn","outcome":"completed"}');
INSERT INTO "events" VALUES(13,1798545149384,'0207f1da0fc84d44a1904c85ff288550','claude',1,'message 0207f1da-1 answered','{"kind":"message","id":"0207f1da-1","status":"answered","detail":null}');
INSERT INTO "events" VALUES(14,1798545149384,'0207f1da0fc84d44a1904c85ff288550','claude',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(15,1798545149505,'eab4e001e2fd418eb07eccca880f9164','cut',1,'created: scripted, headless','{"kind":"created","agent":"scripted","mode":"headless"}');
INSERT INTO "events" VALUES(16,1798545149505,'eab4e001e2fd418eb07eccca880f9164','cut',1,'starting','{"kind":"state","state":"starting","reason":null,"until":null}');
INSERT INTO "events" VALUES(17,1798545149536,'eab4e001e2fd418eb07eccca880f9164','cut',1,'started as process 107','{"kind":"started","pid":107,"holder_pid":106}');
INSERT INTO "events" VALUES(18,1798545149572,'eab4e001e2fd418eb07eccca880f9164','cut',1,'the conversation is 3804d85a-0d65-436c-b78a-0e70b49953b4','{"kind":"conversation","conversation":"3804d85a-0d65-436c-b78a-0e70b49953b4"}');
INSERT INTO "events" VALUES(19,1798545149572,'eab4e001e2fd418eb07eccca880f9164','cut',1,'checked in','{"kind":"checked_in"}');
INSERT INTO "events" VALUES(20,1798545149575,'eab4e001e2fd418eb07eccca880f9164','cut',1,'idle','{"kind":"state","state":"idle","reason":null,"until":null}');
INSERT INTO "events" VALUES(21,1798545149672,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-1 queued','{"kind":"message","id":"eab4e001-1","status":"queued","detail":null}');
INSERT INTO "events" VALUES(22,1798545149687,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-1 sent','{"kind":"message","id":"eab4e001-1","status":"sent","detail":null}');
INSERT INTO "events" VALUES(23,1798545149700,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-1 received','{"kind":"message","id":"eab4e001-1","status":"received","detail":null}');
INSERT INTO "events" VALUES(24,1798545149700,'eab4e001e2fd418eb07eccca880f9164','cut',1,'turn completed','{"kind":"turn","outcome":"completed"}');
INSERT INTO "events" VALUES(25,1798545149700,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-1 answered','{"kind":"message","id":"eab4e001-1","status":"answered","detail":null}');
INSERT INTO "events" VALUES(26,1798545149832,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-2 queued','{"kind":"message","id":"eab4e001-2","status":"queued","detail":null}');
INSERT INTO "events" VALUES(27,1798545150215,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-2 sent','{"kind":"message","id":"eab4e001-2","status":"sent","detail":null}');
INSERT INTO "events" VALUES(28,1798545150243,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-2 received','{"kind":"message","id":"eab4e001-2","status":"received","detail":null}');
INSERT INTO "events" VALUES(29,1798545150263,'eab4e001e2fd418eb07eccca880f9164','cut',1,'working','{"kind":"state","state":"working","reason":null,"until":null}');
INSERT INTO "events" VALUES(30,1798545150399,'eab4e001e2fd418eb07eccca880f9164','cut',1,'message eab4e001-3 queued','{"kind":"message","id":"eab4e001-3","status":"queued","detail":null}');
INSERT INTO "events" VALUES(31,1798545150532,NULL,NULL,NULL,'message bf003c1ed7beda3d@box to api@box queued','{"kind":"letter","id":"bf003c1ed7beda3d@box","to":"api@box","status":"queued","detail":null}');
INSERT INTO "events" VALUES(32,1798545150877,NULL,NULL,NULL,'message bf003c1ed7beda3d@box to api@box answered','{"kind":"letter","id":"bf003c1ed7beda3d@box","to":"api@box","status":"answered","detail":null}');
INSERT INTO "events" VALUES(33,1798545151003,NULL,NULL,NULL,'box is unreachable: Terminated','{"kind":"host","host":"box","reach":"unreachable","detail":"Terminated"}');
INSERT INTO "events" VALUES(34,1798545153068,NULL,NULL,NULL,'message b62f89909625b565@box to api@box queued','{"kind":"letter","id":"b62f89909625b565@box","to":"api@box","status":"queued","detail":null}');
CREATE TABLE instance (id TEXT NOT NULL) STRICT;
INSERT INTO "instance" VALUES('9185eb69791f87fdeaf242c3c00f9553');
CREATE TABLE letters (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL, -- name@host
    key     TEXT,
    open    INTEGER NOT NULL,
    letter  TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "letters" VALUES(1,'bf003c1ed7beda3d@box','api@box','b4dcff6d-2bbe-40f9-a805-0dec5c04d28d',0,'{"message":{"id":"bf003c1ed7beda3d@box","number":1,"key":"b4dcff6d-2bbe-40f9-a805-0dec5c04d28d","sender":"person","text":"which port?","status":"answered","detail":null,"reply":"done: which port?","queued_at":"2026-12-29T11:52:30.532583477Z","changed_at":"2026-12-29T11:52:30.877600593Z","delivery":null,"carried_over":false,"dismissed":false,"withdrawn":false,"chain":["user"]},"errand":"ask","to":"api","to_id":null,"host":"box","instance":"1592cb33f72f8e0bc69ab310de1912e9","written_on":"laptop","posting":"acknowledged","is_recalled":false,"reply_to":null}');
INSERT INTO "letters" VALUES(2,'b62f89909625b565@box','api@box','34b10697-229e-4039-b381-1ea9edeff450',1,'{"message":{"id":"b62f89909625b565@box","number":2,"key":"34b10697-229e-4039-b381-1ea9edeff450","sender":"person","text":"is it green?","status":"queued","detail":null,"reply":null,"queued_at":"2026-12-29T11:52:33.068513457Z","changed_at":"2026-12-29T11:52:33.068513457Z","delivery":null,"carried_over":false,"dismissed":false,"withdrawn":false,"chain":["user"]},"errand":"ask","to":"api","to_id":null,"host":"box","instance":"1592cb33f72f8e0bc69ab310de1912e9","written_on":"laptop","posting":"unposted","is_recalled":false,"reply_to":null}');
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
INSERT INTO "messages" VALUES('0207f1da-1','0207f1da0fc84d44a1904c85ff288550',1,'d49208ef-7af9-4776-8784-a74ef9feafcd',0,'{"id":"0207f1da-1","number":1,"key":"d49208ef-7af9-4776-8784-a74ef9feafcd","sender":"person","text":"hello","status":"answered","detail":null,"reply":"ack: hello","queued_at":"2026-12-29T11:52:26.932329629Z","changed_at":"2026-12-29T11:52:29.384932593Z","delivery":{"write":1,"written_at":"2026-12-29T11:52:27.848514657Z","ambiguous":false},"carried_over":false,"dismissed":false,"withdrawn":false}');
INSERT INTO "messages" VALUES('eab4e001-1','eab4e001e2fd418eb07eccca880f9164',1,'eef3d20a-c8d8-4989-8d89-b1d5b0735e03',0,'{"id":"eab4e001-1","number":1,"key":"eef3d20a-c8d8-4989-8d89-b1d5b0735e03","sender":"person","text":"hello","status":"answered","detail":null,"reply":"done: hello","queued_at":"2026-12-29T11:52:29.672408823Z","changed_at":"2026-12-29T11:52:29.700018173Z","delivery":{"write":1,"written_at":"2026-12-29T11:52:29.700018173Z","ambiguous":false},"carried_over":false,"dismissed":false,"withdrawn":false}');
INSERT INTO "messages" VALUES('eab4e001-2','eab4e001e2fd418eb07eccca880f9164',2,'9e6b217d-ff44-497b-b205-0572736e0aaf',1,'{"id":"eab4e001-2","number":2,"key":"9e6b217d-ff44-497b-b205-0572736e0aaf","sender":"person","text":"take your time","status":"received","detail":null,"reply":null,"queued_at":"2026-12-29T11:52:29.832823113Z","changed_at":"2026-12-29T11:52:30.243521632Z","delivery":{"write":2,"written_at":"2026-12-29T11:52:30.236821663Z","ambiguous":false},"carried_over":false,"dismissed":false,"withdrawn":false}');
INSERT INTO "messages" VALUES('eab4e001-3','eab4e001e2fd418eb07eccca880f9164',3,'key',1,'{"id":"eab4e001-3","number":3,"key":"key","sender":"person","text":"and then this","status":"queued","detail":null,"reply":null,"queued_at":"2026-12-29T11:52:30.399375767Z","changed_at":"2026-12-29T11:52:30.399375767Z","delivery":null,"carried_over":false,"dismissed":false,"withdrawn":false}');
CREATE TABLE notifications (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    at     INTEGER NOT NULL, -- milliseconds since the Unix epoch
    sender TEXT NOT NULL,    -- a session's name, or a team's
    text   TEXT NOT NULL
) STRICT;
CREATE TABLE outboxes (
    notifier TEXT PRIMARY KEY, -- its label, such as `ntfy` or `ntfy-2`
    outbox   TEXT NOT NULL     -- JSON
) STRICT, WITHOUT ROWID;
CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    session  TEXT NOT NULL, -- JSON
    progress TEXT           -- JSON: how far the current run's output has been read
) STRICT;
INSERT INTO "sessions" VALUES('0207f1da0fc84d44a1904c85ff288550','claude','{"id":"0207f1da0fc84d44a1904c85ff288550","name":"claude","created_at":"2026-12-29T11:52:26.626459972Z","spec":{"agent":"claude","mode":"terminal","cwd":"/tmp/api"},"origin":"started","pane":null,"lacks_settings":false,"orders":{"priority":0,"until_done":false,"stop_at":null,"caps":{"tokens":null,"cost":null,"memory":null},"mcp":null,"settings":{}},"lane":null,"host":null,"account":"claude key ee73dd","conversation":"1ea58dd5-658d-43fa-bf72-6860b6a0b5cf","forks":null,"has_history":true,"turn":{"over":{"outcome":"completed"}},"status":{"state":"idle","reason":null,"since":"2026-12-29T11:52:29.384932593Z","until":null,"overdue":false},"degraded":null,"degraded_at":null,"task":"in_progress","marking":null,"usage":{"input_tokens":100,"output_tokens":7},"backlog":[],"last_reply":"ack: hello","goal":"recover","auto":true,"attempts":0,"resumed_at":[],"rung":null,"prompting":{"continues":0,"nudges":0,"nudged":false,"mark_in_reply":null,"withdrawn":null,"pause_from":null,"held":null,"unfinished":null},"limit":null,"served_at":null,"allowance":{"short":null,"week":null},"run":{"number":1,"resumes":false,"automatic":false,"grace_from":"2026-12-29T11:52:26.626459972Z","holder":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":57,"started":207525},"loose":null,"is_only_watched":false,"has_let_go":false,"agent":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":59,"started":207528},"checked_in":"2026-12-29T11:52:27.5Z","vetted":true,"evidence":{"claims":{"status":{"activity":"idle","at":"2026-12-29T11:52:29.325Z"},"registry":{"activity":"idle","at":"2026-12-29T11:52:29.384932593Z"},"hooks":{"activity":"idle","at":"2026-12-29T11:52:29.143Z"},"screen":{"activity":"idle","at":"2026-12-29T11:52:29.416504336Z"}},"reading":"idle","since":"2026-12-29T11:52:29.384932593Z"},"unsaved_work":false,"working_past_turn":null,"prompt_box":"clear","request":null,"control":null,"interrupted":false,"obstacle":null,"stranger_seen":null,"leaving":false,"suspended":false,"frozen":false,"has_bare_prompt":false,"has_been_served":true,"has_background_work":false,"continues_by_itself":false,"shows_limit_menu":false,"retry":null,"is_plain":false,"typed_at":null,"has_client":false,"knows_repeats":false,"is_last":false,"unreadable_frames":0,"watch":null,"wedge":null,"restraint":{"excess_memory":null,"spends_since":null,"cuts_turn":false,"is_paused":null},"doubt":null,"phase":"live"},"counters":{"messages":1,"requests":0,"writes":1}}','{"run":1,"mark":{"seq":7,"segment":1,"offset":1767},"memory":{"agent":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":59,"started":207528},"child":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":59,"started":207528},"frames":{"activity":null,"had_gap":false,"progress":{"is_excused":false,"output":0,"repeats":0,"tools":0},"reports_state":false,"requests":[],"retry_at":0},"history":{"came_at":null,"conversation":"1ea58dd5-658d-43fa-bf72-6860b6a0b5cf","is_unread":false,"message_id":"msg_1798545145926","message_text":"ack: hello","not_before":null,"offset":156910,"open_tools":[],"path":"/tmp/home/.claude/projects/-tmp-api/1ea58dd5-658d-43fa-bf72-6860b6a0b5cf.jsonl","receipt":null,"spending":{"counted":0},"subagents":{},"tokens":{"message_id":"msg_1798545145926","message_usage":{"input_tokens":100,"output_tokens":7}},"turn_open":false},"moved":null,"registered":"1ea58dd5-658d-43fa-bf72-6860b6a0b5cf","seq":7,"terminal":{"changed_at":7,"dialogs":{"requests":[],"shown":null},"has_drawn":true,"has_timers":false,"hooks":"idle","last_prompt":"hello","motion":{"attempt":"","hook":6,"text":17477810752572952507,"tokens":"↓ 2 tokens"},"own_tag":"59","permission_mode":"default","ready":true,"registry":"idle","status":"idle"}}}');
INSERT INTO "sessions" VALUES('eab4e001e2fd418eb07eccca880f9164','cut','{"id":"eab4e001e2fd418eb07eccca880f9164","name":"cut","created_at":"2026-12-29T11:52:29.505123469Z","spec":{"agent":"scripted","mode":"headless","cwd":"/tmp/api"},"origin":"started","pane":null,"lacks_settings":false,"orders":{"priority":0,"until_done":false,"stop_at":null,"caps":{"tokens":null,"cost":null,"memory":null},"mcp":null,"settings":{}},"lane":null,"host":null,"account":"scripted","conversation":"3804d85a-0d65-436c-b78a-0e70b49953b4","forks":null,"has_history":true,"turn":{"open":{"in_tool":true,"moved_at":"2026-12-29T11:52:30.263083483Z","saved_at":"2026-12-29T11:52:30.248531828Z"}},"status":{"state":"working","reason":null,"since":"2026-12-29T11:52:30.263083483Z","until":null,"overdue":false},"degraded":null,"degraded_at":null,"task":"in_progress","marking":null,"usage":{"input_tokens":2000,"output_tokens":200,"cost":20000},"backlog":[],"last_reply":"done: hello","goal":"recover","auto":true,"attempts":0,"resumed_at":[],"rung":null,"prompting":{"continues":0,"nudges":0,"nudged":false,"mark_in_reply":null,"withdrawn":null,"pause_from":null,"held":null,"unfinished":null},"limit":null,"served_at":null,"allowance":{"short":null,"week":null},"run":{"number":1,"resumes":false,"automatic":false,"grace_from":"2026-12-29T11:52:29.505123469Z","holder":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":106,"started":207809},"loose":null,"is_only_watched":false,"has_let_go":false,"agent":{"boot":"855b8a4c-de4b-4ba8-a758-ed6c40093d1e","pid":107,"started":207810},"checked_in":"2026-12-29T11:52:29.571Z","vetted":true,"evidence":{"claims":{"protocol":{"activity":"working","at":"2026-12-29T11:52:30.248Z"}},"reading":"working","since":"2026-12-29T11:52:30.263083483Z"},"unsaved_work":true,"working_past_turn":null,"prompt_box":"clear","request":null,"control":null,"interrupted":false,"obstacle":null,"stranger_seen":null,"leaving":false,"suspended":false,"frozen":false,"has_bare_prompt":false,"has_been_served":true,"has_background_work":false,"continues_by_itself":false,"shows_limit_menu":false,"retry":null,"is_plain":false,"typed_at":null,"has_client":false,"knows_repeats":false,"is_last":false,"unreadable_frames":0,"watch":{"seen":null,"moved_at":"2026-12-29T11:52:30.263083483Z","looked_at":"2026-12-29T11:52:30.263083483Z","is_looping":false,"looping_since":null,"is_silent":false,"held_since":null},"wedge":null,"restraint":{"excess_memory":null,"spends_since":null,"cuts_turn":false,"is_paused":null},"doubt":null,"phase":"live"},"counters":{"messages":3,"requests":0,"writes":2}}','{"run":1,"mark":{"seq":7,"segment":1,"offset":701},"memory":{"activity":"working","asks":[],"history":{"offset":771,"path":"/tmp/api/scripted-3804d85a-0d65-436c-b78a-0e70b49953b4.jsonl"},"progress":{"is_excused":false,"output":0,"repeats":0,"tools":0},"retry_at":null,"seq":7}}');
CREATE TABLE takeovers (
    team    TEXT PRIMARY KEY,
    setting TEXT NOT NULL -- JSON: its path, agent and `continue` at the time
) STRICT, WITHOUT ROWID;
CREATE TABLE usage (
    at            INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id    TEXT NOT NULL,
    session       TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          INTEGER, -- millionths of a US dollar
    PRIMARY KEY (at, session_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "usage" VALUES(1798544700000,'0207f1da0fc84d44a1904c85ff288550','claude',100,7,NULL);
INSERT INTO "usage" VALUES(1798544700000,'eab4e001e2fd418eb07eccca880f9164','cut',2000,200,20000);
CREATE INDEX open_messages ON messages (session_id, number) WHERE open;
CREATE INDEX events_by_session ON events (session_id, seq);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX conversations_by_session ON conversations (session_id);
CREATE INDEX letters_by_address ON letters (address, key);
CREATE INDEX open_letters ON letters (number) WHERE open;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',34);
COMMIT;
