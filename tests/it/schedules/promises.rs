//! The promises about money, as a check of what each run said against what the emulator holds.
//!
//! When it fails, the program is to change, and not this file.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use crate::support::Run;

#[derive(Debug)]
pub struct Request {
    name: String,
    zone: String,
    window: [String; 2],
    state: String,
    /// `run N`
    buyer: String,
}

/// A run that came to its end.
pub struct Ended {
    pub number: usize,
    pub run: Run,
    /// It met a fault, long lag, or a rival whose end it could not know.
    pub may_doubt: bool,
    pub has_met_trouble: bool,
    /// What there was as it ended.
    pub seen: Vec<Request>,
}

pub struct Aftermath {
    pub runs: Vec<Ended>,
    /// Once every run has ended, and every slow commit has landed.
    pub requests: Vec<Request>,
}

/// What a run said of one request.
struct Row {
    request: Request,
    outcome: String,
    bought: Option<bool>,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, broken: &'static str) -> Verdict {
    holds.then_some(()).ok_or(broken)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().rsplit('/').next().unwrap().into()
}

impl Request {
    pub fn new(resource: &Value) -> Self {
        let window = &resource["timeWindow"];
        let start = text(&window["startTime"]);
        // Google may give an end for the length that was sent.
        let by_length = || {
            let length = TimeDelta::seconds(text(&window["duration"]["seconds"]).parse().unwrap());
            (start.parse::<DateTime<Utc>>().unwrap() + length).format("%FT%TZ").to_string()
        };
        let end = window["endTime"].as_str().map_or_else(by_length, Into::into);
        Self {
            window: [start, end],
            state: text(&resource["status"]["procurementStatus"]),
            buyer: text(&resource["description"]),
            ..Self::of_row(resource)
        }
    }

    pub fn of_row(row: &Value) -> Self {
        Self {
            name: text(&row["name"]),
            zone: text(&row["zone"]),
            window: [text(&row["startTime"]), text(&row["endTime"])],
            state: String::new(),
            buyer: String::new(),
        }
    }

    fn is(&self, other: &Self) -> bool {
        (&self.name, &self.zone, &self.window) == (&other.name, &other.zone, &other.window)
    }

    fn is_live(&self) -> bool {
        !["CANCELLED", "DECLINED", "FAILED"].contains(&&*self.state)
    }

    fn is_pending(&self) -> bool {
        self.state == "PENDING_APPROVAL"
    }
}

impl Row {
    fn is_billed(&self) -> bool {
        ["bought", "held"].contains(&&*self.outcome)
    }
}

impl Ended {
    /// `apply` prints a row for each part, `book` a request with its receipt, and `create` a list.
    fn rows(&self) -> Vec<Row> {
        let billed = |resource: &Value, bought: Option<bool>| Row {
            request: Request::new(resource),
            outcome: if bought == Some(true) { "bought" } else { "held" }.into(),
            bought,
        };
        let row = |item: &Value| match item["outcome"].as_str() {
            Some(outcome) => Row {
                request: Request::of_row(item),
                outcome: outcome.into(),
                bought: item["bought"].as_bool(),
            },
            None => billed(item, Some(true)),
        };
        match serde_json::from_str(&self.run.out) {
            Ok(Value::Array(items)) => items.iter().map(row).collect(),
            Ok(request) => vec![billed(&request, request["receipt"]["bought"].as_bool())],
            Err(_) => Vec::new(),
        }
    }

    fn made(&self, request: &Request) -> bool {
        request.buyer == format!("run {}", self.number)
    }
}

impl Aftermath {
    fn live(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| request.is_live())
    }

    /// One request, or parts of a single one of these plans.
    pub fn holds_one_booking<'a>(&self, mut plans: impl Iterator<Item = &'a [Request]>) -> bool {
        self.live().count() <= 1
            || plans.any(|plan| self.live().all(|held| plan.iter().any(|part| part.is(held))))
    }

    pub fn holds_each_name_once(&self) -> bool {
        self.live().all(|one| self.live().filter(|other| other.name == one.name).count() == 1)
    }

    /// `plan` is empty for a run that has none.
    pub fn judge(&self, ended: &Ended, plan: &[Request]) -> Verdict {
        let (rows, err) = (ended.rows(), &ended.run.err);
        rows.iter().try_for_each(|row| self.judge_row(ended, row))?;
        let made = Vec::from_iter(self.live().filter(|held| ended.made(held)));
        let denies = ["nothing was bought", "bought nothing"]
            .iter()
            .any(|it| err.lines().any(|line| !line.starts_with("warning") && line.contains(it)));
        require(made.is_empty() || !denies, "it bought, and says that it did not")?;

        let billed = rows.iter().filter(|row| row.is_billed()).count();
        let is_whole = billed == plan.len().max(1);
        let seen_live = ended.seen.iter().filter(|held| held.is_live()).count();
        match ended.run.exit {
            0 => {
                require(is_whole, "a part is missing")?;
                require(made.len() <= billed, "it bought more than it says")
            }
            1 => require(made.is_empty() && billed == 0, "something of this purchase is held"),
            4 => {
                let is_pending = ended.seen.iter().any(Request::is_pending);
                require(ended.may_doubt || is_pending, "there was nothing to doubt")?;
                require(err.contains(": gcap "), "no command settles it")
            }
            5 => {
                require(billed > 0, "nothing is billed")?;
                require(!is_whole || seen_live > billed, "all is as it was asked for")?;
                require(made.iter().all(|held| err.contains(&held.name)), "a part is not listed")
            }
            // The command is sound and there is capacity.
            _ => Err("this exit status cannot be true"),
        }
    }

    /// A row must stay true to the end: nobody may undo what a run has reported as held.
    fn judge_row(&self, ended: &Ended, row: &Row) -> Verdict {
        let request = self.requests.iter().find(|request| request.is(&row.request));
        let is_ours = request.is_some_and(|request| ended.made(request));
        let is_live = request.is_some_and(Request::is_live);
        let is_approved = is_live && !request.is_some_and(Request::is_pending);
        match &*row.outcome {
            "bought" | "held" => {
                require(is_approved, "a part that it reports is not held")?;
                require(row.bought.is_none_or(|bought| bought == is_ours), "the buyer is wrong")
            }
            "cancelled" => require(is_ours && !is_live, "it did not cancel this part"),
            "lost" | "skipped" => require(!(is_ours && is_live), "it bought this part"),
            "unknown" => require(ended.run.exit == 4, "a part is unknown"),
            _ => Err("this is no outcome"),
        }
    }
}
