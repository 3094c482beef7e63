//! The cursor that the format, filter and key parsers share, and their error.

use unicode_width::UnicodeWidthStr;

pub const DEEPEST: usize = 64;

#[derive(Debug)]
pub struct SyntaxError {
    pub flag: &'static str,
    pub message: String,
    text: String,
    at: usize,
}

impl SyntaxError {
    /// The text around the fault, and a caret under it.
    pub fn excerpt(&self) -> [String; 2] {
        const CONTEXT: usize = 36;
        let (before, after) = self.text.split_at(self.at);
        let skipped = before.chars().count().saturating_sub(CONTEXT);
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let before: String = before.chars().skip(skipped).map(printable).collect();
        let before = if skipped > 0 { format!("...{before}") } else { before };
        let after: String = after.chars().take(CONTEXT).map(printable).collect();
        [format!("{before}{after}"), format!("{}^", " ".repeat(before.width()))]
    }
}

pub type Parsed<T> = Result<T, SyntaxError>;

#[derive(Clone)]
pub struct Scanner<'a> {
    flag: &'static str,
    text: &'a str,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(flag: &'static str, text: &'a str) -> Self {
        Self { flag, text, at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn skip_space(&mut self) -> &mut Self {
        self.take_while(char::is_whitespace);
        self
    }

    pub fn is_done(&mut self) -> bool {
        self.skip_space().rest().is_empty()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.skip_space().eat(token) { Ok(()) } else { self.fail(format!("expected `{token}`")) }
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().find(|c| !wanted(c)).unwrap_or(self.rest().len());
        self.since(start)
    }

    pub fn name(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || "_-/@".contains(c))
    }

    /// Text up to a character that `ends` it, outside quotes and parentheses. Quotes are removed.
    pub fn token(&mut self, ends: impl Fn(char) -> bool) -> Parsed<String> {
        let mut token = String::new();
        let mut depth = 0;
        let mut kept = 0;
        while let Some(c) = self.peek().filter(|c| depth > 0 || !(ends(*c) || *c == ')')) {
            match c {
                '(' if depth == DEEPEST => return self.too_deep(),
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            match c {
                '\'' | '"' => self.quoted(c, &mut token)?,
                _ => token.push(self.unescaped(c)),
            }
            kept = if c.is_whitespace() { kept } else { token.len() };
        }
        token.truncate(kept);
        if depth > 0 { self.fail("expected `)`") } else { Ok(token) }
    }

    fn quoted(&mut self, quote: char, token: &mut String) -> Parsed<()> {
        let opened = self.at;
        self.at += 1;
        while let Some(c) = self.peek() {
            if c == quote {
                self.at += 1;
                return Ok(());
            }
            token.push(self.unescaped(c));
        }
        self.fail_at(opened, "this quote is never closed")
    }

    /// Takes `c`. A backslash protects only a quote or another backslash, so `\d` needs no doubling.
    fn unescaped(&mut self, c: char) -> char {
        self.at += c.len_utf8();
        let escaped = self.peek().filter(|next| c == '\\' && "'\"\\".contains(*next));
        self.at += usize::from(escaped.is_some());
        escaped.unwrap_or(c)
    }

    /// Parses items separated by commas, up to and including `close`.
    pub fn items<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.skip_space().eat(close) {
            if self.is_done() || !(items.is_empty() || self.eat(",")) {
                return self.fail(format!("expected `,` or `{close}`"));
            }
            items.push(item(self.skip_space())?);
        }
        Ok(items)
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        self.fail_at(self.at, message)
    }

    pub fn fail_at<T>(&self, at: usize, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError { flag: self.flag, message: message.into(), text: self.text.into(), at })
    }

    pub fn too_deep<T>(&self) -> Parsed<T> {
        self.fail(format!("this is nested deeper than {DEEPEST}"))
    }
}

/// Turns the `\n` that a shell passes on into the character it stands for.
pub fn whitespace(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r")
}
