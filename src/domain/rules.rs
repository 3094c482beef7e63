//! The rules of calendar mode that asking and buying share.

use chrono::TimeDelta;

use super::choice::Workload;
use super::hardware::Hardware;
use super::limits::{self, WorkloadRule};
use super::names::Project;
use super::problems::{Problems, listed};
use super::time::show_duration;

/// Asking is free, so it is warned of some things for which buying is refused.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Ask,
    Buy,
}

/// Checks the model, the count and the workload type. `vm_count_flag` differs between commands.
pub fn hardware(
    hardware: &Hardware,
    purpose: Purpose,
    vm_count_flag: &str,
    problems: &mut Problems,
) {
    let (model, count) = (hardware.model(), hardware.count());
    let count_flag = match hardware {
        Hardware::Tpu { .. } => format!("--chip-count={count}"),
        Hardware::Vm { .. } => format!("{vm_count_flag}={count}"),
    };
    let Some(row) = limits::offerings(hardware).next() else {
        let rule = format!(
            "calendar mode offers {} (nearest: {})",
            listed(limits::machine_types()),
            nearest(model, limits::machine_types()),
        );
        match purpose {
            Purpose::Ask => problems.warn(format!("--machine-type={model}"), rule),
            Purpose::Buy => problems.limit(format!("--machine-type={model}"), rule),
        }
        if count == 0 {
            problems.limit(count_flag, "the least is 1");
        }
        return;
    };

    let (model, class) = (model.to_lowercase(), row.class);
    let nearest = listed(class.counts.nearest(count));
    if !nearest.is_empty() {
        let rule = format!("{model} comes in {} {}", class.counts, class.unit);
        problems.limit(count_flag, format!("{rule} (nearest: {nearest})"));
    } else if hardware.workload() == Some(Workload::Batch)
        && row.serving_only_counts.contains(&count)
    {
        let largest = row.serving_only_counts.iter().fold(count, |most, n| most.max(*n));
        let next = listed(class.counts.nearest(largest + 1).last());
        let rule = format!("this many {model} chips are for --workload-type=SERVING only");
        problems.limit(count_flag, format!("{rule} (nearest for BATCH: {next})"));
    }
    match (row.workload, hardware.workload()) {
        (WorkloadRule::Only(_), None) => {
            problems.limit("--workload-type", format!("{model} needs BATCH or SERVING"));
        }
        (WorkloadRule::Advised, None) => {
            problems
                .warn("--workload-type", format!("Google may want BATCH or SERVING for {model}"));
        }
        _ => {}
    }
}

/// Where the table lists this hardware, for someone who asked for it in `place`.
pub fn offered_in(hardware: &Hardware, place: &str) -> Option<String> {
    let zones = limits::zones(hardware);
    let nearest = nearest(place, zones.iter().map(|zone| &**zone));
    let purpose = hardware.workload().map(|kind| format!(" for {kind}")).unwrap_or_default();
    let model = hardware.model().to_lowercase();
    let rule = format!("{model}{purpose} is offered in {} (nearest: {nearest})", listed(&zones));
    (!zones.is_empty()).then_some(rule)
}

pub fn length(flag: String, length: TimeDelta, problems: &mut Problems) {
    let nearest = length.clamp(limits::SHORTEST, limits::LONGEST);
    if nearest != length {
        let [shortest, longest, length, nearest] =
            [limits::SHORTEST, limits::LONGEST, length, nearest].map(show_duration);
        let rule = format!("a window lasts from {shortest} to {longest}, not {length}");
        problems.limit(flag, format!("{rule} (nearest: {nearest})"));
    }
}

pub fn sharing(owner: Option<&Project>, projects: &[Project], problems: &mut Problems) {
    let most = limits::MOST_SHARED_PROJECTS;
    if projects.len() > most {
        problems.limit("--share-with", format!("at most {most} projects, not {}", projects.len()));
    }
    if let Some(owner) = owner.filter(|owner| projects.contains(owner)) {
        problems.limit(format!("--share-with={owner}"), "this project is the owner; leave it out");
    }
}

/// The candidate that begins most like `text`.
fn nearest<'a>(text: &str, candidates: impl Iterator<Item = &'a str>) -> &'a str {
    let shared = |other: &str| text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    candidates.min_by_key(|candidate| std::cmp::Reverse(shared(candidate))).unwrap_or_default()
}
