//! A run's turn: all that happens between taking the lock and releasing it. [`buy`] is the one way
//! in which `book` and `apply` spend money.
//!
//! Four rules keep a booking from being bought twice, and a receipt from becoming false:
//!
//! 1. **Only the holder of the lock writes.** A run that finds another holder does nothing more.
//! 2. **An insert is written down before it is sent.** While that entry is open, nothing else is
//!    bought for the booking. A run with consent for those very terms sends the same call again,
//!    under the same request ID, and any other waits.
//! 3. **A refusal closes only an entry that this run opened**, since an earlier attempt may still
//!    land. Otherwise the entry closes when its request shows, or after an hour. No attempt begins
//!    over half an hour after the entry was written.
//! 4. **A cancel that undoes a part is written down before it is sent**, and from then on the part
//!    does not count as held.

use super::buyer::{Buyer, Review, check_reservations, check_staleness};
use super::change::{Change, Commitment, Done, Failure, Gate};
use super::lock::Lock;
use super::setback::{Setback, through_outages};
use super::unavailable::Unavailable;
use super::{LONGEST_LAG, Receipt, look};
use crate::api::{Collection, Resource};
use crate::domain::compute::draft::Checked;
use crate::domain::purchase::booking::{self, Booking};
use crate::domain::purchase::entry::{Entry, State, TIME_TO_SEND};
use crate::domain::purchase::holdings::Shown;
use crate::domain::purchase::ledger::Ledger;
use crate::domain::purchase::plan::Part;
use crate::domain::purchase::receipt::{self, Deed, Doubt};
use crate::domain::purchase::verdict::Conflict;
use crate::domain::values::problems::Problems;
use crate::domain::values::time::Time;
use crate::workflow::{Backoff, Event, Job};

/// Takes the lock and buys every missing part of the buyer's plan. If one part is lost, it cancels
/// those that this run has bought, as far as they can be cancelled. The search and the consent to
/// the `agreed` parts come before the lock, since they may take hours.
pub async fn buy(job: Job<'_>, buyer: &mut Buyer<'_>, agreed: &[Part]) -> Receipt {
    // 1. Take the lock.
    let store = buyer.store;
    let take = async || Ok(Lock::take(job.restarted(), store).await?);
    let lock = match through_outages(job.restarted(), take).await {
        Ok(lock) => lock,
        Err(setback) => return without_turn(job, buyer, setback).await,
    };
    let mut turn = Turn { job, lock: &lock, buyer, deeds: Vec::new() };

    let steps = async {
        let buy_missing = async {
            // 2. Look, and go on while the verdict is that parts are missing.
            turn.buyer.read_own_name(job).await;
            turn.look().await?;
            while let Review::Missing(missing) = turn.buyer.verdict(job.now())? {
                // 3. Check the consent, the policies and the terms that were shown.
                let part = next_agreed(&missing, agreed)?;
                let gate = turn.buyer.check_policies(job, &missing)?;
                let request = turn.check_terms(&missing)?;

                // 4. Write `sending`, send, wait for the decision, and write `held`.
                let mut entry = sending(job, part, &request);
                lock.announce(job, &entry).await?;
                match turn.send(part, &mut entry, &request, &gate).await {
                    Inserted::Made(shown) => turn.write_held(part, &entry, *shown).await?,
                    Inserted::Refused(setback) => {
                        return Err(turn.withdraw(part, &entry, setback).await);
                    }
                    Inserted::NameTaken(doubt) => turn.await_name(part, &entry, doubt).await?,
                    Inserted::Unknown(doubt) => return Err(turn.note_doubt(part, doubt)),
                }

                // 5. Look again, since a user's cancel, or a run with another ledger, can change
                // the booking in spite of the lock.
                if turn.is_all_sent() { turn.look_last().await } else { turn.look().await? }
            }
            Ok(())
        };
        let outcome: Result<(), Setback> = buy_missing.await;

        // 6. After a certain loss, write `cancelling`, cancel, and write `undone`.
        let bought = turn.bought();
        if !bought.is_empty() && outcome.as_ref().is_err_and(|it| turn.calls_for_undo(it)) {
            for (part, entry) in bought {
                let cancelling = entry.in_state(State::Cancelling, job.now());
                match lock.announce(job, &cancelling).await {
                    Ok(()) => turn.undo(part, cancelling).await,
                    Err(why @ Unavailable::LockLost) => return Err(why.into()),
                    Err(_) => turn.note_kept(part, "the ledger cannot be written"),
                }
            }
            turn.look_last().await;
        }
        outcome
    };

    // 7. Release the lock, and make the receipt from the last look.
    let outcome = lock.release_after(job, steps).await;
    if let Err(Setback::Unavailable(Unavailable::LockLost)) = outcome {
        turn.look_from_outside().await;
    }
    turn.buyer.receipt(turn.deeds, outcome.err(), job.now())
}

struct Turn<'t, 'a> {
    job: Job<'t>,
    lock: &'t Lock<'a>,
    buyer: &'t mut Buyer<'a>,
    deeds: Vec<(Part, Deed)>,
}

/// What came of an insert.
enum Inserted {
    /// The request exists, and Google has decided on it.
    Made(Box<Shown>),
    Refused(Setback),
    /// A request that the look did not show has the name. It may be this booking's.
    NameTaken(Doubt),
    Unknown(Doubt),
}

impl Turn<'_, '_> {
    /// Reads Google and the ledger into the buyer's holdings, through any outage until the timeout.
    async fn look(&mut self) -> Result<(), Setback> {
        self.look_within(self.job.restarted()).await
    }

    /// Looks once nothing is left to send, for at most [`LONGEST_LAG`]. A failure is only a
    /// warning, and leaves the holdings as they were.
    async fn look_last(&mut self) {
        if self.look_within(self.job.restarted().within(LONGEST_LAG)).await.is_err() {
            self.job.report(Event::NotReadAgain(&self.buyer.plan.order.name));
        }
    }

    /// Looks without the lock, since a run that has lost it has a ledger that is out of date. A
    /// failure leaves the holdings as they were.
    async fn look_from_outside(&mut self) {
        let Buyer { store, focus, holdings, .. } = &mut *self.buyer;
        if let Ok(latest) = look::promptly(self.job, store, focus, LONGEST_LAG).await.without_gap()
        {
            *holdings = latest;
        }
    }

    async fn look_within(&mut self, job: Job<'_>) -> Result<(), Setback> {
        let look =
            async || Ok(look::under_lock(job, self.lock, &self.buyer.focus).await.without_gap()?);
        self.buyer.holdings = through_outages(job, look).await?;
        Ok(())
    }

    /// True if no part of the plan is left to send.
    fn is_all_sent(&self) -> bool {
        self.buyer.compare(self.job.now()).missing().is_empty()
    }

    /// Checks that the missing parts can still be bought on the terms that were shown, and gives
    /// the first of them as a request to send.
    fn check_terms(&self, missing: &[Part]) -> Result<Checked, Setback> {
        let (Buyer { plan, holdings, .. }, now) = (&*self.buyer, self.job.now());
        check_staleness(missing, now)?;
        check_reservations(missing, &self.buyer.neighbours(self.job))?;
        // Until a part is bought, the booking to be followed must still end where this one starts.
        if let Some(name) = &plan.follows
            && missing.len() == plan.parts.len()
        {
            let before = Booking::typed(name, holdings.requests()).live(now).pop();
            let end = before.filter(|it| !holdings.is_undo_begun(it)).and_then(|it| it.window);
            if end.map(|window| window.end) != Some(plan.parts[0].offer.window.start) {
                return Err(Setback::NothingToFollow(name.clone()));
            }
        }
        let mut problems = Problems::new(self.buyer.skip_validation);
        plan.check_cap(&mut problems);
        missing[0].check(self.job.catalog, now, &mut problems).ok_or(Setback::Invalid(problems))
    }

    /// Sends the insert, through any outage, and waits for Google's decision. If every attempt was
    /// answered, `entry.unanswered_at` goes back to what an earlier run left there, or to none.
    async fn send(
        &mut self,
        part: &Part,
        entry: &mut Entry,
        request: &Checked,
        gate: &Gate,
    ) -> Inserted {
        let job = self.job.restarted();
        let id = request.id();
        self.buyer.focus.expected.insert(id.clone());
        let given =
            self.buyer.plan.order.request_id.filter(|given| Some(*given) == entry.request_id);
        let mut change =
            Change::new(job, id.clone(), given).with_ledger_request_id(entry.request_id);
        change.restart_sending_until(entry.written_at + TIME_TO_SEND);
        let attempt = async || self.attempt(job, &change, request, gate).await;
        let inserted = through_outages(job, attempt).await.unwrap_or_else(Inserted::Refused);
        if !change.was_in_doubt() {
            entry.unanswered_at = part.repeats.as_ref().and_then(|earlier| earlier.unanswered_at);
        }
        if let Inserted::Refused(_) | Inserted::NameTaken(_) = inserted {
            job.report(Event::Settled(id));
        }
        inserted
    }

    /// Sends the insert once more. It fails only if that has certainly made no request.
    async fn attempt(
        &self,
        job: Job<'_>,
        change: &Change<'_>,
        request: &Checked,
        gate: &Gate,
    ) -> Result<Inserted, Setback> {
        let done = match gate.pass(job, Commitment::Create(request)).await {
            Ok(passed) => change.make(&passed).await,
            Err(denial) => Err(denial.into()),
        };
        let doubt = |why| Doubt { why, request_id: change.pending().request_id };
        Ok(match done {
            Ok(Done::Finished(_, Some(made))) => {
                Inserted::Made(self.buyer.focus.shown(job, made).into())
            }
            Ok(_) => unreachable!("a create that waits reads its request"),
            Err(Failure::Rejected(rejection)) => return Err(Setback::Rejected(rejection)),
            Err(Failure::Unknown(why)) => Inserted::Unknown(doubt(why)),
            Err(ref failure) if let Some(made) = failure.made() => {
                let reply = job.get(Collection::Requests, request.id()).await.ok().flatten();
                let reply = reply.map(|Resource(json)| json);
                Inserted::Made(Shown { request: made.clone(), reply }.into())
            }
            Err(failure) => {
                Inserted::NameTaken(doubt(format!("{}, and no look shows it", failure.words())))
            }
        })
    }

    /// Writes down a request that this run has made, and fails unless it is held as it was sent.
    async fn write_held(
        &mut self,
        part: &Part,
        entry: &Entry,
        mut shown: Shown,
    ) -> Result<(), Setback> {
        let job = self.job;
        let booking = &self.buyer.plan.order.name;
        if booking::name_of(&shown.request) != **booking {
            job.report(Event::MarkDropped { request: &shown.request.name, booking });
        }
        entry.complete(&mut shown.request);
        let request = shown.request.clone();
        self.buyer.focus.bought.push(shown.clone());
        self.buyer.holdings.add(shown);
        let is_billed = request.is_billed(job.now());
        self.deeds.push((part.clone(), if is_billed { Deed::Bought } else { Deed::Lost }));
        let id = part.id();
        job.report(if is_billed { Event::Bought(&id) } else { Event::Settled(&id) });
        let recorded =
            self.lock.record(job, |ledger| ledger.put(entry.shown_as(&request, job.now())));
        if let Err(why) = recorded.await {
            if let Unavailable::LockLost = why {
                let why =
                    "the run that has the lock now may have repeated it, and may undo that".into();
                self.note_doubt(part, Doubt { why, request_id: entry.request_id });
            }
            return Err(why.into());
        }

        if !is_billed {
            return Err(Setback::TurnedDown(request.into()));
        }
        let is_as_sent = receipt::differences_from_sent(part, &request).is_empty();
        if is_as_sent { Ok(()) } else { Err(Setback::PartAmiss) }
    }

    /// Takes this run's refused attempt out of the ledger, and gives the setback that ends the
    /// turn. A refused repeat leaves the part in doubt, since the earlier run's insert may still
    /// land.
    async fn withdraw(&mut self, part: &Part, entry: &Entry, setback: Setback) -> Setback {
        if let Err(why) = self
            .lock
            .record(self.job, |ledger| take_back(ledger, part, entry, self.job.now()))
            .await
        {
            return why.into();
        }
        if let (Some(_), Setback::Rejected(rejection)) = (&part.repeats, &setback) {
            let why =
                format!("an earlier run sent it, and a repeat was refused: {}", rejection.words());
            return self.note_doubt(part, Doubt { why, request_id: entry.request_id });
        }
        if setback.is_loss() {
            self.deeds.push((part.clone(), Deed::Lost));
        }
        setback
    }

    /// Notes for the receipt that the part is in doubt. It writes nothing to the ledger.
    fn note_doubt(&mut self, part: &Part, doubt: Doubt) -> Setback {
        self.deeds.push((part.clone(), Deed::Unknown(doubt)));
        Setback::PartAmiss
    }

    /// Takes this run's attempt out of the ledger, and waits until a look shows the request that
    /// has the name, so that the next verdict can heed it. At the timeout the part is left in
    /// doubt.
    async fn await_name(
        &mut self,
        part: &Part,
        entry: &Entry,
        doubt: Doubt,
    ) -> Result<(), Setback> {
        self.lock.record(self.job, |ledger| take_back(ledger, part, entry, self.job.now())).await?;
        let job = self.job.restarted();
        let mut pauses = Backoff::default();
        loop {
            let holdings = look::under_lock(job, self.lock, &self.buyer.focus).await.holdings;
            let name = &*part.order.name;
            let is_undecided = holdings.requests().any(|it| it.name == name && it.is_undecided());
            if holdings.names_in_use(job.now()).contains(name) && !is_undecided {
                return Ok(());
            } else if !pauses.sleep(job).await {
                return Err(self.note_doubt(part, doubt));
            }
        }
    }

    /// True if the setback is a loss, so that what this run has bought is to be cancelled. A whole
    /// booking stays even if a second one is in its way, since the user is to choose which to keep.
    fn calls_for_undo(&self, setback: &Setback) -> bool {
        let is_doubled = matches!(setback, Setback::Conflict(Conflict::InTheWay(_)));
        setback.is_loss() && !(is_doubled && self.is_all_sent())
    }

    /// The parts that this run has bought and that are still live, with their entries.
    fn bought(&self) -> Vec<(Part, Entry)> {
        let ledger = self.lock.ledger();
        let with_entry = |(part, _): &(Part, Deed)| {
            let request = &self.buyer.holdings.shown_at(&part.id())?.request;
            let entry = ledger.entry_for(request)?;
            request.is_live(self.job.now()).then(|| (part.clone(), entry.clone()))
        };
        let bought = self.deeds.iter().filter(|(_, deed)| matches!(deed, Deed::Bought));
        bought.filter_map(with_entry).collect()
    }

    /// Cancels a part, and writes down the outcome. If that is unknown, the entry stays open.
    async fn undo(&mut self, part: Part, entry: Entry) {
        let job = self.job.restarted();
        let id = part.id();
        let mut change = Change::new(job, id.clone(), None);
        change.restart_sending_until(entry.written_at + TIME_TO_SEND);
        let (state, deed) = match change.cancel().await {
            Ok(_) => (State::Undone, Deed::Undone),
            Err(Failure::Unknown(why)) => {
                let why = format!("it was bought, and not seen to be cancelled: {why}");
                self.note_doubt(&part, Doubt { why, request_id: change.pending().request_id });
                return;
            }
            Err(_) if change.finds_it_ended().await => (State::Cancelled, Deed::Lost),
            Err(failure) => (State::Held, Deed::Kept(failure.words())),
        };
        job.report(if state == State::Held {
            Event::Settled(&id)
        } else {
            Event::NoLongerHeld(&id)
        });
        self.deeds.push((part, deed));
        // A failed write is ignored, since a later look closes an entry that stays `cancelling`.
        drop(self.lock.record(job, |ledger| ledger.put(entry.in_state(state, job.now()))).await);
    }

    /// Notes for the receipt that a part was to be undone and stays bought.
    fn note_kept(&mut self, part: Part, why: &str) {
        self.deeds.push((part, Deed::Kept(why.into())));
    }
}

/// Gives the part to buy next. Consent covers only the parts that were missing when it was given,
/// so this fails with `Overtaken` if any other part is missing.
fn next_agreed<'p>(missing: &'p [Part], agreed: &[Part]) -> Result<&'p Part, Setback> {
    let is_agreed = |part: &Part| agreed.iter().any(|agreed| agreed.is_same_as(part));
    match missing.first() {
        Some(next) if missing.iter().all(is_agreed) => Ok(next),
        _ => Err(Setback::Overtaken),
    }
}

/// The entry that announces an insert. A repeat keeps the request ID and the price of the first
/// attempt.
fn sending(job: Job, part: &Part, request: &Checked) -> Entry {
    if let Some(open) = &part.repeats {
        let unanswered_at = Some(job.now());
        return Entry { unanswered_at, ..open.in_state(State::Sending, job.now()) };
    }
    let entry = Entry::sending(request.expected(), part.offer.hourly_price.as_ref(), job.now());
    Entry { request_id: part.order.request_id.or(Some(entry.id)), ..entry }
}

/// Makes this run's attempt void. After a repeat it restores the earlier run's entry,
/// which stays open and lapses when it would have.
fn take_back(ledger: &mut Ledger, part: &Part, entry: &Entry, now: Time) {
    ledger.put(part.repeats.clone().unwrap_or_else(|| entry.void(now)));
}

/// Makes the receipt of a run that could not take the lock. If another run had the lock, that run
/// may be buying this very booking, so a look checks whether any of the booking is live.
async fn without_turn(job: Job<'_>, buyer: &Buyer<'_>, setback: Setback) -> Receipt {
    let setback = match setback {
        Setback::Unavailable(Unavailable::LockTaken) => {
            let sight = look::without_lock(job.restarted(), buyer.store, &buyer.focus).await;
            match sight.holdings.booking(&buyer.plan.order.name).live(job.now())[..] {
                [] => Unavailable::LockTaken.into(),
                _ => Setback::MayBeChanging(Unavailable::LockTaken),
            }
        }
        other => other,
    };
    buyer.receipt(Vec::new(), Some(setback), job.now())
}
