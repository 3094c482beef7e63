//! Asks about a sample again, in each of the ways that a search relies on.
//!
//! Other customers book while the probe runs, so a window that goes missing breaks an assumption
//! only if the scout's own question still gets the same answer.

use chrono::TimeDelta;

use super::{Sample, Tester, Trial, Untested};
use crate::api;
use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::compute::advice::Question;
use crate::domain::search::assumptions::Seen;
use crate::domain::search::need::MARGIN;
use crate::domain::values::choice::ZonePolicy;
use crate::domain::values::names::Zone;
use crate::domain::values::time::{Range, Time, Window, show_duration, show_roughly};

const HOUR: TimeDelta = TimeDelta::hours(1);
/// The most samples that a trial tries. Each costs a few calls, and the first that settles the
/// trial is enough.
const MOST_SAMPLES: usize = 3;

/// An answer's winner and its window, if there is a winner.
type Best = Option<(Zone, Window)>;

impl Tester<'_> {
    /// Tests that advice does not offer a zone that is denied.
    pub(super) async fn deny(self, samples: &[Sample<'_>]) -> Trial {
        let Sample { scout, zone, .. } = *samples.first().ok_or(Untested::NoOffer)?;
        let mut question = scout.question.clone();
        question.policy.insert(zone.clone(), ZonePolicy::Deny);
        let answer = self.ask(&scout.region, &question).await?;

        Ok(match answer.best {
            Some((winner, _)) if winner == *zone => {
                Seen::Broken(format!("denied {zone} was offered"))
            }

            _ => Seen::Holds(format!("denied {zone} was left out")),
        })
    }

    /// Tests that a runner-up gets a window once the other zones are denied.
    pub(super) async fn runner_up(self, samples: &[Sample<'_>]) -> Trial {
        let mut pairs = samples.iter().filter_map(|sample| Some((*sample, sample.runner_up()?)));
        let (sample, zone) = pairs.next().ok_or("no region had two offers")?;
        match self.best(sample, &sample.pinned(zone)).await? {
            Some((winner, _)) if winner == *zone => Ok(Seen::Holds(format!("{zone} got dates"))),
            Some((winner, _)) => Err(Untested::Because(format!("{winner} was offered instead"))),
            None => self.broken_unless_sold(sample, format!("{zone} got no dates")).await,
        }
    }

    /// Tests that a question with a range of lengths gets a whole stretch. A stretch is whole if an
    /// hour more, at either end, is not on offer.
    pub(super) async fn whole_stretch(self, samples: &[Sample<'_>]) -> Trial {
        for &sample in samples.iter().take(MOST_SAMPLES) {
            let length = Range { from: Some(SHORTEST), to: Some(LONGEST) };
            let zone = sample.zone;
            let question = Question { length, ..sample.pinned(zone) };
            let Some((winner, stretch)) = self.best(sample, &question).await? else {
                return self.broken_unless_sold(sample, "a range gave nothing".into()).await;
            };
            let longer = Window { end: stretch.end + HOUR, ..stretch };
            let earlier = Window::lasting(stretch.start - HOUR, SHORTEST + HOUR);
            let got = show_roughly(stretch.length());
            for more in [longer, earlier] {
                let is_askable =
                    more.length() <= LONGEST && Some(more.start) >= question.start.from;
                if is_askable && self.offers(sample, &winner, more).await? {
                    return Ok(Seen::Broken(format!("it gave {got}, and more is free")));
                }
            }
            // A one-day stretch proves nothing: an API that heeds only the minimum would give one
            // too.
            if stretch.length() > SHORTEST {
                return Ok(Seen::Holds(format!("{got} in {winner}")));
            }
        }
        Err(if samples.is_empty() { Untested::NoOffer } else { "no stretch was over a day".into() })
    }

    /// Tests that a window is offered again when it is asked for exactly.
    pub(super) async fn exact_window(self, samples: &[Sample<'_>]) -> Trial {
        let sample @ Sample { zone, window, .. } = *samples.first().ok_or(Untested::NoOffer)?;
        match self.offers(sample, zone, window).await {
            Ok(true) => Ok(Seen::Holds(format!("it was, in {zone}"))),
            Err(error) if !error.is_about_the_question() => Err(error.into()),
            _ => self.broken_unless_sold(sample, format!("it was not, in {zone}")).await,
        }
    }

    /// Tests the catalog's lead time, which is how soon a window can start. Only a zone that is
    /// free from the first allowed start can confirm that limit.
    pub(super) async fn lead_time(self, samples: &[Sample<'_>]) -> Trial {
        let sample = *samples.iter().min_by_key(|it| it.window.start).ok_or(Untested::NoOffer)?;
        let hardware = &sample.scout.question.hardware;
        let now = self.job.now();
        let limit = now + self.job.catalog.class(hardware).lead_time();
        let hours_to = |start: Time| format!("{}h", (start - now + MARGIN).num_hours());
        if let Some(start) = self.start_between(sample, now + MARGIN, limit - MARGIN).await? {
            return Ok(Seen::Broken(format!("a start in {} was offered", hours_to(start))));
        }
        let soonest = format!("the soonest start was in {}", hours_to(sample.window.start));
        if sample.window.start <= limit + HOUR {
            Ok(Seen::Holds(soonest))
        } else {
            Err(Untested::Because(soonest))
        }
    }

    /// Tests the catalog's look-ahead, which is how late a window can start. Only a zone that is
    /// free on the last day can confirm that limit.
    pub(super) async fn look_ahead(self, samples: &[Sample<'_>]) -> Trial {
        for &sample in samples.iter().take(MOST_SAMPLES) {
            let hardware = &sample.scout.question.hardware;
            let now = self.job.now();
            let ahead = self.job.catalog.class(hardware).look_ahead();
            let limit = now + ahead;
            let day = TimeDelta::days(1);
            let (inside, beyond) = tokio::join!(
                self.start_between(sample, limit - day, limit - MARGIN),
                self.start_between(sample, limit + day, limit + ahead),
            );
            if let Some(start) = beyond? {
                return Ok(Seen::Broken(format!(
                    "a start in {} was offered",
                    show_roughly(start - now)
                )));
            } else if inside?.is_some() {
                return Ok(Seen::Holds(format!("offers stop at {}", show_duration(ahead))));
            }
        }
        Err(if samples.is_empty() {
            Untested::NoOffer
        } else {
            "nothing was free that late".into()
        })
    }

    /// Asks for a window that starts between the two times, and gives its start. Advice may refuse
    /// a range outside its limits, and such a refusal counts as no window.
    async fn start_between(
        self,
        sample: Sample<'_>,
        from: Time,
        to: Time,
    ) -> Result<Option<Time>, Untested> {
        let [from, to] = [from, to].map(|time| chrono::SubsecRound::trunc_subsecs(time, 0));
        let start = Range { from: Some(from), to: Some(to) };
        match self.best(sample, &Question { start, ..sample.scout.question.clone() }).await {
            Ok(best) => {
                Ok(best.map(|(_, window)| window.start).filter(|it| (from..=to).contains(it)))
            }
            Err(error) if error.is_about_the_question() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Asks whether advice offers exactly this window in this zone.
    async fn offers(
        self,
        sample: Sample<'_>,
        zone: &Zone,
        window: Window,
    ) -> Result<bool, api::Error> {
        let question = Question {
            start: Range { from: Some(window.start), to: Some(window.start) },
            length: Range { from: Some(window.length()), to: Some(window.length()) },
            ..sample.pinned(zone)
        };
        Ok(self.best(sample, &question).await? == Some((zone.clone(), window)))
    }

    /// Asks the scout's question again. If the answer is the same, the assumption is broken, as
    /// `seen` describes. Otherwise the window may have been sold, and the assumption stays
    /// untested.
    async fn broken_unless_sold(self, sample: Sample<'_>, seen: String) -> Trial {
        let again = self.ask(&sample.scout.region, &sample.scout.question).await?;
        let is_same = again.best == sample.answer.best && again.others == sample.answer.others;
        if is_same { Ok(Seen::Broken(seen)) } else { Err("the offer changed meanwhile".into()) }
    }

    async fn best(self, sample: Sample<'_>, question: &Question) -> Result<Best, api::Error> {
        Ok(self.ask(&sample.scout.region, question).await?.best)
    }
}

impl Sample<'_> {
    /// The scout's question, aimed at `zone` by denying every other zone in the scout's answer.
    fn pinned(self, zone: &Zone) -> Question {
        let others = self.answer.others.keys().chain([self.zone]).filter(|other| *other != zone);
        let policy = others.map(|other| (other.clone(), ZonePolicy::Deny)).collect();
        Question { policy, ..self.scout.question.clone() }
    }
}
