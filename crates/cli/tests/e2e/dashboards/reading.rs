//! Long conversations and unusual diffs, in the real browser.

use dogwatch_testkit::eventually;
use serde_json::json;

use super::Site;
use crate::sessions::past_sessions::{HOUR, prompt, reply, transcript};
use crate::support::*;

real!(scrolling_up_reads_a_conversation_back_to_its_start_and_moves_nothing, |dog| {
    let replies = (1..=650).map(|number| reply(&format!("reply {number}"), HOUR));
    let lines =
        Vec::from_iter([prompt(dog, HOUR)].into_iter().chain(replies).map(|line| format!("{line}\n")));
    transcript(dog, 1, HOUR, &[&lines.concat()]);
    let site = Site::start(dog, &[]);
    let name =
        eventually("it to be found", || dog.json(&["ls", "--all"])[0]["name"].as_str().map(String::from));
    let page = site.browse(dog);
    page.go(&format!("{}/#/session/{name}", site.origin));
    page.see(".entry:has-text('reply 650')");
    let shifts = page.evaluate(
        "(async () => {
            const [scroller, shifts] = [document.querySelector('.conversation'), []];
            while (!scroller.querySelector('[data-speaker=user]')) {
                scroller.scrollTop = 0;
                const top = scroller.querySelector('.entry');
                const before = top.getBoundingClientRect().top;
                while (scroller.querySelector('.entry') === top) await new Promise(requestAnimationFrame);
                shifts.push(Math.abs(top.getBoundingClientRect().top - before));
            }
            return shifts;
        })()",
    );
    assert!(shifts.as_array().unwrap().iter().all(|it| it.as_f64().unwrap() < 2.0), "{shifts}");
    let texts = page.evaluate("[...document.querySelectorAll('.entry .prose')].map((it) => it.textContent)");
    assert_eq!(texts, json!(Vec::from_iter((1..=650).map(|number| format!("reply {number}")))));

    page.click("button:text-is('Jump to latest')");
    page.wait_until_gone(".jump");
    let last = "[...document.querySelectorAll('.entry')].at(-1).getBoundingClientRect().bottom < innerHeight";
    assert_eq!(page.evaluate(last), true);
});

real!(a_sessions_diff_has_every_kind_of_change_and_its_comments_go_as_one_message, |dog| {
    dog.sandbox.write("dashes.sql", "-- one\n-- two\n");
    dog.sandbox.write("old name.txt", "the same words\n");
    dog.sandbox.write("gone.txt", "bye\n");
    dog.local_repository();
    dog.start_scripted(S, &[]);
    dog.sh(
        ".",
        "git mv 'old name.txt' 'new name.txt'; rm gone.txt; printf '\\0' > blob.bin; git init -q sub",
    );
    dog.sandbox.write("dashes.sql", "++ one\n");
    dog.sandbox.write("é \"q\".js", "const a = '<b>';\r\nlet b;\r\n");
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.go(&format!("{}/#/session/{S}/changes", site.origin));
    page.see(".file");
    let mut files: Vec<String> = serde_json::from_value(page.evaluate(
        "[...document.querySelectorAll('.file')].map((file) =>
            [...file.querySelectorAll('summary, .line')].map((it) => it.textContent).join('|'))",
    ))
    .unwrap();
    files.sort();
    let wanted = [
        "blob.bin newbinary+0 −0",
        "dashes.sql +1 −2|-- one|-- two|++ one",
        "gone.txt deleted+0 −1|bye",
        "new name.txt renamed from old name.txt+0 −0",
        "sub/ nested repository, not shown+0 −0",
        "é \"q\".js new+2 −0|const a = '<b>';|let b;",
    ];
    assert_eq!(files, wanted);

    page.click(".line:has-text('-- two')");
    page.type_text("Keep this");
    page.evaluate("document.querySelector('[data-path$=js] .lines').focus()");
    ["ArrowDown", "ArrowDown", "Enter"].iter().for_each(|key| page.press(key));
    page.type_text("Unused");
    dog.sandbox.write("é \"q\".js", "// new\r\nconst a = '<b>';\r\nlet b;\r\n");
    page.click("button:text-is('Refresh')");
    page.see(".line:has-text('// new')");
    page.click("button:text-is('Send 2 comments')");
    page.double_click("button:text-is('Send to the agent')");
    page.see(".entry[data-speaker=agent]");
    let [message] = &dog.messages(S)[..] else { panic!("{:?}", dog.messages(S)) };
    let comments = "dashes.sql:2 (removed line)\n> -- two\nKeep this\n\né \"q\".js:3\n> let b;\nUnused";
    assert_has(message["text"].as_str().unwrap(), comments);
    site.assert_one_clean_load(&page);
});
