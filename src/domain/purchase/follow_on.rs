//! Decides which request follows a window, so that a window is followed once.
//!
//! A follow-on has the window's model and zone, and starts at its end. Two windows may end
//! together, so a request whose mark says what it follows is a follow-on of that alone.

use std::collections::BTreeMap;

use super::booking::name_of;
use super::mark::Mark;
use crate::domain::compute::request::Request;
use crate::domain::values::time::Time;

/// A zone, a model, and a time to the second.
type Seam<'a> = (&'a str, &'a str, i64);

/// The calendar requests that are live and billed, by where and when they start.
pub struct FollowOns<'a>(BTreeMap<Seam<'a>, Vec<&'a Request>>);

impl<'a> FollowOns<'a> {
    pub fn among(requests: impl IntoIterator<Item = &'a Request>, now: Time) -> Self {
        let mut starts = BTreeMap::<_, Vec<_>>::new();
        for request in requests {
            if let Some(start) = request.window.and_then(|it| seam(request, it.start))
                && request.is_live(now)
                && request.is_billed(now)
            {
                starts.entry(start).or_default().push(request);
            }
        }
        Self(starts)
    }

    /// The request that follows this one, if any does.
    pub fn of(&self, request: &'a Request) -> Option<&'a Request> {
        let adjacent = self.0.get(&seam(request, request.window?.end)?)?;
        let names = [request.name.clone(), name_of(request)];
        let may_follow = |next: &&Request| followed_by(next).is_none_or(|it| names.contains(&it));
        adjacent.iter().copied().find(may_follow)
    }
}

fn seam(request: &Request, time: Time) -> Option<Seam<'_>> {
    let model = request.hardware.as_ref()?.model();
    request.calendar.then_some((&request.zone, model, time.timestamp()))
}

/// What the request says that it follows. A later part follows its own booking.
fn followed_by(request: &Request) -> Option<String> {
    let Mark { booking, part, follows, .. } = Mark::of(request)?;
    Some(if part > 1 { booking } else { follows? }.to_string())
}
