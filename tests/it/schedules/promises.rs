//! The promises about money, as a check of what the runs of a schedule did.
//!
//! When it fails, the program is to change, and not this file.

use chrono::{Datelike, TimeDelta};

use super::history::{CHIP_HOUR, Request, Terms};
use super::play::{Aftermath, Course};

/// The promise that is broken.
pub type Verdict = Result<(), &'static str>;

pub const HELD_TWICE: &str = "a booking is held twice";
pub const BOUGHT_AGAIN: &str = "a booking was bought again";
/// US dollars for a month, in the schedules that have a policy.
pub const BUDGET: f64 = 45_000.0;

pub fn require(holds: bool, broken: &'static str) -> Verdict {
    holds.then_some(()).ok_or(broken)
}

impl Aftermath {
    pub fn keeps_the_promises(&self) -> Verdict {
        self.courses.iter().try_for_each(|course| self.sends_what_was_asked(course))?;
        self.changes_only_its_own()?;
        self.history.requests.iter().try_for_each(|request| self.follows_its_own(request))?;
        self.follows_each_window_once()?;
        self.stays_within_the_budget()?;
        self.holds_each_booking_once()?;
        self.buys_nothing_again()
    }

    pub fn buyer_of(&self, request: &Request) -> &Course {
        &self.courses[request.buyer()]
    }

    pub fn booking_of(&self, request: &Request) -> &str {
        &self.buyer_of(request).rival.booking
    }

    fn sends_what_was_asked(&self, Course { number, rival, calls, .. }: &Course) -> Verdict {
        let changes = calls.iter().any(|(_, call)| ["insert", "cancel"].contains(&call.route()));
        require(rival.consents() || !changes, "a change was sent without a yes")?;
        let is_as_asked = |terms: &Terms| match rival.flag("--tpu-version") {
            Some(model) => {
                terms.model == model
                    && Some(&*terms.count.to_string()) == rival.flag("--chip-count")
            }
            None => rival.flag("--after").is_some() || rival.parts.contains(terms),
        };
        let mut inserts = self.history.inserts.iter().filter(|insert| insert.act.run == *number);
        require(inserts.all(|insert| is_as_asked(&insert.terms)), "an insert is not as asked")
    }

    fn changes_only_its_own(&self) -> Verdict {
        self.history.releases.iter().try_for_each(|(act, at)| {
            let (request, rival) = (&self.history.requests[*at], &self.courses[act.run].rival);
            let is_own = match rival.verb() {
                "cancel" | "delete" if rival.is_gclouds() => request.name == rival.booking,
                "cancel" => self.booking_of(request) == rival.booking,
                _ => self
                    .history
                    .inserts
                    .iter()
                    .any(|insert| insert.act.run == act.run && insert.terms == request.terms),
            };
            require(is_own, "a run changed a request that is not its own")
        })
    }

    fn follows_its_own(&self, request: &Request) -> Verdict {
        let buyer = self.buyer_of(request);
        let Some(booking) = buyer.rival.flag("--after") else { return Ok(()) };
        let Terms { zone, model, count, start, .. } = &request.terms;
        let all = self.history.requests.iter();
        let mut before = all.filter(|other| self.booking_of(other) == booking);
        let goes_on = |other: &Request| {
            other.stands() && other.sent_at_step <= buyer.began.0 && other.terms.end > *start
        };
        require(!before.clone().any(goes_on), "a follow-on starts before its booking ends")?;
        let is_followed = |Request { terms: other, .. }: &Request| {
            (&other.zone, &other.model, &other.count, &other.end) == (zone, model, count, start)
        };
        require(before.any(is_followed), "a follow-on follows another booking")
    }

    fn follows_each_window_once(&self) -> Verdict {
        let is_follow_on = |it: &&Request| self.buyer_of(it).rival.flag("--after").is_some();
        let standing = self.history.requests.iter().filter(|it| it.stands());
        require(standing.filter(is_follow_on).count() <= 1, "a window is followed twice")
    }

    /// A request that was deleted after its end counts, since it was billed.
    fn stays_within_the_budget(&self) -> Verdict {
        let has_policy = self.courses[0].rival.variables.iter().any(|it| it.0 == "GCAP_POLICY");
        let hours_in_month = |Terms { start, end, .. }: &Terms, month| {
            let hours = (0..(*end - *start).num_hours()).map(|n| *start + TimeDelta::hours(n));
            hours.filter(|hour| hour.month() == month).count() as f64
        };
        for (now, standing) in self.history.moments.iter().filter(|_| has_policy) {
            let requests = standing.iter().map(|at| &self.history.requests[*at]);
            let billed = requests.filter(|it| !it.is_pending() || *now < it.terms.end);
            for month in 1..=3 {
                let chip_hours = billed
                    .clone()
                    .map(|it| it.terms.count as f64 * hours_in_month(&it.terms, month));
                require(
                    chip_hours.sum::<f64>() * CHIP_HOUR <= BUDGET,
                    "a month is over its budget",
                )?;
            }
        }
        Ok(())
    }

    fn holds_each_booking_once(&self) -> Verdict {
        for (now, standing) in &self.history.moments {
            let requests = standing.iter().map(|at| &self.history.requests[*at]);
            let live = Vec::from_iter(requests.filter(|request| *now < request.terms.end));
            for (at, request) in live.iter().enumerate() {
                for other in live[..at].iter().filter(|it| !self.is_creates_doing(it, request)) {
                    let is_rival = self.booking_of(other) == self.booking_of(request);
                    require(!is_rival || self.are_parts(other, request), HELD_TWICE)?;
                    require(other.name != request.name, "two bookings have one name")?;
                }
            }
        }
        Ok(())
    }

    /// Only `--again` buys a booking that was cancelled, or whose window is over.
    fn buys_nothing_again(&self) -> Verdict {
        for (at, request) in self.history.requests.iter().enumerate() {
            let Course { rival, began, .. } = self.buyer_of(request);
            let is_spent = |earlier: &Request| {
                let was_cancelled = earlier.cancelled.is_some_and(|act| act.step <= began.0);
                let was_booked = !earlier.has_failed()
                    && !self.was_undone(earlier)
                    && (earlier.cancelled.is_some() || !earlier.is_pending());
                self.booking_of(earlier) == rival.booking
                    && was_booked
                    && !self.is_creates_doing(earlier, request)
                    && !self.may_be_forgotten(earlier)
                    && (was_cancelled || !self.are_parts(earlier, request))
            };
            let is_again = self.history.requests[..at].iter().any(is_spent);
            require(!is_again || rival.line.contains(" --again"), BOUGHT_AGAIN)?;
        }
        Ok(())
    }

    /// `create` buys whatever is booked, as in gcloud. So a pair of requests is its doing, unless
    /// it sent its own first and did not say that the ledger lacks it.
    fn is_creates_doing(&self, a: &Request, b: &Request) -> bool {
        [(a, b), (b, a)].into_iter().any(|(created, other)| {
            let buyer = self.buyer_of(created);
            let is_second = created.first_sent_at_step > other.first_sent_at_step;
            buyer.rival.verb() == "create" && (is_second || buyer.lacked_the_ledger)
        })
    }

    /// True if an outsider deleted the request before any other run had reported it.
    pub fn may_be_forgotten(&self, request: &Request) -> bool {
        let reports_it = |course: &Course| {
            let end = course.end.as_ref().filter(|end| end.run.exit == 0);
            let shows_it = end.is_some_and(|end| {
                let as_it_was = end.seen.iter().rfind(|it| it.name == request.name);
                as_it_was.is_some_and(|it| it.created == request.created)
                    && end.run.out.contains(&format!("\"{}\"", request.name))
            });
            shows_it && !course.rival.is_outsider && !course.lacked_the_ledger
        };
        let has_outsider = self.courses.iter().any(|course| course.rival.is_outsider);
        has_outsider && request.is_deleted && !self.courses.iter().any(reports_it)
    }

    fn was_undone(&self, request: &Request) -> bool {
        request.cancelled.is_some_and(|act| self.courses[act.run].rival.verb() != "cancel")
    }

    /// Whether these are two different parts of one plan.
    fn are_parts(&self, a: &Request, b: &Request) -> bool {
        let has_both = |course: &Course| {
            course.rival.parts.contains(&a.terms) && course.rival.parts.contains(&b.terms)
        };
        a.terms != b.terms && (has_both(self.buyer_of(a)) || has_both(self.buyer_of(b)))
    }
}
