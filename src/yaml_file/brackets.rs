//! How deep a YAML text's brackets go. The parser takes time with the square of that, and cannot
//! be stopped halfway, so it is found out first.
//!
//! Whether a bracket opens a collection depends on all of YAML's rules, but what follows one that
//! does is simple to read. So every bracket is taken to open one, and of the readings that come to
//! be in the same place, the deepest is kept.

#[derive(Clone, Copy)]
enum Place {
    BetweenTokens,
    Plain,
    Anchor,
    Tag,
    VerbatimTag,
    Comment,
    SingleQuotes,
    DoubleQuotes,
    Escape,
}

pub fn depth(text: &str) -> usize {
    let mut readings = Vec::<(Place, usize)>::new();
    let mut deepest = 0;
    let mut previous = ' ';
    for c in text.chars() {
        for (place, depth) in &mut readings {
            *place = place.after(previous, c);
            match (*place, c) {
                (Place::BetweenTokens, '[' | '{') => *depth += 1,
                (Place::BetweenTokens, ']' | '}') => *depth -= 1,
                _ => {}
            }
            deepest = deepest.max(*depth);
        }
        if matches!(c, '[' | '{') {
            readings.push((Place::BetweenTokens, 1));
        }
        readings.retain(|(_, depth)| *depth > 0);
        readings.sort_by_key(|&(place, depth)| (place as u8, std::cmp::Reverse(depth)));
        readings.dedup_by_key(|(place, _)| *place as u8);
        previous = c;
    }
    deepest
}

impl Place {
    fn after(self, previous: char, c: char) -> Self {
        let is_break = |c| matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
        let is_blank = |c| matches!(c, ' ' | '\t') || is_break(c);
        match (self, c) {
            (Self::DoubleQuotes, '\\') => Self::Escape,
            (Self::Escape, _) => Self::DoubleQuotes,
            (Self::DoubleQuotes, '"') | (Self::SingleQuotes, '\'') | (Self::VerbatimTag, '>') => {
                Self::BetweenTokens
            }
            (Self::Comment, _) if is_break(c) => Self::BetweenTokens,
            (Self::DoubleQuotes | Self::SingleQuotes | Self::VerbatimTag | Self::Comment, _) => {
                self
            }
            (_, '[' | ']' | '{' | '}' | ',') => Self::BetweenTokens,
            (Self::Plain, '#') if is_blank(previous) => Self::Comment,
            (Self::Plain, _) if previous == ':' && is_blank(c) => Self::BetweenTokens,
            (Self::Plain, _) => self,
            (Self::Tag, '<') => Self::VerbatimTag,
            (Self::Tag, _) if !is_blank(c) => self,
            (Self::Anchor, _) if c.is_ascii_alphanumeric() || matches!(c, '-' | '_') => self,
            (_, '"') => Self::DoubleQuotes,
            (_, '\'') => Self::SingleQuotes,
            (_, '#') => Self::Comment,
            (_, '!') => Self::Tag,
            (_, '&' | '*') => Self::Anchor,
            _ if is_blank(c) || matches!(c, ':' | '?' | '\u{feff}') => Self::BetweenTokens,
            _ => Self::Plain,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bracket_that_closes_nothing_hides_no_depth() {
        let steps =
            ["\"]\",[", "']',[", "#]\n[", "!<]> [", "a\"b,\"\\\"]\",[", "&a ']',[", "a: ']',["];
        for (step, lead) in steps.into_iter().flat_map(|step| [(step, ""), (step, "a: \"[\"\n")]) {
            assert!(depth(&format!("{lead}b: [{}", step.repeat(100))) > 100, "{step}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_long_list_is_not_a_deep_one(text in "[a-c '\"#:,!\\\\]{0,4}(\\[[0a]\\])?[a-c '\"#:]{0,4}") {
            let json = serde_json::json!(vec![serde_json::json!({"a": [text]}); 70]);
            prop_assert!(depth(&serde_json::to_string_pretty(&json).unwrap()) < 10);
        }
    }
}
