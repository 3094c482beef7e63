//! The order of the rows, as the table in `docs/guide.md` gives it.

use chrono::TimeDelta;

use super::Way::{self, Calendar, FlexStart, OnDemand, Reserved, Spot};
use crate::domain::search::need::Need;
use crate::domain::values::choice::Prefer;
use crate::domain::values::money::Usd;

/// Over a longer run, Spot VMs are too likely to be taken back.
const SHORT_RUN: TimeDelta = TimeDelta::days(1);

/// All that the order takes from a row.
pub(super) struct Standing {
    pub way: Way,
    pub cost: Option<Usd>,
    pub lacks_quota: bool,
    pub has_high_odds: bool,
}

/// The kind of run, which decides the order unless cost does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occasion {
    Deadline,
    ShortAtHighOdds,
    Other,
}

/// Why the first row is first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    OnlyWay,
    PaidFor,
    /// This way would be first if it had the quota.
    NoQuotaFor(Way),
    Cheapest,
    Suits(Occasion),
}

/// The ways of these rows, best first.
pub(super) fn order(mut rows: Vec<Standing>, need: &Need) -> (Vec<Way>, Option<Ground>) {
    let occasion = if need.latest_start().is_some() {
        Occasion::Deadline
    } else if need.length <= SHORT_RUN && rows.iter().any(|row| row.has_high_odds) {
        Occasion::ShortAtHighOdds
    } else {
        Occasion::Other
    };
    let ways = match occasion {
        Occasion::Deadline => [Reserved, Calendar, OnDemand, Spot, FlexStart],
        Occasion::ShortAtHighOdds => [Reserved, Spot, FlexStart, OnDemand, Calendar],
        Occasion::Other => [Reserved, FlexStart, Calendar, OnDemand, Spot],
    };
    rows.sort_by_key(|row| ways.iter().position(|way| *way == row.way));
    let is_by_cost = need.prefer == Some(Prefer::Cheapest);
    if is_by_cost {
        rows.sort_by_key(|row| row.cost.unwrap_or(Usd::MAX));
    }
    let Some(favourite) = rows.first().map(|row| row.way) else { return (Vec::new(), None) };
    // Reserved VMs are billed anyway, so it is worth getting their quota.
    rows.sort_by_key(|row| row.lacks_quota && row.way != Reserved);

    let ground = match &rows[0] {
        first if first.way == Reserved => Ground::PaidFor,
        _ if rows.len() == 1 => Ground::OnlyWay,
        first if first.way != favourite => Ground::NoQuotaFor(favourite),
        first if is_by_cost && first.cost.is_some() => Ground::Cheapest,
        _ => Ground::Suits(occasion),
    };
    (rows.iter().map(|row| row.way).collect(), Some(ground))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::values::time::Time;

    /// A row is its way's initial and its cost, with `!` for a lack of quota and `+` for high odds.
    fn standing(text: &str) -> Standing {
        let is_it = |way: &Way| way.to_string()[..1] == text[..1];
        Standing {
            way: [Reserved, Spot, FlexStart, OnDemand, Calendar].into_iter().find(is_it).unwrap(),
            cost: text[1..].trim_end_matches(['!', '+']).parse().ok(),
            lacks_quota: text.contains('!'),
            has_high_odds: text.contains('+'),
        }
    }

    #[test]
    fn the_first_line_that_applies_gives_the_order() {
        use Ground::{Cheapest, NoQuotaFor, OnlyWay, PaidFor, Suits};
        use Occasion::{Deadline, Other, ShortAtHighOdds};
        for (hours, flags, rows, expected, ground) in [
            (24, "", "c4 f3 o9 s1+", "sfoc", Suits(ShortAtHighOdds)),
            (25, "", "c4 f3 o9 s1+", "fcos", Suits(Other)),
            (6, "", "c4 f3 o9 s1", "fcos", Suits(Other)),
            (6, "end", "c4 f3 o9 s1+", "cosf", Suits(Deadline)),
            (6, "start", "c4 f3 o9 s1+", "cosf", Suits(Deadline)),
            (99, "end cheapest", "c4 f o9 s5", "csof", Cheapest),
            (99, "cheapest", "c4 f3 o9 s1", "sfco", Cheapest),
            (99, "cheapest", "c f s", "fcs", Suits(Other)),
            (99, "cheapest", "c4 f3 s1!", "fcs", NoQuotaFor(Spot)),
            (6, "", "c4 f3 s1+!", "fcs", NoQuotaFor(Spot)),
            (99, "end", "c4! f3 s1", "sfc", NoQuotaFor(Calendar)),
            (99, "cheapest", "s0 c4 r0!", "rsc", PaidFor),
            (99, "", "s1!", "s", OnlyWay),
        ] {
            let date_for = |flag| flags.contains(flag).then_some(Time::UNIX_EPOCH);
            let mut need = Need { length: TimeDelta::hours(hours), ..Need::default() };
            need.prefer = flags.contains("cheapest").then_some(Prefer::Cheapest);
            need.bounds.start.to = date_for("start");
            need.bounds.end_before = date_for("end");
            let (ways, given) = order(rows.split(' ').map(standing).collect(), &need);
            let initials = String::from_iter(ways.iter().map(|way| way.to_string().remove(0)));
            assert_eq!((&*initials, given), (expected, Some(ground)), "{hours}h {flags}: {rows}");
        }
    }
}
