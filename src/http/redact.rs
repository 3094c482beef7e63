//! Keeps secrets out of messages and logs.

/// Blanks out secrets that a server has echoed.
pub fn redact<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    // A stand-in as short as `x` is no secret, and blanking it would wreck the text.
    let secrets = secrets.into_iter().filter(|secret| secret.len() > 4);
    secrets.fold(text.into(), |text, secret| text.replace(secret, "[redacted]"))
}
