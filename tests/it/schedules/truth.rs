//! The promise that an exit status and a receipt are true, as a check of what each run said.
//!
//! When it fails, the program is to change, and not this file.

use chrono::TimeDelta;
use serde_json::Value;

use super::history::{Request, Terms, text};
use super::play::{Aftermath, Course, End};
use super::promises::{Verdict, require};
use crate::support::interleave::Exchange;

/// A little under gcap's default, which leaves time for a last poll.
const TIMEOUT: i64 = 295;

/// A run that came to its end, with all that is needed to judge it.
pub struct Testimony<'a> {
    pub aftermath: &'a Aftermath,
    pub course: &'a Course,
    pub end: &'a End,
    /// The most seconds for which the emulator hides a new request.
    pub lag: i64,
}

/// What a run said of one request.
struct Row {
    name: String,
    terms: Terms,
    outcome: String,
    bought: Option<bool>,
}

impl Row {
    fn is_billed(&self) -> bool {
        ["bought", "held"].contains(&&*self.outcome)
    }
}

impl Testimony<'_> {
    pub fn is_true(&self) -> Verdict {
        if self.end.run.exit == 4 {
            require(self.may_doubt(), "there was nothing to doubt")?;
            require(self.end.run.err.contains(": gcap "), "no command settles it")?;
        }
        match self.course.rival.verb() {
            "cancel" if self.course.rival.is_gclouds() => self.is_true_of_gclouds_cancel(),
            "cancel" => self.is_true_of_a_cancel(),
            "spend" => self.is_true_of_spend(),
            "delete" => self.is_true_of_a_delete(),
            _ => self.is_true_of_a_purchase(),
        }
    }

    fn is_true_of_a_purchase(&self) -> Verdict {
        let (Course { rival, number, .. }, End { run, time, seen, .. }) = (self.course, self.end);
        let rows = self.rows();
        rows.iter().try_for_each(|row| self.is_true_of_a_part(row))?;
        self.undoes_what_it_can(&rows)?;
        let all = self.aftermath.history.requests.iter();
        let made = Vec::from_iter(all.filter(|it| it.buyer() == *number && it.stands()));
        let denies = ["nothing was bought", "bought nothing"].iter().any(|it| {
            run.err.lines().any(|line| !line.starts_with("warning") && line.contains(it))
        });
        require(made.is_empty() || !denies, "it bought, and says that it did not")?;

        let billed = rows.iter().filter(|row| row.is_billed()).count();
        let is_whole = billed == rival.parts.len().max(1);
        let holds_nothing = made.is_empty() && billed == 0;
        match run.exit {
            0 => {
                require(is_whole, "a part is missing")?;
                require(made.len() <= billed, "it bought more than it says")
            }
            1 => require(holds_nothing, "something of this purchase is held"),
            2 => require(holds_nothing && run.err.contains("monthly_budget"), "no rule is broken"),
            3 => {
                let soon = *time + TimeDelta::hours(7);
                let is_late = rival.parts.first().is_some_and(|first| first.start < soon);
                require(holds_nothing && is_late, "there is capacity")
            }
            4 => Ok(()),
            5 => {
                require(billed > 0, "nothing is billed")?;
                let others = seen.iter().filter(|it| self.is_of_this_booking(it)).count();
                require(!is_whole || others > billed, "all is as it was asked for")?;
                require(made.iter().all(|it| run.err.contains(&it.name)), "a part is not listed")
            }
            _ => Err("this exit status cannot be true"),
        }
    }

    /// Only a user's cancel may take away what a run has reported as held.
    fn is_true_of_a_part(&self, row: &Row) -> Verdict {
        let Aftermath { courses, history } = self.aftermath;
        let is_it = |request: &&Request| request.name == row.name && request.terms == row.terms;
        let at = self.end.seen.iter().rposition(|request| is_it(&request));
        let request = at.map(|at| &history.requests[at]).or(history.requests.iter().find(is_it));
        let number = self.course.number;
        let is_ours = request.is_some_and(|request| request.buyer() == number);
        match &*row.outcome {
            "bought" | "held" => {
                let request = request.ok_or("a part that it reports does not exist")?;
                let is_released = request.cancelled.is_some_and(|act| {
                    act.step > self.course.began.0 && courses[act.run].rival.verb() == "cancel"
                });
                let is_held = (request.stands() && !request.is_pending()) || is_released;
                require(is_held, "a part that it reports is not held")?;
                require(self.is_of_this_booking(request), "it took another booking for its own")?;
                let is_right = match row.bought {
                    Some(true) => self.has_sent(&request.terms),
                    Some(false) => request.senders.iter().any(|sender| *sender != number),
                    None => true,
                };
                require(is_right, "the buyer is wrong")
            }
            "cancelled" => {
                let is_cancelled = request.is_some_and(|request| request.cancelled.is_some());
                require(is_cancelled && self.has_sent(&row.terms), "it did not undo this part")
            }
            "lost" | "skipped" => {
                require(!(is_ours && request.is_some_and(Request::stands)), "it bought this part")
            }
            "unknown" => require(self.end.run.exit == 4, "a part is unknown"),
            _ => Err("this is no outcome"),
        }
    }

    fn undoes_what_it_can(&self, rows: &[Row]) -> Verdict {
        let is_hindered = self.end.run.exit == 4
            || self.met_fault_on(&["cancel", "get", "operation", "object"])
            || self.course.held_up >= TIMEOUT / 2;
        let could_undo = |request: &Request| {
            request.buyer() == self.course.number && request.can_be_cancelled(self.end.time)
        };
        let has_loss = rows.iter().any(|row| row.outcome == "lost");
        let is_left = has_loss && self.end.seen.iter().any(could_undo);
        require(!is_left || is_hindered, "it left a part that it could have undone")
    }

    fn is_true_of_a_cancel(&self) -> Verdict {
        let (Course { rival, began, .. }, End { run, time, seen, .. }) = (self.course, self.end);
        let own = |request: &&Request| self.is_of_this_booking(request);
        for row in serde_json::from_str::<Vec<Value>>(&run.out).unwrap_or_default() {
            let request = seen.iter().filter(own).rfind(|request| request.name == row["name"]);
            let is_true = match row["outcome"].as_str().unwrap() {
                "cancelled" => request.is_some_and(|request| !request.is_live(*time)),
                "held" => request.is_some_and(|request| !self.has_cancelled(request)),
                _ => run.exit == 4,
            };
            require(is_true, "a row is wrong")?;
        }

        let was_listed = |request: &&Request| request.created + TimeDelta::minutes(15) < began.1;
        let is_left =
            seen.iter().filter(own).filter(was_listed).any(|it| it.can_be_cancelled(*time));
        let is_hindered = self.met_fault_on(&["cancel", "list"]) || self.course.held_up >= TIMEOUT;
        require(!is_left || is_hindered || !rival.consents(), "something stood in a cancel's way")?;

        let last_list = self.course.calls.iter().rfind(|(_, call)| call.route() == "list");
        let last_list = last_list.map_or(began.0, |(step, _)| *step);
        let stays = |(at, request): (usize, &Request)| {
            let as_it_ended = seen.get(at).unwrap_or(request);
            own(&request) && request.sent_at_step < last_list && as_it_ended.is_live(*time)
        };
        let stays_held = self.aftermath.history.requests.iter().enumerate().any(stays);
        match run.exit {
            0 => require(!stays_held, "something stays held"),
            1 => {
                let is_excused = !rival.consents() || self.met_fault_on(&["list"]);
                require(!stays_held || is_excused, "it did not find the booking")
            }
            4 => Ok(()),
            5 => require(run.out.contains("\"held\""), "nothing stays held"),
            _ => Err("this exit status cannot be true"),
        }
    }

    fn is_true_of_gclouds_cancel(&self) -> Verdict {
        let mut releases = self.aftermath.history.releases.iter();
        let target = releases.rfind(|(act, _)| act.run == self.course.number);
        let request = target.map(|(_, at)| &self.end.seen[*at]);
        match self.end.run.exit {
            0 => require(request.is_some_and(|it| !it.stands()), "it is not cancelled"),
            1 => require(request.is_none_or(|it| !self.has_cancelled(it)), "it is cancelled"),
            4 => Ok(()),
            _ => Err("this exit status cannot be true"),
        }
    }

    /// Every window is over by now. What ran counts, and what was cancelled does not.
    fn is_true_of_spend(&self) -> Verdict {
        if self.end.run.exit != 0 {
            return require(self.met_fault_on(&["list", "get", "object"]), "nothing was amiss");
        }
        let rows: Vec<Value> = serde_json::from_str(&self.end.run.out).unwrap();
        let total: f64 = rows.iter().map(|row| row["lockedUsd"].as_f64().unwrap()).sum();
        let has_run = |it: &&Request| it.stands() && !it.is_pending();
        let known = self.end.seen.iter().filter(|it| !self.aftermath.may_be_forgotten(it));
        let least: f64 = known.filter(has_run).map(Request::cost).sum();
        require(total > least - 1.0, "what was billed is not counted")?;
        let may_count = |it: &&Request| has_run(it) || self.may_have_ended_unseen(it);
        let most: f64 = self.end.seen.iter().filter(may_count).map(Request::cost).sum();
        require(total < most + 1.0, "what was never billed is counted")
    }

    /// True if the request is gone, and no run with the ledger could say that it had cancelled it.
    fn may_have_ended_unseen(&self, request: &Request) -> bool {
        let is_written = request.cancelled.is_some_and(|act| {
            let Course { rival, lacked_the_ledger, end, .. } = &self.aftermath.courses[act.run];
            let has_succeeded = end.as_ref().is_some_and(|end| end.run.exit == 0);
            has_succeeded && !rival.is_outsider && !lacked_the_ledger
        });
        request.is_deleted && !is_written
    }

    fn is_true_of_a_delete(&self) -> Verdict {
        let mut releases = self.aftermath.history.releases.iter();
        let target = releases.find(|(act, _)| act.run == self.course.number);
        let is_deleted = target.is_some_and(|(_, at)| self.end.seen[*at].is_deleted);
        match self.end.run.exit {
            // After a lost reply, a request that never was looks like one that is deleted.
            0 => require(is_deleted || self.met_fault_on(&["delete"]), "it is not deleted"),
            1 => require(!is_deleted, "it is deleted"),
            4 => Ok(()),
            _ => Err("this exit status cannot be true"),
        }
    }

    /// A delay excuses exit 4 only where it outlasted the timeout.
    fn may_doubt(&self) -> bool {
        let Course { rival, number, calls, began, held_up, .. } = self.course;
        let inserts = &self.aftermath.history.inserts;
        let calls = || calls.iter().map(|(_, call)| call);
        let is_change = |call: &&Exchange| ["insert", "cancel", "delete"].contains(&call.route());
        let has_lost_reply = calls().filter(is_change).any(Exchange::is_unclear);
        let cannot_check =
            calls().any(|call| is_change(&call)) && self.met_fault_on(&["operation", "get"]);
        let repeats_a_call = calls().filter_map(Exchange::request_id).any(|id| {
            inserts.iter().any(|insert| insert.request_id == id && insert.act.run != *number)
        });
        let is_unsettled = |other: &Course| {
            let exit = other.end.as_ref().filter(|end| end.step <= self.end.step);
            other.number != *number
                && other.began.0 < self.end.step
                && exit.is_none_or(|end| {
                    end.run.exit == 4
                        || other.lacked_the_ledger
                        || other.calls.iter().any(|(_, call)| call.is_faulty())
                })
        };
        let courses = || self.aftermath.courses.iter();
        let is_rival = |other: &&Course| other.rival.booking == rival.booking;
        let is_begun = courses().filter(is_rival).any(|other| {
            is_unsettled(other) || inserts.iter().any(|insert| insert.act.run == other.number)
        });
        let cannot_look =
            (is_begun || rival.verb() == "cancel") && self.met_fault_on(&["list", "get", "object"]);
        // A repeat would settle an open insert, but it takes consent, and advice on the other parts.
        let cannot_repeat = (!rival.consents() || self.met_fault_on(&["advice"]))
            && courses().filter(is_rival).any(is_unsettled);
        let has_cause_to_wait = self.lag + held_up >= TIMEOUT
            || self.met_fault_on(&["insert"])
            || calls().any(Exchange::says_name_is_taken)
            || self.end.seen.iter().any(Request::is_pending)
            || courses().any(is_unsettled)
            || self.end.seen.iter().any(|request| self.may_only_be_hidden(request));
        let is_out_of_time = (self.end.time - began.1).num_seconds() >= TIMEOUT;
        has_lost_reply
            || cannot_check
            || cannot_look
            || self.has_lost_its_lock()
            || repeats_a_call
            || cannot_repeat
            || (is_out_of_time && has_cause_to_wait)
    }

    /// A new request that an outsider has deleted looks like one that Google is slow to show.
    fn may_only_be_hidden(&self, request: &Request) -> bool {
        let has_outsider = self.aftermath.courses.iter().any(|course| course.rival.is_outsider);
        let is_new = self.course.began.1 - request.created < TimeDelta::minutes(90);
        has_outsider && request.is_deleted && is_new
    }

    /// A lock may be taken over once it has stood still for 20 s. A renewal is due after 5 s, and
    /// a simulated sleep can make it 5 s late, so the other 10 s must be the schedule's doing.
    fn has_lost_its_lock(&self) -> bool {
        let calls = self.course.calls.iter().map(|(_, call)| call);
        let writes = Vec::from_iter(calls.filter(|it| it.route() == "object" && it.is_post()));
        let is_taken_over = |pair: &[&Exchange]| {
            let stood_still = (pair[1].answered - pair[0].answered).num_seconds();
            (pair[0].status(), pair[1].status()) == (Some(200), Some(412)) && stood_still >= 20
        };
        let is_refused = writes.iter().any(|write| write.status() == Some(412));
        (writes.windows(2).any(is_taken_over) && self.course.held_up >= 10)
            || (is_refused && self.met_fault_on(&["object"]))
    }

    fn met_fault_on(&self, routes: &[&str]) -> bool {
        self.course.calls.iter().any(|(_, call)| routes.contains(&call.route()) && call.is_faulty())
    }

    fn is_of_this_booking(&self, request: &Request) -> bool {
        self.aftermath.booking_of(request) == self.course.rival.booking
    }

    fn has_sent(&self, terms: &Terms) -> bool {
        let mut inserts = self.aftermath.history.inserts.iter();
        inserts.any(|insert| insert.act.run == self.course.number && insert.terms == *terms)
    }

    fn has_cancelled(&self, request: &Request) -> bool {
        request.cancelled.is_some_and(|act| act.run == self.course.number)
    }

    /// `apply` prints a row for each part, `book` a request with its receipt, and `create` a list.
    fn rows(&self) -> Vec<Row> {
        let billed = |resource: &Value, bought: Option<bool>| Row {
            name: text(&resource["name"]),
            terms: Terms::of_resource(resource),
            outcome: if bought == Some(true) { "bought" } else { "held" }.into(),
            bought,
        };
        let row = |item: &Value| match item["outcome"].as_str() {
            Some(outcome) => Row {
                name: text(&item["name"]),
                terms: Terms::of_row(item),
                outcome: outcome.into(),
                bought: item["bought"].as_bool(),
            },
            None => billed(item, Some(true)),
        };
        match serde_json::from_str(&self.end.run.out) {
            Ok(Value::Array(items)) => items.iter().map(row).collect(),
            Ok(request) => vec![billed(&request, request["receipt"]["bought"].as_bool())],
            Err(_) => Vec::new(),
        }
    }
}
