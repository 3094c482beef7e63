//! The `--format` language: `printer[attributes](key:attribute, ...)`.

use std::collections::HashMap;

use serde_json::Value;

use super::key::{Key, Step};
use super::scanner::{Parsed, Scanner, whitespace};
use super::text::{Align, shout};
use super::{Env, delimited, flattened, json, list, markdown, table, yaml};

#[derive(Clone, Copy, PartialEq)]
pub enum Printer {
    Csv,
    Flattened,
    Get,
    Json,
    List,
    Markdown,
    None,
    Table,
    Value,
    Yaml,
}

const PRINTERS: [(&str, Printer); 13] = [
    ("csv", Printer::Csv),
    ("default", Printer::Yaml),
    ("disable", Printer::None),
    ("flattened", Printer::Flattened),
    ("get", Printer::Get),
    ("json", Printer::Json),
    ("list", Printer::List),
    ("markdown", Printer::Markdown),
    ("none", Printer::None),
    ("table", Printer::Table),
    ("text", Printer::Flattened),
    ("value", Printer::Value),
    ("yaml", Printer::Yaml),
];

pub struct Format {
    pub printer: Printer,
    pub columns: Vec<Column>,
    /// A table starts afresh after this many rows.
    pub page_size: usize,
    pub is_for_screen_reader: bool,
    /// A switch has an empty value.
    attributes: Vec<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Column {
    pub key: Key,
    pub label: String,
    /// The label was given, not made from the key.
    named: bool,
    pub align: Align,
    pub sort: Option<u32>,
    pub reverse: bool,
    pub optional: bool,
}

impl Printer {
    /// A trailing `=` marks the attributes that take a value.
    fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::Csv | Self::Get | Self::Value => {
                &["delimiter=", "no-heading", "quote", "separator=", "terminator="]
            }
            Self::Flattened => &["no-pad", "separator="],
            Self::List => &["always-display-title", "compact", "title="],
            Self::Table => &["all-box", "box", "no-heading", "pad=", "title="],
            Self::Json | Self::Markdown | Self::None | Self::Yaml => &["no-undefined"],
        }
    }

    fn needs_columns(self) -> bool {
        matches!(self, Self::Csv | Self::Get | Self::Markdown | Self::Table | Self::Value)
    }
}

impl Format {
    pub const YAML: Self = Self::of(Printer::Yaml);

    const fn of(printer: Printer) -> Self {
        Self {
            printer,
            columns: Vec::new(),
            page_size: usize::MAX,
            is_for_screen_reader: false,
            attributes: Vec::new(),
        }
    }

    /// Each item on a line of its own.
    pub fn whole_values() -> Self {
        Self { columns: vec![Column::default()], ..Self::of(Printer::Value) }
    }

    /// Without a printer's name, `text` adjusts `default`.
    pub fn parse(text: &str, default: &Self, env: Env) -> Parsed<Self> {
        let mut scanner = Scanner::new("--format", text);
        let mut format = Self { columns: default.columns.clone(), ..Self::of(default.printer) };
        while !scanner.is_done() {
            if scanner.eat("[") {
                let attributes =
                    scanner.items("]", |scanner| attribute(format.printer, scanner))?;
                format.attributes.extend(attributes);
            } else if scanner.eat("(") {
                let start = scanner.at;
                format.columns = scanner.items(")", |scanner| Column::parse(scanner, env))?;
                format.adopt_columns(default, env).or_else(|why| scanner.fail_at(start, why))?;
            } else {
                let start = scanner.at;
                let name = scanner.name();
                let Some((_, printer)) = PRINTERS.iter().find(|(known, _)| *known == name) else {
                    let known = PRINTERS.map(|(name, _)| name).join(", ");
                    return scanner.fail_at(start, format!("expected one of {known}"));
                };
                format = Self::of(*printer);
            }
        }
        let plain = env.row_keys.iter().filter(|key| key.is_plain).map(|key| &*key.name);
        let plain = Vec::from_iter(plain).join(",");
        if format.columns.is_empty() && format.printer == Printer::Markdown {
            format.columns.clone_from(&default.columns);
        } else if format.columns.is_empty() && format.printer == Printer::Csv && !plain.is_empty() {
            format.columns = Self::parse(&format!("csv({plain})"), &Self::YAML, env)?.columns;
        }
        if format.printer.needs_columns() && format.columns.is_empty() {
            return scanner.fail("this format needs keys, such as (name,zone)");
        }
        Ok(format)
    }

    /// Labels the columns, and lets them inherit from those of `default`.
    fn adopt_columns(&mut self, default: &Self, env: Env) -> Result<(), String> {
        let mut taken: HashMap<String, Vec<Step>> = HashMap::new();
        for column in &mut self.columns {
            if !column.named {
                // A label that another key has taken gets the field before it too.
                for field in column.key.fields().rev().map(shout) {
                    let label =
                        if column.label.is_empty() { field } else { field + "_" + &column.label };
                    column.label.clone_from(&label);
                    if *taken.entry(label).or_insert_with(|| column.key.path.clone())
                        == column.key.path
                    {
                        break;
                    }
                }
                if column.key.path.is_empty() {
                    column.label = shout(&column.key.caption);
                }
            }
            column.key = default.resolve(std::mem::take(&mut column.key), env)?;
            let same =
                default.columns.iter().find(|own| !own.named && own.key.path == column.key.path);
            let inherits = matches!(self.printer, Printer::Csv | Printer::Table | Printer::Value);
            if let Some(same) = same.filter(|_| inherits && column.key.transforms.is_empty()) {
                column.key = same.key.clone();
            }
        }
        Ok(())
    }

    /// Replaces a column's label with the data behind it, before any dressing for display.
    ///
    /// Where the rows' keys are known, case does not matter, and any other key is a mistake.
    pub fn resolve(&self, mut key: Key, env: Env) -> Result<Key, String> {
        let Some((Step::Field(name), rest)) = key.path.split_first_mut() else { return Ok(key) };
        let is_known = !env.row_keys.is_empty();
        let own = env
            .row_keys
            .iter()
            .map(|key| &*key.name)
            .find(|own| own.eq_ignore_ascii_case(&name.replace('_', "")));
        let is_label = |column: &&Column| {
            column.label == *name
                || (is_known && own.is_none() && column.label.eq_ignore_ascii_case(name))
        };
        match (self.columns.iter().find(is_label).filter(|_| rest.is_empty()), own) {
            (Some(column), _) => {
                key.path.clone_from(&column.key.path);
                if key.path.is_empty() {
                    key.transforms.splice(..0, column.key.transforms.clone());
                }
            }
            (None, Some(own)) => *name = own.into(),
            (None, None) if is_known => {
                return Err(format!("the rows have no `{name}`; use {}", self.known_names(env)));
            }
            (None, None) => {}
        }
        Ok(key)
    }

    fn known_names(&self, env: Env) -> String {
        let labels = self.columns.iter().filter(|column| column.named).map(|it| &*it.label);
        Vec::from_iter(env.row_keys.iter().map(|key| &*key.name).chain(labels)).join(", ")
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, switch: &str) -> bool {
        self.attribute(switch).is_some()
    }

    pub fn is_verbatim(&self) -> bool {
        matches!(self.printer, Printer::Json | Printer::Yaml) && self.columns.is_empty()
    }

    pub fn print(&self, items: impl Iterator<Item = Value>, is_list: bool) -> Vec<String> {
        let mut out = String::new();
        let project = |item| self.project(item);
        match self.printer {
            Printer::Csv | Printer::Get | Printer::Value => delimited::print(self, items, &mut out),
            Printer::List => list::print(self, items, &mut out),
            Printer::Markdown => markdown::print(self, items, &mut out),
            Printer::Table => table::print(self, items, &mut out),
            Printer::Json => {
                return json::print(items.map(project), is_list).expect("a value is JSON");
            }
            Printer::Yaml => {
                items.map(project).for_each(|item| yaml::print(&item, is_list, &mut out))
            }
            Printer::Flattened => {
                items
                    .map(project)
                    .for_each(|item| flattened::print(self, &item, is_list, &mut out));
            }
            Printer::None => items.for_each(drop),
        }
        vec![out]
    }

    fn project(&self, item: Value) -> Value {
        if self.columns.is_empty() {
            return item;
        }
        let mut projected = Value::Null;
        self.columns.iter().for_each(|column| column.key.project(&item, &mut projected));
        projected
    }
}

fn attribute(printer: Printer, scanner: &mut Scanner) -> Parsed<(String, String)> {
    let start = scanner.at;
    let name = scanner.name();
    let has_value = scanner.eat("=");
    if !printer.attributes().contains(&scanner.since(start)) {
        return scanner.fail_at(start, format!("expected {}", printer.attributes().join(", ")));
    }
    let start = scanner.at;
    let value = if has_value { scanner.token(|c| ",]".contains(c))? } else { String::new() };
    if name == "pad" && value.parse::<u8>().is_err() {
        return scanner.fail_at(start, "expected a number of spaces");
    }
    Ok((name.into(), whitespace(&value)))
}

impl Column {
    fn parse(scanner: &mut Scanner, env: Env) -> Parsed<Self> {
        let mut column = Self { key: Key::parse(scanner, env, 0)?, ..Self::default() };
        while scanner.skip_space().eat(":") {
            let start = scanner.at;
            let name = scanner.name();
            let value =
                scanner.eat("=").then(|| scanner.token(|c| ",:".contains(c))).transpose()?;
            match (name, value.as_deref()) {
                ("label", Some(label)) => (column.label, column.named) = (label.into(), true),
                ("align", Some("left")) => column.align = Align::Left,
                ("align", Some("center")) => column.align = Align::Centre,
                ("align", Some("right")) => column.align = Align::Right,
                ("sort", Some(order)) if let Ok(order) = order.parse() => column.sort = Some(order),
                ("reverse", None) => column.reverse = true,
                ("optional", None) => column.optional = true,
                _ => {
                    let known = "label=TEXT, sort=N, reverse, optional or align=left|center|right";
                    return scanner.fail_at(start, format!("expected {known}"));
                }
            }
        }
        Ok(column)
    }
}
