//! A command that a failed search suggests is one that works.

use crate::policy::under;
use crate::support::Run;
use crate::support::lab::Lab;

const FIND: &str = "find --tpu-version=V6E --chip-count=64 --duration=15d";

/// A market of blocks of three days, with a day between them.
fn in_blocks(count: u32) -> Lab {
    let block = |at: u32| {
        let (from, until) = (2 + 4 * at, 5 + 4 * at);
        format!("{{zone: us-east5-a, hardware: V6E, count: 64, from: +{from}d, until: +{until}d}}")
    };
    Lab::new(&format!("inventory: [{}]", Vec::from_iter((0..count).map(block)).join(", ")))
}

fn commands(run: &Run) -> Vec<String> {
    let hinted = run.err.lines().filter_map(|line| line.split_once(": gcap "));
    hinted.map(|(_, command)| command.replace("NAME", "train")).collect()
}

#[test]
fn a_split_and_a_map_are_suggested_only_where_they_give_something() {
    for line in [FIND.into(), FIND.replace("find", "book train --yes")] {
        for (blocks, hints) in [(0, 0), (4, 1), (5, 2)] {
            let lab = in_blocks(blocks);
            let run = lab.run(&line).exits(3);
            assert_eq!(commands(&run).len(), hints, "{}", run.err);
            commands(&run).iter().for_each(|command| drop(lab.run(command).exits(0)));
        }
    }
    in_blocks(5).run(FIND).says("--max-parts=5");
}

#[test]
fn a_map_is_suggested_where_only_a_small_short_block_is_free() {
    let lab = Lab::new("inventory: [{zone: us-east5-a, hardware: V6E, count: 4, until: +3d}]");
    for line in [FIND.into(), FIND.replace("find", "plan train")] {
        lab.run(&line).exits(3).says("gcap map").never_shows("is on offer");
        in_blocks(0).run(&line).exits(3).never_shows("gcap map");
    }
}

#[test]
fn nothing_is_suggested_that_the_budget_forbids() {
    let rules = "monthly_budget: 30000";
    let find = format!("{FIND} --start-after=+1d");
    let run = under(&in_blocks(5), rules, &find).exits(3);
    run.says("--duration=3d is on offer").never_shows("--max-parts");
    let plan = under(&in_blocks(5), rules, &find.replace("find", "plan train")).exits(3);
    plan.never_shows("--max-parts");
}
