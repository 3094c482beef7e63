//! What a user reads: the exit status and both streams of whole runs, on the simulated clock.
//!
//! `INSTA_UPDATE=always cargo test transcripts` rewrites the files in `snapshots/`.

use regex_lite::Regex;

use crate::plans::{LOSE_THE_FIRST, THREE_WEEKS};
use crate::support::CREATE;
use crate::support::lab::{Lab, capture, program};

const H200: &str = "--machine-type=a3-ultragpu-8g --vm-count=8 --duration=14d";
const V6E: &str = "--tpu-version=V6E --chip-count=64 --duration=7d";
const PLAN_FILE: &str = "tests/fixtures/version-1.plan";

/// Runs each line in turn, against the demo where there is no scenario. A line that ends in
/// `< TEXT` runs at a terminal, on which TEXT is typed with a line end for each `;`.
fn transcript(scenario: Option<&str>, lines: &[&str]) -> String {
    let lab = scenario.map(Lab::new);
    let mut text = String::new();
    for line in lines {
        let (command, typed) = match line.split_once(" <") {
            Some((command, typed)) => (command, Some(typed.trim().replace(';', "\n"))),
            None => (*line, None),
        };
        let mut program = match &lab {
            Some(lab) => lab.program(command),
            None => program(&format!("--demo {command}")),
        };
        if let Some(typed) = typed {
            program = program.terminal(std::io::Cursor::new(typed));
        }
        let run = capture(program);
        text += &format!("$ gcap {line}\nexit {}\n", run.exit);
        text += &format!("--- stdout\n{}--- stderr\n{}\n", run.out, run.err);
    }
    let uuid = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let varying =
        Regex::new(&format!(r"{uuid}|127\.0\.0\.1:\d+|((?:purchase|check)=)\w+")).unwrap();
    varying.replace_all(&text, "$2[varies]").into()
}

macro_rules! transcripts {
    ($($name:ident($scenario:expr): [$($line:literal),+ $(,)?])+) => {$(
        #[test]
        fn $name() {
            let text = transcript($scenario, &[$(&format!($line)),+]);
            insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
                insta::assert_snapshot!(text);
            });
        }
    )+};
}

transcripts! {
    find(None): [
        "find {H200}",
        "find {H200} --regions=us --start-after=+8d --hourly-price=50 --project=other <",
        "find {V6E} --regions=us-east5 --format=json",
        "find --machine-type=a3-highgpu-8g,a3-megagpu-8g --vm-count=32 --duration=7d --regions=us",
        "find {V6E} --zones=us-east5-a --dry-run",
    ]
    find_in_gpus(None): [
        "find --gpu=h100,H200,b200 --gpu-count=64 --duration=21d <",
        "find --gpu=h100,b200 --gpu-count=64 --duration=21d --regions=us --prefer=cheapest --cancellable",
        "find --gpu=h100 --gpu-count=60 --duration=21d",
        "find --gpu=a100 --gpu-count=64 --duration=21d",
        "find --machine-type=h100 --vm-count=8 --duration=21d",
        "find --tpu-version=tpu7x,v6e --chip-count=512 --duration=21d",
    ]
    find_work(None): [
        "find --gpu=h100,h200,b200 --gpu-hours=40000 --speed=h200=1.3,b200=2.2 --end-before=+28d <",
        "find --gpu=h200 --gpu-hours=400000 --end-before=+28d --regions=eu",
        "plan paper --gpu=h200 --gpu-hours=200000 --max-parts=3 --format=markdown",
    ]
    find_nothing(None): [
        "find --machine-type=a3-ultragpu-8g --vm-count=64 --duration=30d",
        "find --gpu=h200,b200 --gpu-count=512 --duration=30d --regions=us",
    ]
    map(None): [
        "map --gpu=h200",
        "map --tpu-version=V6E",
        "map --gpu=h100 --gpu-count=256 --duration=14d --regions=us --max-calls=12",
        "map --tpu-version=V6E --zones=us-east1-d --format=yaml --limit=1",
    ]
    find_with_failures(Some("faults: [{location: us-east5, status: 403}]")): [
        "find {V6E} --regions=us",
        "find {V6E} --regions=us-east5,us-south1",
    ]
    book(Some("approval: 0")): [
        "book train {V6E} --regions=us-east5 --dry-run",
        "book train {V6E} --regions=us-east5",
        "book train {V6E} --max-cost=100 --yes",
        "book train {V6E} --regions=us-east5 --yes",
        "book train {V6E} --yes --format=none",
        "book train {V6E} --yes --chip-count=8",
    ]
    book_once(Some("approval: 0")): [
        "book train {V6E} --regions=us-east5 --cancellable --yes --format=none",
        "cancel train --yes",
        "book train {V6E} --regions=us-east5 --yes",
        "plan train {V6E} --regions=us-east5",
        "book train {V6E} --regions=us-east5 --yes --again --format=none",
    ]
    book_at_the_prompt(Some("approval: 0")): [
        "book train {H200} --regions=us --share-with=team-a < n;",
        "book train {H200} --regions=us --hourly-price=50 --format=none < y;",
    ]
    book_a_lost_window(Some("{approval: 0, faults: [{route: insert, attempts: [1], status: 400}]}")): [
        "book train {V6E} --regions=us-east5 --yes --format=none",
    ]
    book_an_unknown_outcome(Some("faults: [{route: insert, outcome: pending}]")): [
        "book train {V6E} --regions=us-east5 --yes",
    ]
    plan(None): [
        "plan train --gpu=h200 --gpu-count=128 --duration=45d --max-parts=3 <",
        "plan train {V6E} --regions=us-east5 --format=json",
        "plan train --gpu=h200 --gpu-count=512 --duration=30d --min-part=3d",
        "plan train --tpu-version=V6E --chip-count=128 --duration=150d",
        "plan more --after=finetune --duration=7d",
        "find --after=eval --duration=7d <",
        "find --after=pretrain --duration=7d",
    ]
    apply(Some(&format!("{THREE_WEEKS}\napproval: 0"))): [
        "apply {PLAN_FILE} --max-cost=60000 --yes",
        "apply {PLAN_FILE} < n;",
        "apply {PLAN_FILE} --yes",
        "apply {PLAN_FILE} --yes",
    ]
    apply_a_lost_part(Some(&format!("{THREE_WEEKS}\napproval: 0\nfaults: [{LOSE_THE_FIRST}]"))): [
        "apply {PLAN_FILE} --yes",
    ]
status(None): [
        "status",
        "status <",
        "status eval",
        "status peak",
        "status pretrain --for=gke",
        "status finetune --format=json",
        "status nothing",
        "spend",
        "share finetune --vertex --add-projects=team-speech --dry-run",
    ]
    spot(None): [
        "spot --gpu=l4 --gpu-count=4 --regions=eu <",
        "spot --gpu=h100,t4 --gpu-count=8 <",
        "spot --machine-types=g2-standard-8 --size=100 --regions=us",
        "spot --machine-types=g2-standard-8 --size=100 --regions=us --min-obtainability=0.95",
    ]
    compare(None): [
        "compare --gpu=h200 --gpu-count=32 --duration=2d <",
        "compare --gpu=t4 --gpu-count=4 --duration=6h --limit=1 --format=yaml",
        "compare --tpu=v6e-8 --duration=3d --format=markdown",
        "compare --gpu=h100 --gpu-count=12 --duration=8d --max-cost=100",
    ]
    changes(Some("approval: 0")): [
        "{CREATE}",
        "{CREATE} --chip-count=32",
        "future-reservations list",
        "future-reservations wait train --for=APPROVED",
        "future-reservations update train --zone=us-east5-a --description=x",
        "future-reservations delete train --zone=us-east5-a < y;",
        "future-reservations cancel train --zone=us-east5-a --format=none",
        "future-reservations delete train --zone=us-east5-a --quiet --async",
        "future-reservations describe train --zone=us-east5-a",
    ]
    advice(None): [
        "advice calendar-mode --tpu-version=V6E --chip-count=64 --region=us-east5 \
         --duration-range=min=7d,max=7d --start-time-range=from=+1d,to=+60d",
        "advice capacity --provisioning-model=SPOT --size=10 --region=us-east1 \
         --instance-selection-machine-types=n2-standard-2 --target-distribution-shape=ANY",
    ]
    doctor_and_limits(None): ["doctor --probe <", "limits --filter=hardware:V5 --format=yaml"]
    refusals(None): [
        "{CREATE} --chip-count=48 --zone=us-west1-a --duration=91d --start-time=+1h --reservation-name=A_b",
        "future-reservations create x --zone=us-west1-a --machine-type=a3-ultragpu-8g --total-count=81 \
         --start-time=+9d --end-time=+8d --reservation-mode=CALENDAR --no-auto-delete-auto-created-reservations",
        "future-reservations create x --zone=us-west1-a --source-instance-template=t --total-count=1 \
         --start-time=+9d --duration=1d --reservation-mode=CALENDAR --auto-delete-auto-created-reservations",
        "advice calendar-mode --tpu-version=V5E --chip-count=8 --workload-type=BATCH --region=us-east5 \
         --duration-range=min=91d,max=7d --start-time-range=from=+2h,to=+1h --location-policy=us-west1-a=DENY",
        "advice capacity --provisioning-model=SPOT --size=0 --zones=us-east1-b,us-west1-a \
         --instance-selection-machine-types=a,b,c,d,e,ct5p-hightpu-4t --target-distribution-shape=ANY",
        "find {H200} --regions=mars",
        "find {H200} --regions=us --zones=europe-west1-b --start-before=+1d --end-before=+9d",
        "book Train --machine-type=a3-ultra --vm-count=8 --duration=1h --share-with=demo-project",
        "future-reservations cancel eval",
        "status --filter='name=('",
    ]
}
