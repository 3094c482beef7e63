//! What there is to book: the scenario's stock, less what requests have taken.

use std::collections::BTreeMap;
use std::ops::Range;

use super::wire::Time;

/// The longest stretches in which `count` are free throughout, in order. Each change adds to the
/// supply for a time, or takes from it.
pub fn free_spans(
    changes: impl Iterator<Item = (Range<Time>, i64)>,
    count: u32,
) -> Vec<Range<Time>> {
    let mut steps = BTreeMap::<Time, i64>::new();
    for (span, change) in changes.filter(|(span, _)| !span.is_empty()) {
        *steps.entry(span.start).or_default() += change;
        *steps.entry(span.end).or_default() -= change;
    }
    let mut spans = Vec::new();
    let mut free = 0;
    let mut since = None;
    for (time, step) in steps {
        free += step;
        if free >= count.into() {
            since.get_or_insert(time);
        } else if let Some(start) = since.take() {
            spans.push(start..time);
        }
    }
    spans
}
