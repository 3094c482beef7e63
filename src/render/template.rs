//! The templates of `format()`: the common part of Python's, such as `{0:>12,.2f}`.

use serde_json::Value;

use super::text::{Align, plain};

#[derive(Clone)]
pub struct Template(Vec<Piece>);

#[derive(Clone)]
enum Piece {
    Text(String),
    Field(Field),
}

#[derive(Clone)]
struct Field {
    index: usize,
    fill: char,
    align: Option<Align>,
    width: u8,
    grouped: bool,
    precision: Option<u8>,
    /// `f`, `d` or `%`; without one the value is text.
    kind: Option<char>,
}

impl Template {
    pub fn parse(text: &str, values: usize) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text;
        let mut unnumbered = 0..;
        while let Some(at) = rest.find(['{', '}']) {
            pieces.push(Piece::Text(rest[..at].into()));
            rest = &rest[at..];
            if let Some(after) = rest.strip_prefix("{{").or(rest.strip_prefix("}}")) {
                pieces.push(Piece::Text(rest[..1].into()));
                rest = after;
                continue;
            }
            let braced = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (inner, after) = braced.ok_or("a brace has no partner; double it to print it")?;
            let (index, spec) = inner.split_once(':').unwrap_or((inner, ""));
            let index = if index.is_empty() { unnumbered.next() } else { index.parse().ok() };
            let index = index.filter(|index| *index < values);
            let index = index.ok_or_else(|| format!("{{{inner}}} names none of the keys given"))?;
            let field = Field::parse(index, spec);
            pieces.push(Piece::Field(field.ok_or_else(|| format!("unsupported layout `{spec}`"))?));
            rest = after;
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }

    pub fn fill(&self, values: &[&Value]) -> String {
        let mut out = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out += text,
                Piece::Field(field) => field.write(values[field.index], &mut out),
            }
        }
        out
    }
}

impl Field {
    fn parse(index: usize, spec: &str) -> Option<Self> {
        let mark = spec.char_indices().take(2).filter(|(_, c)| "<^>".contains(*c)).last();
        let (fill, rest) = mark.map_or(("", spec), |(at, _)| (&spec[..at], &spec[at + 1..]));
        let layout = rest.strip_suffix(['f', 'd', '%', 's']).unwrap_or(rest);
        let (width, precision) =
            layout.split_once('.').map_or((layout, None), |(w, p)| (w, Some(p)));
        let digits = width.strip_suffix(',').unwrap_or(width);
        Some(Self {
            index,
            fill: fill.chars().next().unwrap_or(if digits.starts_with('0') { '0' } else { ' ' }),
            align: mark.map(|(_, mark)| match mark {
                '<' => Align::Left,
                '^' => Align::Centre,
                _ => Align::Right,
            }),
            width: if digits.is_empty() { 0 } else { digits.parse().ok()? },
            grouped: width.ends_with(','),
            precision: precision.map(str::parse).transpose().ok()?,
            kind: rest[layout.len()..].chars().find(|kind| *kind != 's'),
        })
    }

    fn write(&self, value: &Value, out: &mut String) {
        let text = plain(value);
        let number = text.parse::<f64>().ok();
        let precision = self.precision.map(usize::from);
        let mut text = match (self.kind, number, precision) {
            (Some('f'), Some(number), _) => format!("{number:.*}", precision.unwrap_or(6)),
            (Some('%'), Some(n), _) => format!("{:.*}%", precision.unwrap_or(6), n * 100.0),
            (None, _, Some(length)) => text.chars().take(length).collect(),
            _ => text.into_owned(),
        };
        if self.grouped && number.is_some() {
            let sign = usize::from(text.starts_with('-'));
            let digits = text[sign..].bytes().take_while(u8::is_ascii_digit).count();
            for at in (1..digits).rev().skip(2).step_by(3) {
                text.insert(sign + at, ',');
            }
        }
        let numeric = value.is_number() || self.kind.is_some();
        let align = self.align.unwrap_or(if numeric { Align::Right } else { Align::Left });
        align.pad(&text, self.width.into(), self.fill, out);
    }
}
