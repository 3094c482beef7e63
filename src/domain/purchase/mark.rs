//! The mark at the end of a request's description, which says whose the request is:
//!
//! ```text
//! [gcap booking=train purchase=1a2b3c4d part=2/3 check=9f8e7d6c]
//! ```
//!
//! The description is the only field of gcap's own that Google gives back. The check is a hash of
//! the mark's other fields and of the request's name and zone. A mark that is copied to another
//! request, or text that is typed to look like a mark, therefore marks nothing. The check guards
//! against mistakes, and is no secret.

use ring::digest::{SHA256, digest};

use crate::domain::compute::request::Request;
use crate::domain::values::names::Name;

const OPENING: &str = "[gcap ";

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub booking: Name,
    /// An ID that the parts bought for one plan have in common.
    pub purchase: String,
    /// The number of this part, counted from 1.
    pub part: usize,
    /// How many parts the purchase has.
    pub parts: usize,
    /// The booking or request that `--after` named. Only a follow-on's first part has one.
    pub follows: Option<Name>,
}

impl Mark {
    pub fn of(request: &Request) -> Option<Self> {
        Self::read(&request.description, &request.name, &request.zone)
    }

    /// The description for the request that has this name and zone: the user's text, then the mark.
    pub fn after(&self, text: Option<&str>, name: &str, zone: &str) -> String {
        let mark = self.spell(name, zone);
        match text.filter(|text| !text.trim().is_empty()) {
            Some(text) => format!("{text} {mark}"),
            None => mark,
        }
    }

    /// The mark that ends the description. There is none unless its check fits this name and zone.
    pub(super) fn read(description: &str, name: &str, zone: &str) -> Option<Self> {
        let text = description[description.rfind(OPENING)?..].trim_end();
        let field = |key| text.split(' ').find_map(|word| word.strip_prefix(key));
        let (part, parts) = field("part=")?.split_once('/')?;
        let mark = Self {
            booking: field("booking=")?.parse().ok()?,
            purchase: field("purchase=")?.into(),
            part: part.parse().ok()?,
            parts: parts.parse().ok()?,
            follows: field("after=").and_then(|name| name.parse().ok()),
        };
        (mark.spell(name, zone) == text).then_some(mark)
    }

    fn spell(&self, name: &str, zone: &str) -> String {
        let Self { booking, purchase, part, parts, follows } = self;
        let after = follows.as_ref().map(|name| format!(" after={name}")).unwrap_or_default();
        let fields = format!("booking={booking} purchase={purchase} part={part}/{parts}{after}");
        let check = short_hash(&format!("{fields} {zone}/{name}"));
        format!("{OPENING}{fields} check={check}]")
    }
}

/// The purchase that a request is a part of, if it has a mark.
pub fn purchase_of(request: &Request) -> Option<String> {
    Mark::of(request).map(|mark| mark.purchase)
}

/// A request's description as its buyer wrote it.
pub fn without_mark(request: &Request) -> &str {
    let start = Mark::of(request).and_then(|_| request.description.rfind(OPENING));
    start.map_or(&request.description, |start| request.description[..start].trim_end())
}

/// The first eight hexadecimal digits of the text's SHA-256.
pub fn short_hash(text: &str) -> String {
    let hash = digest(&SHA256, text.as_bytes());
    hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STORED: &str = "night run [gcap booking=train purchase=1a2b3c4d part=2/3 check=d2f7236a]";

    fn mark(booking: &str) -> Mark {
        let booking = booking.parse().unwrap();
        Mark { booking, purchase: "1a2b3c4d".into(), part: 2, parts: 3, follows: None }
    }

    #[test]
    fn a_stored_mark_reads_on_its_own_request_and_on_no_other() {
        assert_eq!(mark("train").after(Some("night run"), "train-2", "us-east5-a"), STORED);
        assert_eq!(Mark::read(STORED, "train-2", "us-east5-a"), Some(mark("train")));
        assert_eq!(Mark::read(STORED, "other", "us-east5-a"), None);
        assert_eq!(Mark::read(STORED, "train-2", "us-east5-b"), None);
        assert_eq!(Mark::read(&STORED.replace("train", "other"), "other-2", "us-east5-a"), None);
    }

    #[test]
    fn the_check_covers_what_a_follow_on_follows() {
        let follow_on = Mark { follows: "train".parse().ok(), ..mark("more") };
        let text = follow_on.after(None, "more", "us-east5-a");
        assert_eq!(Mark::read(&text, "more", "us-east5-a"), Some(follow_on));
        for other in [" after=other", " after=", ""] {
            assert_eq!(
                Mark::read(&text.replace(" after=train", other), "more", "us-east5-a"),
                None
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_moves_a_request(before in "\\PC{0,8}", after in "(\\[gcap |\\]|part=|[ \n=/é1]){0,5}") {
            let text = mark("other").after(Some(&before), "train", "us-east5-a") + &after;
            let description = mark("train").after(Some(&text), "train", "us-east5-a");
            prop_assert_eq!(Mark::read(&description, "train", "us-east5-a"), Some(mark("train")));
            prop_assert_eq!(Mark::read(&text, "unmarked", "us-east5-a"), None);
        }
    }
}
