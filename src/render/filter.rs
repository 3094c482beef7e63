//! The `--filter` language. From tightest to loosest: `NOT` or `-`; `AND` or `OR`; a space.

use std::cell::Cell;

use serde_json::Value;

use super::Env;
use super::compare::{Operator, Test, mentions};
use super::format::Format;
use super::key::Key;
use super::scanner::{DEEPEST, Parsed, Scanner};

pub struct Filter {
    root: Node,
    keys: Vec<Watched>,
    has_run: Cell<bool>,
}

struct Watched {
    key: Key,
    text: String,
    seen: Cell<bool>,
}

enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    /// The key at this place in [`Filter::keys`] passes one of the tests.
    Term(usize, Vec<Test>),
    Word(String),
}

impl Filter {
    /// The labels of the columns in `labels` serve as keys.
    pub fn parse(text: &str, labels: &Format, env: Env, depth: usize) -> Parsed<Self> {
        let mut parser =
            Parser { scanner: Scanner::new("--filter", text), keys: Vec::new(), labels, env };
        let root = parser.sequence(depth)?;
        if !parser.scanner.is_done() {
            return parser.scanner.fail("this `)` closes nothing");
        }
        Ok(Self { root, keys: parser.keys, has_run: Cell::new(false) })
    }

    pub fn matches(&self, item: &Value) -> bool {
        self.has_run.set(true);
        for watched in self.keys.iter().filter(|watched| !watched.seen.get()) {
            watched.seen.set(watched.key.is_in(item));
        }
        self.holds(&self.root, item)
    }

    pub fn absent_keys(&self) -> Vec<&str> {
        let absent = self.keys.iter().filter(|watched| self.has_run.get() && !watched.seen.get());
        let mut names: Vec<_> = absent.map(|watched| watched.text.as_str()).collect();
        names.dedup();
        names
    }

    fn holds(&self, node: &Node, item: &Value) -> bool {
        match node {
            Node::All(nodes) => nodes.iter().all(|node| self.holds(node, item)),
            Node::Any(nodes) => nodes.iter().any(|node| self.holds(node, item)),
            Node::Not(node) => !self.holds(node, item),
            Node::Term(key, tests) => {
                let value = self.keys[*key].key.get(item);
                tests.iter().any(|test| test.passes(&value))
            }
            Node::Word(word) => mentions(item, word),
        }
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    keys: Vec<Watched>,
    labels: &'a Format,
    env: Env<'a>,
}

impl Parser<'_> {
    fn sequence(&mut self, depth: usize) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while !self.scanner.is_done() && self.scanner.peek() != Some(')') {
            nodes.push(self.chain(depth)?);
        }
        Ok(Node::All(nodes))
    }

    fn chain(&mut self, depth: usize) -> Parsed<Node> {
        let mut nodes = vec![self.factor(depth)?];
        let mut joined_by = None;
        loop {
            let start = self.scanner.skip_space().at;
            let Some(word) = ["AND", "OR"].into_iter().find(|word| self.keyword(word)) else {
                return Ok(if joined_by == Some("OR") {
                    Node::Any(nodes)
                } else {
                    Node::All(nodes)
                });
            };
            if *joined_by.get_or_insert(word) != word {
                return self.scanner.fail_at(start, "AND and OR together need parentheses");
            }
            nodes.push(self.factor(depth)?);
        }
    }

    fn factor(&mut self, depth: usize) -> Parsed<Node> {
        if depth > DEEPEST {
            self.scanner.too_deep()
        } else if self.keyword("NOT") || self.scanner.eat("-") {
            Ok(Node::Not(self.factor(depth + 1)?.into()))
        } else if self.scanner.eat("(") {
            if self.scanner.skip_space().peek() == Some(')') {
                return self.scanner.fail("expected a term");
            }
            let inner = self.sequence(depth + 1)?;
            self.scanner.expect(")").map(|()| inner)
        } else {
            self.term(depth)
        }
    }

    fn keyword(&mut self, word: &str) -> bool {
        let after = self.scanner.skip_space().rest().strip_prefix(word);
        after.is_some_and(|rest| rest.chars().next().is_none_or(|c| c.is_whitespace() || c == '('))
            && self.scanner.eat(word)
    }

    fn term(&mut self, depth: usize) -> Parsed<Node> {
        let start = self.scanner.at;
        let word = self.scanner.token(|c| c.is_whitespace() || "=!:~<>[".contains(c))?;
        let text = self.scanner.since(start);
        if !self.scanner.skip_space().rest().starts_with(['=', '!', ':', '~', '<', '>', '[']) {
            return match text.to_uppercase().as_str() {
                "" | "AND" | "OR" | "NOT" => {
                    self.scanner.fail_at(start, "expected a term; AND, OR and NOT go in capitals")
                }
                _ if text.ends_with(')') => {
                    self.scanner.fail("expected an operator, such as = or :")
                }
                _ => Ok(Node::Word(super::compare::fold(&word))),
            };
        }

        self.scanner.at = start;
        let key = Key::parse(&mut self.scanner, self.env, depth.saturating_sub(1))?;
        let key = self.labels.resolve(key, self.env);
        let key = key.or_else(|why| self.scanner.fail_at(start, why))?;
        let text = self.scanner.since(start).into();
        let (operator, negated) = Operator::parse(self.scanner.skip_space())?;
        let mut tests = Vec::new();
        let lists = matches!(operator, Operator::Equals | Operator::Has);
        if lists && self.scanner.skip_space().eat("(") {
            while !self.scanner.skip_space().eat(")") || tests.is_empty() {
                tests.push(self.operand(operator, &key, true)?);
                let _separated = self.scanner.skip_space().eat(",") || self.keyword("OR");
            }
        } else {
            tests.push(self.operand(operator, &key, false)?);
        }
        // A key that the rows are known to have is no mistake, even if it is null in all of them.
        let is_known = !self.env.row_keys.is_empty();
        self.keys.push(Watched { key, text, seen: Cell::new(is_known) });
        let term = Node::Term(self.keys.len() - 1, tests);
        Ok(if negated { Node::Not(term.into()) } else { term })
    }

    fn operand(&mut self, operator: Operator, key: &Key, in_list: bool) -> Parsed<Test> {
        let start = self.scanner.skip_space().at;
        let text = self.scanner.token(|c| c.is_whitespace() || (in_list && c == ','))?;
        if matches!(self.scanner.since(start), "" | "AND" | "OR" | "NOT") {
            return self.scanner.fail_at(start, "expected a value");
        }
        Test::new(operator, &text, key, self.env).or_else(|why| self.scanner.fail_at(start, why))
    }
}
