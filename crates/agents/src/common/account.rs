//! Naming an account without giving away its credential.

/// An account's name, such as `claude key 3fa9c1`. Sessions with the same `secret` get the same name.
pub fn by_secret(label: &str, secret: &str) -> String {
    let hash = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, secret.as_bytes());
    format!("{label} {:06x}", hash.as_fields().0 >> 8)
}

/// From the name that a user's config gives a provider, and its address. Any other is named by that address.
pub fn vendor(provider: &str, url: Option<&str>) -> String {
    const KNOWN: &[(&str, &[&str])] = &[
        ("anthropic", &["anthropic", "claude"]),
        ("google", &["google", "gemini", "vertex"]),
        ("openai", &["openai", "chatgpt"]),
    ];
    let address: Option<ureq::http::Uri> = url.and_then(|url| url.parse().ok());
    let host = address.as_ref().and_then(|address| address.host());
    let names = format!("{provider} {}", host.unwrap_or_default()).to_lowercase();
    let known = KNOWN.iter().find(|(_, signs)| signs.iter().any(|sign| names.contains(sign)));
    // A gateway on this machine can serve any vendor.
    let is_own = |host: &&str| !["localhost", "127.0.0.1", "[::1]"].contains(host);
    known.map(|(vendor, _)| *vendor).or(host.filter(is_own)).unwrap_or(provider).to_owned()
}
