//! Finds the changes to a need that would make a plan possible, where there is none.

use chrono::TimeDelta;

use super::Supply;
use crate::domain::search::need::{MOST_PARTS, Need, Splitting};
use crate::domain::search::planner::OutOfTime;

pub enum Loosening {
    /// Allow this many parts.
    MaxParts(u32),
    /// Allow a part to be as short as a day.
    AnyPartLength,
    /// Allow any gap between parts.
    AnyGap,
    /// Allow the parts to be in different zones.
    AnyZone,
    /// Allow this many parts, with no other limit on them.
    Everything(u32),
    /// Shorten the run to this length.
    Length(TimeDelta),
}

impl Supply<'_> {
    /// Gives each change to the limits on splitting that makes a plan by itself, or else all the
    /// changes together if that makes one. Unless the need is for work, the longest run within its
    /// own limits comes last. This may send more questions to advice.
    pub async fn loosenings(&mut self, need: &Need) -> Result<Vec<Loosening>, OutOfTime> {
        let asked = need.splitting;
        let free = Splitting::default();
        let mut found =
            Vec::from_iter(self.fewest_parts(need, asked).await?.map(Loosening::MaxParts));
        for (splitting, change) in [
            (Splitting { min_part: free.min_part, ..asked }, Loosening::AnyPartLength),
            (Splitting { max_gap: None, ..asked }, Loosening::AnyGap),
            (Splitting { one_zone: false, ..asked }, Loosening::AnyZone),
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

    /// Finds the lowest `max_parts`, from the need's own upwards, that makes a plan under the other
    /// `limits`.
    pub async fn fewest_parts(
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

    /// Finds the longest run that can be planned, up to the need's length, by bisecting whole days.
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
