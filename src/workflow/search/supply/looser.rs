//! What would make a plan, where there is none.

use chrono::TimeDelta;

use super::Supply;
use crate::domain::search::need::{MOST_PARTS, Need, Splitting};
use crate::domain::search::planner::OutOfTime;

pub enum Loosening {
    MaxParts(u32),
    MinPart,
    MaxGap,
    OneZone,
    /// This many parts, with no other limit on them.
    Everything(u32),
    Length(TimeDelta),
}

impl Supply<'_> {
    /// Each one change that makes a plan, or else all of them together; and the longest run.
    pub async fn loosenings(&mut self, need: &Need) -> Result<Vec<Loosening>, OutOfTime> {
        let asked = need.splitting;
        let free = Splitting::default();
        let mut found =
            Vec::from_iter(self.fewest_parts(need, asked).await?.map(Loosening::MaxParts));
        for (splitting, change) in [
            (Splitting { min_part: free.min_part, ..asked }, Loosening::MinPart),
            (Splitting { max_gap: None, ..asked }, Loosening::MaxGap),
            (Splitting { one_zone: false, ..asked }, Loosening::OneZone),
        ] {
            if splitting != asked && self.can_meet(&Need { splitting, ..need.clone() }).await? {
                found.push(change);
            }
        }
        if found.is_empty() {
            found.extend(self.fewest_parts(need, free).await?.map(Loosening::Everything));
        }
        if need.work.is_none() {
            found.extend(self.longest_run(need).await?.map(Loosening::Length));
        }
        Ok(found)
    }

    async fn fewest_parts(
        &mut self,
        need: &Need,
        limits: Splitting,
    ) -> Result<Option<u32>, OutOfTime> {
        for max_parts in need.splitting.max_parts..=MOST_PARTS {
            let splitting = Splitting { max_parts, ..limits };
            if self.can_meet(&Need { splitting, ..need.clone() }).await? {
                return Ok(Some(max_parts));
            }
        }
        Ok(None)
    }

    /// Bisects the whole days.
    async fn longest_run(&mut self, need: &Need) -> Result<Option<TimeDelta>, OutOfTime> {
        let mut least = need.splitting.min_part.num_days();
        let mut most = need.length.num_days();
        let mut longest = None;
        while least <= most {
            let length = TimeDelta::days(least.midpoint(most));
            if self.can_meet(&Need { length, ..need.clone() }).await? {
                (longest, least) = (Some(length), length.num_days() + 1);
            } else {
                most = length.num_days() - 1;
            }
        }
        Ok(longest)
    }
}
