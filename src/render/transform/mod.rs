//! The functions that can end a key: `basename()`, `date('%F')`, `list(separator=' ')`.

mod arguments;
mod of_text;

use std::borrow::Cow;
use std::rc::Rc;

use chrono::{DateTime, Utc};
use serde_json::Value;

use self::arguments::Arguments;
use self::of_text::TextFunction;
use super::Env;
use super::filter::Filter;
use super::format::Format;
use super::growth::Budget;
use super::key::{Key, Step};
use super::scanner::{DEEPEST, Parsed, Scanner, whitespace};
use super::template::Template;
use super::text::{is_blank, parts, plain};
use super::times::{instant, iso_duration};

/// Each function's parameters in order. `*` takes any number of unnamed arguments.
const SIGNATURES: &[(&str, &[&str])] = &[
    ("basename", &["undefined"]),
    ("date", &["format", "undefined", "tz"]),
    ("duration", &["start", "end", "parts", "calendar", "unit", "undefined"]),
    ("extract", &["*"]),
    ("filter", &["expression"]),
    ("firstof", &["*"]),
    ("flatten", &["show", "undefined", "separator"]),
    ("format", &["*"]),
    ("join", &["sep", "undefined"]),
    ("len", &[]),
    ("list", &["show", "undefined", "separator"]),
    ("lower", &[]),
    ("map", &[]),
    ("scope", &["*"]),
    ("segment", &["index", "undefined"]),
    ("slice", &["op", "undefined"]),
    ("split", &["sep", "undefined"]),
    ("sub", &["pattern", "replacement", "count", "ignorecase"]),
    ("upper", &[]),
    ("uri", &["undefined"]),
    ("yesno", &["yes", "no"]),
];

#[derive(Clone)]
pub struct Transform {
    function: Function,
    /// Stands in for a missing result.
    undefined: Option<String>,
    /// The length of the longest argument, which the result may hold once for each part of a value.
    spread: usize,
    budget: Rc<Budget>,
}

#[derive(Clone)]
enum Function {
    Text(TextFunction),
    Duration(Box<Duration>),
    Extract(Vec<Key>),
    Filter(Rc<Filter>),
    FirstOf(Vec<Key>),
    Format(Template, Vec<Key>),
    Join(String),
    Len,
    List(ListStyle),
    Map(Box<Transform>),
    Slice(Step),
    Uri,
    YesNo { yes: Option<String>, no: String },
}

#[derive(Clone)]
struct ListStyle {
    keys: bool,
    values: bool,
    separator: String,
    /// Lists and objects inside are laid out in the same way.
    is_deep: bool,
}

#[derive(Clone)]
struct Duration {
    start: Option<Key>,
    end: Option<Key>,
    parts: usize,
    calendar: bool,
    per_second: f64,
    now: DateTime<Utc>,
}

impl Transform {
    /// Parses from after the `(` of the function whose name began at `start`; gives its caption too.
    pub fn parse(
        name: &str,
        start: usize,
        scanner: &mut Scanner,
        env: Env,
        depth: usize,
    ) -> Parsed<(Self, String)> {
        let Some((_, parameters)) = SIGNATURES.iter().find(|(known, _)| *known == name) else {
            let known: Vec<_> = SIGNATURES.iter().map(|(name, _)| *name).collect();
            return scanner.fail_at(start, format!("unknown transform; use {}", known.join(", ")));
        };
        let arguments = Arguments::parse(name, parameters, scanner)?;
        let function = if depth >= DEEPEST {
            return scanner.too_deep();
        } else if name == "map" {
            scanner.expect(".")?;
            let start = scanner.at;
            let inner = scanner.name();
            scanner.expect("(")?;
            Function::Map(Self::parse(inner, start, scanner, env, depth + 1)?.0.into())
        } else {
            Function::new(name, &arguments, env, depth)
                .or_else(|why| scanner.fail_at(start, why))?
        };
        let caption =
            Some(arguments.unnamed().collect::<Vec<_>>().join("_")).filter(|c| !c.is_empty());
        let undefined = arguments.get("undefined").map(Into::into);
        let spread = arguments.longest();
        let transform = Self { function, undefined, spread, budget: env.budget.clone() };
        Ok((transform, caption.unwrap_or_else(|| name.into())))
    }

    pub fn apply(&self, value: &Value, item: &Value) -> Value {
        let result = self.apply_to_each(value, item).filter(|result| !result.is_null());
        result.unwrap_or_else(|| self.undefined.clone().into())
    }

    fn apply_to_each(&self, value: &Value, item: &Value) -> Option<Value> {
        /// What a character comes to when it is made a value of its own.
        const CHARACTER: usize = 2 * size_of::<Value>();
        let factor = match (&self.function, value) {
            _ if self.budget.is_exceeded() => return None,
            (Function::Text(_), Value::Array(items)) => {
                return Some(items.iter().map(|value| self.apply_to_each(value, item)).collect());
            }
            (Function::Text(_), _) | (_, Value::String(_)) => self.spread + CHARACTER,
            (Function::Format(..) | Function::Join(_) | Function::List(_), _) => self.spread,
            _ => 0,
        };
        self.budget.spend(value, factor, || self.function.apply(value, item))
    }
}

impl Function {
    fn new(name: &str, arguments: &Arguments, env: Env, depth: usize) -> Result<Self, String> {
        let key = |text: &str| {
            let mut scanner = Scanner::new("", text);
            let key = Key::parse(&mut scanner, env, depth + 1).map_err(|error| error.message)?;
            scanner.is_done().then_some(key).ok_or_else(|| format!("`{text}` is not a key"))
        };
        let keys = |skip| arguments.unnamed().skip(skip).map(key).collect::<Result<Vec<_>, _>>();
        Ok(match name {
            "duration" => Self::Duration(Box::new(Duration {
                start: arguments.get("start").map(key).transpose()?,
                end: arguments.get("end").map(key).transpose()?,
                parts: arguments.value("parts", 3)?,
                calendar: arguments.value("calendar", true)?,
                per_second: arguments.value("unit", 1.0)?,
                now: env.time.now,
            })),
            "extract" => Self::Extract(keys(0)?),
            "filter" => {
                let text = arguments.get("expression").ok_or("expected an expression")?;
                let filter = Filter::parse(text, &Format::YAML, env.below_rows(), depth + 1);
                Self::Filter(filter.map_err(|error| error.message)?.into())
            }
            "firstof" => Self::FirstOf(keys(0)?),
            "format" => {
                let text = arguments.unnamed().next().ok_or("expected a template")?;
                let keys = keys(1)?;
                Self::Format(Template::parse(&whitespace(text), keys.len().max(1))?, keys)
            }
            "join" => Self::Join(arguments.separator("sep", "/")),
            "len" => Self::Len,
            "flatten" | "list" => match arguments.get("show").unwrap_or_default() {
                show @ ("" | "keys" | "values") => Self::List(ListStyle {
                    keys: show != "values",
                    values: show != "keys",
                    separator: arguments.separator("separator", ","),
                    is_deep: name == "flatten",
                }),
                _ => return Err("show is keys or values; for a separator write separator=".into()),
            },
            "slice" => Self::Slice(match arguments.get("op").unwrap_or(":") {
                op if op.contains(':') => Step::Slice(op.parse()?),
                _ => Step::Index(arguments.value("op", 0)?),
            }),
            "uri" => Self::Uri,
            "yesno" => Self::YesNo {
                yes: arguments.get("yes").map(Into::into),
                no: arguments.get("no").unwrap_or("No").into(),
            },
            _ => Self::Text(TextFunction::new(name, arguments)?),
        })
    }

    fn apply(&self, value: &Value, item: &Value) -> Option<Value> {
        Some(match (self, value) {
            (Self::Len, Value::Array(items)) => items.len().into(),
            (Self::Len, Value::Object(fields)) => fields.len().into(),
            (Self::Len, _) => value.as_str().unwrap_or_default().chars().count().into(),
            (Self::Uri, _) => uri(item),
            (Self::YesNo { no, .. }, _) if is_blank(value) => no.clone().into(),
            (Self::YesNo { yes, .. }, _) => yes.clone().map_or_else(|| value.clone(), Into::into),
            (_, Value::Null) => return None,
            (Self::Map(inner), Value::Array(items)) => {
                items.iter().map(|value| inner.apply(value, item)).collect()
            }
            (Self::Map(inner), _) => inner.apply(value, item),

            (Self::Text(function), _) => function.apply(value)?,
            (Self::Duration(duration), _) => duration.show(value)?.into(),
            (Self::Extract(keys), _) => {
                let found = keys.iter().map(|key| key.get(value).into_owned());
                found.filter(|found| !is_blank(found)).collect()
            }
            (Self::Filter(filter), Value::Array(items)) => {
                items.iter().filter(|value| filter.matches(value)).cloned().collect()
            }
            (Self::Filter(filter), _) if filter.matches(value) => value.clone(),
            (Self::Filter(_), _) => "".into(),
            (Self::FirstOf(keys), _) => {
                keys.iter().map(|key| key.get(value)).find(|found| !found.is_null())?.into_owned()
            }
            (Self::Format(template, keys), _) if keys.is_empty() => template.fill(&[value]).into(),
            (Self::Format(template, keys), _) => {
                let found: Vec<_> = keys.iter().map(|key| key.get(value)).collect();
                template.fill(&found.iter().map(Cow::as_ref).collect::<Vec<_>>()).into()
            }
            (Self::Join(separator), _) => {
                Some(parts(&elements(value)).join(separator)).filter(|text| !text.is_empty()).into()
            }
            (Self::List(_), Value::Array(items)) if items.is_empty() => return None,
            (Self::List(style), _) => style.show(value).into(),
            (Self::Slice(step), _) => {
                let all = elements(value);
                let chosen = step.indices(all.as_array()?.len());
                if chosen.is_empty() {
                    return None;
                }
                chosen.into_iter().map(|at| all[at].clone()).collect()
            }
        })
    }
}

impl ListStyle {
    fn show(&self, value: &Value) -> String {
        let inner = |value| if self.is_deep { self.show(value) } else { plain(value).into() };
        let field = |(name, value): (&String, _)| match (self.keys, self.values) {
            (true, true) => format!("{name}={}", inner(value)),
            (true, false) => name.clone(),
            (false, _) => inner(value),
        };
        match value {
            Value::Array(items) => Vec::from_iter(items.iter().map(inner)).join(&self.separator),
            Value::Object(all) => Vec::from_iter(all.iter().map(field)).join(&self.separator),
            _ => plain(value).into(),
        }
    }
}

impl Duration {
    fn show(&self, value: &Value) -> Option<String> {
        let since = |start: &Value| {
            let end =
                self.end.as_ref().map_or(Some(self.now.into()), |end| instant(&end.get(value)));
            Some((end? - instant(start)?).as_seconds_f64())
        };
        let seconds = match (&self.start, plain(value).trim_end_matches('s').parse::<f64>()) {
            (Some(start), _) => since(&start.get(value))?,
            (None, Ok(amount)) => amount / self.per_second,
            (None, Err(_)) => since(value)?,
        };
        seconds.is_finite().then(|| iso_duration(seconds, self.calendar, self.parts))
    }
}

pub fn uri(item: &Value) -> Value {
    item["selfLink"].clone()
}

/// Text counts as a list of its characters.
fn elements(value: &Value) -> Cow<'_, Value> {
    match value {
        Value::String(text) => Cow::Owned(text.chars().map(String::from).collect()),
        _ => Cow::Borrowed(value),
    }
}
