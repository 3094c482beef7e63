//! The transforms that work on one piece of text.

use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;

use super::arguments::Arguments;
use crate::render::growth;
use crate::render::key::Step;
use crate::render::scanner::whitespace;
use crate::render::text::plain;
use crate::render::times::DateStyle;

/// A function of one piece of text. Given a list, it applies to each item.
#[derive(Clone)]
pub enum TextFunction {
    Date(DateStyle),
    Lower,
    Scope(Vec<String>),
    Segment(i64),
    Split(String),
    Sub { pattern: Regex, replacement: String, count: usize },
    Upper,
}

impl TextFunction {
    pub fn new(name: &str, arguments: &Arguments) -> Result<Self, String> {
        Ok(match name {
            "date" => Self::Date(DateStyle::new(arguments.get("format"), arguments.get("tz"))?),
            "lower" => Self::Lower,
            "upper" => Self::Upper,
            "scope" if arguments.unnamed().next().is_none() => {
                Self::Scope(vec!["regions".into(), "zones".into()])
            }
            "scope" => Self::Scope(arguments.unnamed().map(Into::into).collect()),
            "split" => Self::Split(arguments.separator("sep", "/")),
            "sub" => {
                let given = arguments.get("pattern").zip(arguments.get("replacement"));
                let (pattern, replacement) = given.ok_or("expected sub(pattern, replacement)")?;
                let mut builder = RegexBuilder::new(pattern);
                builder.case_insensitive(arguments.value("ignorecase", true)?);
                let pattern = growth::regex(builder.multi_line(true).dot_matches_new_line(true))?;
                let groups = Regex::new(r"\\(?:(\d+)|g<(\w+)>)").expect("a valid pattern");
                let literal = whitespace(replacement).replace('$', "$$");
                Self::Sub {
                    pattern,
                    replacement: groups.replace_all(&literal, "$${$1$2}").into(),
                    count: arguments.value("count", 0)?,
                }
            }
            // `basename()` is the last segment.
            _ => Self::Segment(arguments.value("index", -1)?),
        })
    }

    pub fn apply(&self, value: &Value) -> Option<Value> {
        let text = plain(value);
        Some(match self {
            Self::Date(style) => style.show(value)?.into(),
            Self::Lower => text.to_lowercase().into(),
            Self::Upper => text.to_uppercase().into(),
            Self::Scope(collections) => {
                let below =
                    collections.iter().find_map(|name| text.rsplit_once(&format!("/{name}/")));
                let last = || text.rsplit_once('/').filter(|_| text.starts_with("https://"));
                below.or_else(last).map_or(&*text, |(_, rest)| rest).into()
            }
            Self::Segment(index) => {
                let segments: Vec<_> = text.split('/').collect();
                segments[*Step::Index(*index).indices(segments.len()).first()?].into()
            }
            Self::Split(separator) => text.split(separator.as_str()).collect(),
            Self::Sub { pattern, replacement, count } => {
                pattern.replacen(&text, *count, replacement.as_str()).into()
            }
        })
    }
}
