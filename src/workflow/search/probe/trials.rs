//! Asks about an offer again, in each of the ways that a search relies on.
//!
//! Others book while the probe runs. So a window that goes missing breaks an assumption only if
//! the scout's own question still finds it.

use chrono::TimeDelta;

use super::{NO_OFFER, Prober, Sample, Trial};
use crate::api;
use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::compute::advice::Question;
use crate::domain::search::assumptions::Seen;
use crate::domain::search::need::MARGIN;
use crate::domain::values::choice::ZonePolicy;
use crate::domain::values::names::Zone;
use crate::domain::values::time::{Range, Time, Window, show_duration, show_roughly};

const HOUR: TimeDelta = TimeDelta::hours(1);
/// Each costs a call or two, and the first that can tell is enough.
const MOST_SAMPLES: usize = 3;

type Best = Option<(Zone, Window)>;

impl Prober<'_> {
    pub(super) async fn deny(self, samples: &[Sample<'_>]) -> Trial {
        let Sample { scout, zone, .. } = *samples.first().ok_or(NO_OFFER)?;
        let mut question = scout.question.clone();
        question.policy.insert(zone.clone(), ZonePolicy::Deny);
        let answer = self.ask(&scout.region, &question).await.map_err(failed)?;

        Ok(match answer.best {
            Some((winner, _)) if winner == *zone => {
                Seen::Broken(format!("denied {zone} was offered"))
            }

            _ => Seen::Holds(format!("denied {zone} was left out")),
        })
    }

    pub(super) async fn runner_up(self, samples: &[Sample<'_>]) -> Trial {
        let mut pairs = samples.iter().filter_map(|sample| Some((*sample, sample.runner_up()?)));
        let (sample, zone) = pairs.next().ok_or("no region had two offers")?;
        match self.best(sample, &sample.pinned(zone)).await.map_err(failed)? {
            Some((winner, _)) if winner == *zone => Ok(Seen::Holds(format!("{zone} got dates"))),
            Some((winner, _)) => Err(format!("{winner} was offered instead")),
            None => self.broken_unless_sold(sample, format!("{zone} got no dates")).await,
        }
    }

    /// The answer to a range of lengths is whole if an hour more, at either end, is not on offer.
    pub(super) async fn whole_stretch(self, samples: &[Sample<'_>]) -> Trial {
        for &sample in samples.iter().take(MOST_SAMPLES) {
            let length = Range { from: Some(SHORTEST), to: Some(LONGEST) };
            let zone = sample.zone;
            let question = Question { length, ..sample.pinned(zone) };
            let Some((winner, stretch)) = self.best(sample, &question).await.map_err(failed)?
            else {
                return self.broken_unless_sold(sample, "a range gave nothing".into()).await;
            };
            let longer = Window { end: stretch.end + HOUR, ..stretch };
            let earlier = Window::lasting(stretch.start - HOUR, SHORTEST + HOUR);
            let got = show_roughly(stretch.length());
            for more in [longer, earlier] {
                let is_askable =
                    more.length() <= LONGEST && Some(more.start) >= question.start.from;
                if is_askable && self.offers(sample, &winner, more).await.map_err(failed)? {
                    return Ok(Seen::Broken(format!("it gave {got}, and more is free")));
                }
            }
            // The shortest length is also what an API would give that heeds only the minimum.
            if stretch.length() > SHORTEST {
                return Ok(Seen::Holds(format!("{got} in {winner}")));
            }
        }
        Err(if samples.is_empty() { NO_OFFER } else { "no stretch was over a day" }.into())
    }

    pub(super) async fn exact_window(self, samples: &[Sample<'_>]) -> Trial {
        let sample @ Sample { zone, window, .. } = *samples.first().ok_or(NO_OFFER)?;
        match self.offers(sample, zone, window).await {
            Ok(true) => Ok(Seen::Holds(format!("it was, in {zone}"))),
            Err(error) if !error.is_about_the_question() => Err(failed(error)),
            _ => self.broken_unless_sold(sample, format!("it was not, in {zone}")).await,
        }
    }

    /// Only a zone that is free from the first start on can show where the limit is.
    pub(super) async fn lead_time(self, samples: &[Sample<'_>]) -> Trial {
        let sample = *samples.iter().min_by_key(|it| it.window.start).ok_or(NO_OFFER)?;
        let hardware = &sample.scout.question.hardware;
        let now = self.job.now();
        let limit = now + self.job.catalog.class(hardware).lead_time();
        let hours_to = |start: Time| format!("{}h", (start - now + MARGIN).num_hours());
        if let Some(start) = self.start_between(sample, now + MARGIN, limit - MARGIN).await? {
            return Ok(Seen::Broken(format!("a start in {} was offered", hours_to(start))));
        }
        let soonest = format!("the soonest start was in {}", hours_to(sample.window.start));
        if sample.window.start <= limit + HOUR { Ok(Seen::Holds(soonest)) } else { Err(soonest) }
    }

    /// Only a zone that is free on the last day can show where the limit is.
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
        Err(if samples.is_empty() { NO_OFFER } else { "nothing was free that late" }.into())
    }

    /// A range outside the limits may be refused, which is a no.
    async fn start_between(
        self,
        sample: Sample<'_>,
        from: Time,
        to: Time,
    ) -> Result<Option<Time>, String> {
        let [from, to] = [from, to].map(|time| chrono::SubsecRound::trunc_subsecs(time, 0));
        let start = Range { from: Some(from), to: Some(to) };
        match self.best(sample, &Question { start, ..sample.scout.question.clone() }).await {
            Ok(best) => {
                Ok(best.map(|(_, window)| window.start).filter(|it| (from..=to).contains(it)))
            }
            Err(error) if error.is_about_the_question() => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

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

    async fn broken_unless_sold(self, sample: Sample<'_>, seen: String) -> Trial {
        let again = self.ask(&sample.scout.region, &sample.scout.question).await.map_err(failed)?;
        let is_same = again.best == sample.answer.best && again.others == sample.answer.others;
        if is_same { Ok(Seen::Broken(seen)) } else { Err("the offer changed meanwhile".into()) }
    }

    async fn best(self, sample: Sample<'_>, question: &Question) -> Result<Best, api::Error> {
        Ok(self.ask(&sample.scout.region, question).await?.best)
    }
}

impl Sample<'_> {
    /// The scout's question, with every other zone that its answer names denied.
    fn pinned(self, zone: &Zone) -> Question {
        let others = self.answer.others.keys().chain([self.zone]).filter(|other| *other != zone);
        let policy = others.map(|other| (other.clone(), ZonePolicy::Deny)).collect();
        Question { policy, ..self.scout.question.clone() }
    }
}

pub(super) fn failed(error: api::Error) -> String {
    format!("a call failed: {error}")
}
