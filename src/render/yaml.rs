//! YAML as gcloud lays it out, which no emitter for Rust does.

use chrono::NaiveDate;
use serde_json::Value;

use super::text::number;

/// Lines fold at the first space after this column.
const FOLD: usize = 80;

pub fn print(item: &Value, is_list: bool, out: &mut String) {
    let mut writer = Writer { out, column: 0, open_ended: false };
    if is_list {
        writer.write("---");
    }
    match item {
        Value::Object(fields) if fields.is_empty() => {
            writer.write(if is_list { " {}" } else { "{}" })
        }
        Value::Object(_) | Value::Array(_) => writer.block(item, 0, !is_list),
        _ => {
            writer.line(2);
            writer.scalar(item, 2);
        }
    }
    if writer.open_ended {
        writer.write("\n...");
    }
    out.push('\n');
}

struct Writer<'a> {
    out: &'a mut String,
    column: usize,
    /// The last thing written was text that keeps its trailing blank lines.
    open_ended: bool,
}

impl Writer<'_> {
    fn write(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        self.open_ended = false;
    }

    fn line(&mut self, indent: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes a mapping or a sequence, whose first entry may begin `in_place`.
    fn block(&mut self, value: &Value, indent: usize, in_place: bool) {
        let fields =
            value.as_object().into_iter().flatten().map(|(name, value)| (Some(name), value));
        let items = value.as_array().into_iter().flatten().map(|value| (None, value));
        for (at, (name, value)) in fields.chain(items).enumerate() {
            if at > 0 || !in_place {
                self.line(indent);
            }
            let nested = value.as_object().is_some_and(|fields| !fields.is_empty())
                || value.as_array().is_some_and(|items| !items.is_empty());
            match name {
                Some(name) => {
                    self.text(name, None);
                    self.write(if nested { ":" } else { ": " });
                }
                None => self.write("- "),
            }
            match (nested, name) {
                (false, _) => self.scalar(value, indent + 2),
                (true, Some(_)) if value.is_array() => self.block(value, indent, false),
                (true, _) => self.block(value, indent + 2, name.is_none()),
            }
        }
    }

    fn scalar(&mut self, value: &Value, indent: usize) {
        match value {
            Value::String(text) if text.contains('\n') && text.chars().all(fits_in_block) => {
                self.literal(text, indent);
            }
            Value::String(text) => self.text(text, Some(indent)),
            Value::Number(value) => self.write(&number(value)),
            _ => self.write(&value.to_string()),
        }
    }

    /// Writes one line of text, folding it to `indent` if there is one.
    fn text(&mut self, text: &str, indent: Option<usize>) {
        let printable = text.chars().all(is_printable);
        if printable && is_plain(text) {
            self.folded(text, indent);
        } else if printable && !text.contains('\'') {
            self.write("'");
            self.folded(text, indent);
            self.write("'");
        } else {
            self.double_quoted(text, indent);
        }
    }

    /// Only a space that stands alone between two words can become a line break.
    fn folded(&mut self, text: &str, indent: Option<usize>) {
        let mut previous: Option<&str> = None;
        for word in text.split(' ') {
            match (previous, indent) {
                (None, _) => {}
                (Some(before), Some(indent))
                    if self.column > FOLD && !before.is_empty() && !word.is_empty() =>
                {
                    self.line(indent);
                }
                _ => self.write(" "),
            }
            self.write(word);
            previous = Some(word);
        }
    }

    fn double_quoted(&mut self, text: &str, indent: Option<usize>) {
        self.write("\"");
        let mut after_escape = false;
        for (at, c) in text.char_indices() {
            let inside = at > 0 && at + c.len_utf8() < text.len();
            if let Some(indent) = indent
                && inside
                && (c == ' ' || after_escape)
                && self.column > FOLD
            {
                self.write("\\");
                self.line(indent);
                self.write(if c == ' ' { "\\" } else { "" });
            }
            let escape = escape(c);
            self.write(escape.as_deref().unwrap_or(c.encode_utf8(&mut [0; 4])));
            after_escape = escape.is_some();
        }
        self.write("\"");
    }

    fn literal(&mut self, text: &str, indent: usize) {
        let body = text.strip_suffix('\n');
        let keeps = body.is_some_and(|body| body.is_empty() || body.ends_with('\n'));
        self.write(if text.starts_with([' ', '\n', '\t']) { "|2" } else { "|" });
        self.write(body.map_or("-", |_| if keeps { "+" } else { "" }));
        for line in body.unwrap_or(text).split('\n') {
            self.line(if line.is_empty() { 0 } else { indent });
            self.write(line);
        }
        self.open_ended = keeps;
    }
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_in_block(c: char) -> bool {
    is_printable(c) || c == '\n' || c == '\t'
}

fn escape(c: char) -> Option<String> {
    let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\".find(c).map(|at| &"0abtnvfre\"\\"[at..=at]);
    match (named, u32::from(c)) {
        (Some(letter), _) => Some(format!("\\{letter}")),
        _ if is_printable(c) => None,
        (_, code @ ..=0xff) => Some(format!("\\x{code:02X}")),
        (_, code) => Some(format!("\\u{code:04X}")),
    }
}

/// Whether the text reads back as itself without quotes.
fn is_plain(text: &str) -> bool {
    let starts_badly = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|mark| text.starts_with(mark));
    let is_word = matches!(text, "" | "-" | "?" | "~" | "=" | "<<" | "null" | "Null" | "NULL")
        || matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE");
    let breaks = text.ends_with([' ', ':']) || text.contains(": ") || text.contains(" #");
    !(starts_badly || is_word || breaks || is_number(text) || is_time(text))
}

fn is_number(text: &str) -> bool {
    let body = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_radix = |(prefix, radix)| {
        let digits = body.strip_prefix(prefix).filter(|digits| !digits.is_empty());
        digits.is_some_and(|digits| digits.chars().all(|c| c == '_' || c.is_digit(radix)))
    };
    body.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && (body.replace('_', "").parse::<f64>().is_ok()
            || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_radix)
            || [".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"].contains(&body))
}

fn is_time(text: &str) -> bool {
    let Ok((_, rest)) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d") else { return false };
    let clock = rest.trim_start_matches(['T', 't', ' ']);
    let is_clock = clock.bytes().all(|byte| b"0123456789:.+-Z ".contains(&byte));
    if rest.is_empty() { text.len() == 10 } else { is_clock && clock.matches(':').count() >= 2 }
}
