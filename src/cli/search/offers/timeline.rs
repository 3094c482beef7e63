//! Windows side by side.

use crate::context::Context;
use crate::domain::search::offer::Offer;
use crate::domain::values::time::Time;

const WIDTH: usize = 78;

/// A bar for each offer under a scale, between blank lines. One offer needs none, and a screen
/// reader is spared it.
pub fn lines(offers: &[&Offer], context: &Context) -> Vec<String> {
    if context.ui.is_read_aloud() || offers.len() < 2 {
        return Vec::new();
    }
    let first = offers.iter().map(|offer| offer.window.start).min().unwrap_or_default();
    let last = offers.iter().map(|offer| offer.window.end).max().unwrap_or_default();
    let label = offers.iter().map(|offer| offer.zone.len()).max().unwrap_or_default() + 2;
    let width = WIDTH.saturating_sub(label).max(20);
    let column = |time: Time| {
        ((time - first).as_seconds_f64() / (last - first).as_seconds_f64() * width as f64) as usize
    };
    let bars = offers.iter().map(|Offer { zone, window, .. }| {
        let start = column(window.start);
        let end = column(window.end);
        let cell = |at| if at == start || (start..end).contains(&at) { '━' } else { '·' };
        format!("{zone:label$}{}", (0..width).map(cell).collect::<String>())
    });
    let [first, last] = [first, last].map(|time| context.show_day(time));
    let scale = format!("{:label$}{first}{last:>rest$}", "", rest = width - first.len());
    [String::new(), scale].into_iter().chain(bars).chain([String::new()]).collect()
}
