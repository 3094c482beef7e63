//! Keeps secrets out of messages and logs.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use regex_lite::RegexBuilder;

/// Blanks out secrets that a server has echoed: as they are, escaped, or in base64.
pub fn redact<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = text.to_owned();
    // A stand-in as short as `x` is no secret, and blanking it would wreck the text.
    for secret in secrets.into_iter().filter(|secret| secret.len() > 4) {
        let spellings = base64_spellings(secret).chain([secret.into()]);
        let pattern = spellings.map(|one| escapable(&one)).collect::<Vec<_>>().join("|");
        let pattern = RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        text = pattern.expect("every character is escaped").replace_all(&text, "[redacted]").into();
    }
    text
}

/// A pattern for `text` in which each mark may be escaped as in a URL, JSON or HTML.
fn escapable(text: &str) -> String {
    let character = |c: char| {
        if c.is_ascii_alphanumeric() {
            return c.to_string();
        }
        let code = u32::from(c);
        format!(r"(?i:\\?\x{{{code:x}}}|%(?:25)*{code:02x}|\\+u{code:04x}|&#?\w+;)")
    };
    text.chars().map(character).collect()
}

/// Inside a longer text, the secret's base64 depends on its offset among the groups of three bytes.
fn base64_spellings(secret: &str) -> impl Iterator<Item = String> {
    let offsets = (0..3).map(|skipped| &secret.as_bytes()[skipped..]);
    let whole_groups =
        offsets.map(|bytes| &bytes[..bytes.len() / 3 * 3]).filter(|bytes| bytes.len() > 3);
    whole_groups.flat_map(|bytes| {
        [BASE64_STANDARD_NO_PAD.encode(bytes), BASE64_URL_SAFE_NO_PAD.encode(bytes)]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_encoded_secret_is_blanked_out() {
        let secret = "1//made+up/hush=hush";
        for echo in [
            "1%2F%2Fmade%2Bup%2Fhush%3Dhush",
            "1%252f%252fmade%252bup%252fhush%253dhush",
            r"1\/\/made+up\/hush\u003dhush",
            "1&#47;&#x2F;made&plus;up/hush=hush",
        ] {
            assert_eq!(redact(&format!("got {echo}."), [secret]), "got [redacted].");
        }
        for lead in ["", "a", "id:a:"] {
            let encoded = BASE64_STANDARD_NO_PAD.encode(format!("{lead}{secret}"));
            assert!(redact(&encoded, [secret]).replace("[redacted]", "").len() <= 12, "{encoded}");
        }
    }
}
