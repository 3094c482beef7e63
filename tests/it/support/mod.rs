pub mod damage;
pub mod google;
pub mod interleave;
pub mod lab;
pub mod sandbox;
pub mod server;
pub mod stub;

use serde_json::Value;

/// A calendar request that the demo's inventory can meet.
pub const CREATE: &str = "future-reservations create train --zone=us-east5-a --tpu-version=V6E \
    --chip-count=64 --start-time=+10d --duration=7d --reservation-mode=CALENDAR \
    --reservation-name=train --planning-status=SUBMITTED --require-specific-reservation \
    --auto-delete-auto-created-reservations";

/// A booking, and a market in which the second zone is the earliest once the first is bought.
pub const BOOK: &str =
    "book train --tpu-version=V6E --chip-count=64 --duration=7d --regions=us-east5 --yes";
pub const TWO_ZONES: &str = "inventory: [
    {zone: us-east5-a, hardware: V6E, count: 64, from: +10d},
    {zone: us-east5-b, hardware: V6E, count: 64, from: +11d}]";

pub struct Run {
    pub exit: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, exit: i32) -> Self {
        assert_eq!(self.exit, exit, "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub fn never_shows(self, text: &str) -> Self {
        assert!(
            !self.err.contains(text) && !self.out.contains(text),
            "{text:?} in:\n{}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.out, text, "\n{}", self.err);
        self
    }

    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} in:\n{}", self.out);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}
