//! The user's desktop: whether this process is in its login, and showing a notification or a web page there.

use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

/// On macOS, whether this process is in the desktop's login. One over SSH finds the Keychain locked.
pub fn has_keychain() -> Option<bool> {
    static HAS: LazyLock<Option<bool>> = LazyLock::new(|| {
        let mut ask = cfg!(target_os = "macos").then(|| Command::new("/bin/launchctl"))?;
        let said = crate::child::output_within(ask.arg("managername"), Duration::from_secs(5)).ok()?;
        said.status.success().then(|| said.stdout.trim_ascii() == b"Aqua")
    });
    *HAS
}

/// The program that opens a URL. `None` where there is nothing to show it on.
pub fn browser_opener() -> Option<&'static str> {
    if cfg!(target_os = "macos") {
        return Some("open");
    }
    let is_set = |name| std::env::var_os(name).is_some();
    ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(is_set).then_some("xdg-open")
}

/// The program and arguments that show these texts as they are, whatever is in them.
pub fn notification_command(title: &str, text: &str) -> Vec<String> {
    if cfg!(target_os = "macos") { osascript(title, text) } else { notify_send(title, text) }
}

/// The texts are the script's arguments, and never part of it.
fn osascript(title: &str, text: &str) -> Vec<String> {
    let show = "display notification (item 2 of argv) with title (item 1 of argv)";
    ["osascript", "-e", "on run argv", "-e", show, "-e", "end run", "--", title, text]
        .map(str::to_owned)
        .into()
}

/// The desktop reads the body as markup, after `notify-send` has expanded escapes such as `\074` in it.
fn notify_send(title: &str, text: &str) -> Vec<String> {
    let body = text.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    ["notify-send", "--app-name=dogwatch", "--", title, &body].map(str::to_owned).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_never_an_option_markup_or_script() {
        let text = r#"-u <b>\074 & " & (do shell script "id")"#;
        assert_eq!(
            notify_send("-t", text)[2..],
            ["--", "-t", r#"-u &lt;b&gt;\\074 &amp; " &amp; (do shell script "id")"#]
        );
        assert_eq!(osascript("-t", text)[7..], ["--", "-t", text]);
    }
}
