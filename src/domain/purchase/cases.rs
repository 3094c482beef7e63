//! A shorthand for the tables of cases in this folder.
//!
//! A request is its name, and then any of these words. Without them it is 64 V6E chips in
//! us-east5-a, approved, unmarked, and for the days 10 to 17 from now.
//!
//! | Word | Is |
//! |---|---|
//! | `b` | In us-east5-b |
//! | `17..24` | Its days |
//! | `CANCELLED` | Its state |
//! | `2/3`, `more:1/1`, `train:q:1/1` | Its mark, by default of `train` and purchase `p` |
//! | `after=train` | What its mark says that it follows |
//! | `older` | Created a day before the others |
//! | `$2` | Its booked price |

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::entry::{Entry, State, Terms};
use super::holdings::{Holdings, Shown};
use super::ledger::Ledger;
use super::mark::Mark;
use super::plan::{Order, Part, Plan};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::compute::draft::RequestOptions;
use crate::domain::compute::request::Request;
use crate::domain::search::need::Alternative;
use crate::domain::values::time::{Time, Window};

pub const NOW: Time = Time::from_timestamp_secs(1_798_761_600).unwrap();

/// An entry's state, its age in minutes, and its request.
pub type Written<'a> = (State, i64, &'a str);

pub fn day(number: i64) -> Time {
    NOW + TimeDelta::days(number)
}

pub fn chips() -> Alternative {
    let catalog = Catalog::built_in();
    let version = catalog.tpu_version(|version| version.name == "V6E").unwrap();
    Alternative::new(Hardware::Tpu { version, chips: 64, workload: None }, &catalog)
}

pub fn request(text: &str) -> Request {
    let mut words = text.split(' ');
    let mut request = Request {
        name: words.next().unwrap().into(),
        zone: "us-east5-a".into(),
        state: "APPROVED".into(),
        calendar: true,
        hardware: Some(chips().hardware),
        window: Some(Window { start: day(10), end: day(17) }),
        created: Some(day(-1)),
        ..Request::default()
    };
    let mut mark = None;
    for word in words {
        if let Some((start, end)) = word.split_once("..") {
            let [start, end] = [start, end].map(|number| day(number.parse().unwrap()));
            request.window = Some(Window { start, end });
        } else if let Some(name) = word.strip_prefix("after=") {
            mark = mark.map(|mark| Mark { follows: name.parse().ok(), ..mark });
        } else {
            match word {
                "b" => request.zone = "us-east5-b".into(),
                "older" => request.created = Some(day(-2)),
                _ if word.starts_with('$') => request.booked_price = word.parse().ok(),
                _ if word.contains('/') => mark = Some(self::mark(word)),
                state => request.state = state.into(),
            }
        }
    }
    if let Some(mark) = mark {
        request.description = mark.after(None, &request.name, &request.zone);
    }
    request
}

fn mark(word: &str) -> Mark {
    let (booking, purchase, numbers) = match Vec::from_iter(word.split(':'))[..] {
        [booking, purchase, numbers] => (booking, purchase, numbers),
        [booking, numbers] => (booking, "p", numbers),
        _ => ("train", "p", word),
    };
    let (part, parts) = numbers.split_once('/').unwrap();
    Mark {
        booking: booking.parse().unwrap(),
        purchase: purchase.into(),
        part: part.parse().unwrap(),
        parts: parts.parse().unwrap(),
        follows: None,
    }
}

pub fn holdings(shown: &[&str], written: &[Written]) -> Holdings {
    let entry = |&(state, age, text): &Written| {
        let mut request = request(text);
        if state == State::Sending {
            request.created = None;
        }
        Entry::new(Terms::of(&request), state, NOW - TimeDelta::minutes(age))
    };
    let ledger = Ledger { holder: None, entries: written.iter().map(entry).collect() };
    let shown = shown.iter().map(|text| Shown { request: request(text), reply: None });
    Holdings::new(shown.collect(), ledger, &BTreeSet::new(), &Catalog::built_in(), NOW)
}

/// A plan for the booking `train`, with a part for each of these requests.
pub fn plan(parts: &[&str]) -> Plan {
    let order = |name: &str| Order {
        project: "lab".parse().unwrap(),
        name: name.parse().unwrap(),
        options: RequestOptions::default(),
        is_reservation_named: false,
        request_id: None,
    };
    let part = |text: &&str| {
        let Request { name, zone, window, .. } = request(text);
        Part::new(order(&name), chips().offer(zone.parse().unwrap(), window.unwrap()))
    };
    Plan::new(order("train"), parts.iter().map(part).collect())
}
