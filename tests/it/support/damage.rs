//! Files with small mistakes in them, for property tests.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200) }
}

/// `text`, which is ASCII, with a few characters replaced at one place.
pub fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let patch = "[0-9]|99999999999|null|[a-zé\\-.:,\"\\[\\]{}\n ]{0,2}";
    (any::<Index>(), 0..3_usize, patch).prop_map(move |(at, length, patch)| {
        let at = at.index(text.len() - length);
        [&text[..at], &patch, &text[at + length..]].concat()
    })
}
