//! The arguments of a transform, named or in order.

use crate::render::scanner::{Parsed, Scanner, whitespace};

/// The arguments of one call, by the name of their parameter.
pub struct Arguments(Vec<(&'static str, String)>);

impl Arguments {
    pub fn parse(
        function: &str,
        parameters: &[&'static str],
        scanner: &mut Scanner,
    ) -> Parsed<Self> {
        let mut unnamed = parameters.iter().copied();
        let arguments = scanner.items(")", |scanner| {
            let start = scanner.at;
            let name = scanner.take_while(|c| c.is_ascii_lowercase() || c == '_');
            // In a filter, `zone=x` is a term.
            let parameter = if function != "filter" && !name.is_empty() && scanner.eat("=") {
                parameters.iter().copied().find(|parameter| *parameter == name)
            } else {
                scanner.at = start;
                if parameters == ["*"] { Some("*") } else { unnamed.next() }
            };
            match (parameter, parameters) {
                (Some(parameter), _) => Ok((parameter, scanner.token(|c| c == ',')?)),
                (None, []) => scanner.fail_at(start, format!("{function}() takes no arguments")),
                (None, _) => scanner
                    .fail_at(start, format!("expected {function}({})", parameters.join(", "))),
            }
        });
        arguments.map(Self)
    }

    /// The length of the longest.
    pub fn longest(&self) -> usize {
        self.0.iter().map(|(_, text)| text.len()).max().unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(parameter, _)| *parameter == name).map(|(_, text)| text.as_str())
    }

    pub fn unnamed(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(parameter, _)| *parameter == "*").map(|(_, text)| text.as_str())
    }

    pub fn value<T: std::str::FromStr>(&self, name: &str, default: T) -> Result<T, String> {
        let Some(text) = self.get(name) else { return Ok(default) };
        text.to_lowercase().parse().map_err(|_| format!("`{text}` will not do for {name}"))
    }

    pub fn separator(&self, name: &str, default: &str) -> String {
        whitespace(self.get(name).unwrap_or(default))
    }
}
