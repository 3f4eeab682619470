//! Naming an account without giving away its credential.

/// An account's name, such as `claude key 3fa9c1`. Sessions with the same `secret` get the same name.
pub fn by_secret(label: &str, secret: &str) -> String {
    let hash = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, secret.as_bytes());
    format!("{label} {:06x}", hash.as_fields().0 >> 8)
}
