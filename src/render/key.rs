//! A key: a path into a value, then transforms. `status.links[0].basename()`.

use std::borrow::Cow;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::Env;
use super::scanner::{DEEPEST, Parsed, Scanner};
use super::transform::Transform;

#[derive(Clone, Default)]
pub struct Key {
    pub path: Vec<Step>,
    pub transforms: Vec<Transform>,
    /// What a column is called when the key is a transform alone.
    pub caption: String,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    Field(String),
    Index(i64),
    Slice(Slice),
}

/// Python's `start:stop:step`, going forwards.
#[derive(Clone, Copy, PartialEq)]
pub struct Slice {
    start: Option<i64>,
    stop: Option<i64>,
    step: usize,
}

impl Key {
    pub fn parse_whole(flag: &'static str, text: &str, env: Env) -> Parsed<Self> {
        let mut scanner = Scanner::new(flag, text);
        let key = Self::parse(scanner.skip_space(), env, 0)?;
        if scanner.is_done() { Ok(key) } else { scanner.fail("expected the end of the key") }
    }

    pub fn parse(scanner: &mut Scanner, env: Env, depth: usize) -> Parsed<Self> {
        let mut key = Self::default();
        loop {
            if depth + key.path.len().max(key.transforms.len()) > DEEPEST {
                return scanner.too_deep();
            }
            let start = scanner.at;
            let name = match scanner.peek() {
                Some('\'' | '"') => scanner.token(|c| !matches!(c, '\'' | '"'))?,
                _ => scanner.name().into(),
            };
            if name.is_empty() {
                return scanner.fail("expected a key, such as name or status.state");
            } else if scanner.eat("(") {
                let (transform, caption) = Transform::parse(&name, start, scanner, env, depth)?;
                key.caption = caption;
                key.transforms.push(transform);
            } else if key.transforms.is_empty() {
                key.path.push(Step::Field(name));
                while scanner.eat("[") {
                    key.path.push(Step::parse(scanner)?);
                }
            } else {
                return scanner.fail_at(start, "only a transform can follow a transform");
            }
            if !scanner.eat(".") {
                return Ok(key);
            }
        }
    }

    pub fn fields(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.path.iter().filter_map(|step| match step {
            Step::Field(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The path as the `flattened` printer spells it.
    pub fn spelled(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Field(name) => format!(".{name}"),
            Step::Index(at) => format!("[{at}]"),
            Step::Slice(_) => "[]".into(),
        });
        steps.collect::<String>().trim_start_matches('.').into()
    }

    pub fn is_in(&self, item: &Value) -> bool {
        match &*follow(item, &self.path) {
            Value::Array(found) => found.is_empty() || found.iter().any(|value| !value.is_null()),
            found => !found.is_null(),
        }
    }

    pub fn get<'a>(&self, item: &'a Value) -> Cow<'a, Value> {
        self.transformed(follow(item, &self.path), item)
    }

    fn transformed<'a>(&self, value: Cow<'a, Value>, item: &Value) -> Cow<'a, Value> {
        self.transforms.iter().fold(value, |value, step| Cow::Owned(step.apply(&value, item)))
    }

    /// Copies what this key selects from `item` into `target`, in the same shape.
    pub fn project(&self, item: &Value, target: &mut Value) {
        if self.path.is_empty() {
            place(slot(target, &self.caption.to_lowercase()), self.get(item));
        } else {
            self.copy(&self.path, item, item, target);
        }
    }

    fn copy(&self, path: &[Step], from: &Value, item: &Value, target: &mut Value) {
        let (indices, rest) = match (path, from) {
            ([], _) => return place(target, self.transformed(Cow::Borrowed(from), item)),
            ([Step::Field(name), rest @ ..], Value::Object(fields)) => {
                let Some((name, value)) = field(fields, name) else { return };
                let mut copied = target.get_mut(name).map(Value::take).unwrap_or_default();
                self.copy(rest, value, item, &mut copied);
                if !copied.is_null() {
                    *slot(target, name) = copied;
                }
                return;
            }
            ([step, rest @ ..], Value::Array(list)) => {
                (step.indices(list.len()), if matches!(step, Step::Field(_)) { path } else { rest })
            }
            _ => return,
        };
        let mut list = target.as_array_mut().map(std::mem::take).unwrap_or_default();
        for index in indices {
            list.resize(list.len().max(index + 1), Value::Null);
            self.copy(rest, &from[index], item, &mut list[index]);
        }
        if list.iter().any(|value| !value.is_null()) {
            *target = list.into();
        }
    }
}

fn place(target: &mut Value, value: Cow<Value>) {
    *target = value.into_owned();
}

fn slot<'a>(target: &'a mut Value, name: &str) -> &'a mut Value {
    if !target.is_object() {
        *target = Map::new().into();
    }
    &mut target[name]
}

impl Step {
    fn parse(scanner: &mut Scanner) -> Parsed<Self> {
        let start = scanner.skip_space().at;
        let quoted = matches!(scanner.peek(), Some('\'' | '"'));
        let text = scanner.token(|c| c == ']')?;
        scanner.expect("]")?;
        if quoted {
            Ok(Self::Field(text))
        } else if text.is_empty() || text.contains(':') {
            text.parse().map(Self::Slice).or_else(|message| scanner.fail_at(start, message))
        } else {
            Ok(text.parse().map_or(Self::Field(text), Self::Index))
        }
    }

    /// The items of a list that this step selects. A field is looked for in all of them.
    pub fn indices(&self, length: usize) -> Vec<usize> {
        let bound = |at: i64| if at < 0 { at.saturating_add_unsigned(length as u64) } else { at };
        let clamped = |at| bound(at).clamp(0, length as i64) as usize;
        match *self {
            Self::Field(_) => (0..length).collect(),
            Self::Index(at) => {
                usize::try_from(bound(at)).into_iter().filter(|at| *at < length).collect()
            }
            Self::Slice(Slice { start, stop, step }) => {
                (start.map_or(0, clamped)..stop.map_or(length, clamped)).step_by(step).collect()
            }
        }
    }
}

impl FromStr for Slice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const RULE: &str = "a slice is start:stop or start:stop:step, with a step above 0";
        let mut parts = text.splitn(3, ':').map(str::trim);
        let mut next = || parts.next().filter(|part| !part.is_empty()).map(str::parse).transpose();
        let (Ok(start), Ok(stop), Ok(step @ (None | Some(1..)))) = (next(), next(), next()) else {
            return Err(RULE);
        };
        Ok(Self { start, stop, step: step.unwrap_or(1) as usize })
    }
}

fn follow<'a>(value: &'a Value, path: &[Step]) -> Cow<'a, Value> {
    const MISSING: Cow<Value> = Cow::Owned(Value::Null);
    match (path, value) {
        ([], _) => Cow::Borrowed(value),
        ([Step::Field(name), rest @ ..], Value::Object(fields)) => {
            field(fields, name).map_or(MISSING, |(_, value)| follow(value, rest))
        }
        ([step @ Step::Index(_), rest @ ..], Value::Array(list)) => {
            step.indices(list.len()).first().map_or(MISSING, |at| follow(&list[*at], rest))
        }
        ([step, rest @ ..], Value::Array(list)) => {
            let rest = if matches!(step, Step::Field(_)) { path } else { rest };
            let mut found = Vec::new();
            for at in step.indices(list.len()) {
                match follow(&list[at], rest).into_owned() {
                    Value::Array(inner) if !rest.is_empty() => found.extend(inner),
                    value => found.push(value),
                }
            }
            Cow::Owned(found.into())
        }
        _ => MISSING,
    }
}

/// A field by its own name, or by that name in `snake_case` or with a capital.
pub fn field<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<(&'a String, &'a Value)> {
    fields.get_key_value(name).or_else(|| {
        let mut words = name.split('_');
        let mut camel = words.next()?.to_owned();
        camel.get_mut(..1)?.make_ascii_lowercase();
        for word in words {
            camel += word;
            let start = camel.len() - word.len();
            camel.get_mut(start..=start)?.make_ascii_uppercase();
        }
        fields.get_key_value(&camel)
    })
}
