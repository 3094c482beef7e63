//! `compare`: the best row of each way, and an exit status that no failure can pass for.

use crate::support::lab::{Capture, Lab, capture, program};

const MARKET: &str = "
inventory: [{zone: europe-west4-b, hardware: a3-highgpu-8g, count: 2, from: +6d},
            {zone: us-east5-a, hardware: V6E, count: 64, from: +1d}]
spot: [{zone: us-central1-a, families: [a3-highgpu-8g, g2], obtainability: 0.9, uptime: 10m, prices: {a3: 20}},
       {zone: us-east5-a, machine_type: a3-highgpu-8g, obtainability: 0.8, prices: {a3: 25}}]";
const TUNE: &str = "
requests: [{name: tune, zone: us-east4-a, hardware: a3-highgpu-8g, count: 6, start: -1d, duration: 6d}]
use: [{reservation: tune, count: 3}]";
const ASK: &str = "compare --gpu=h100 --gpu-count=16 --duration=2d";
const WAYS: &str = "--format='value[terminator=;](way)'";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{MARKET}\n{more}"))
}

#[test]
fn every_way_gets_its_best_row_and_nothing_is_bought() {
    let lab = lab(TUNE);
    let keys =
        "way,zone,hardware,count,startTime,estimatedCostUsd,obtainability,estimatedUptimeSeconds";
    lab.run(&format!("{ASK} --format='csv[no-heading]({keys})'")).exits(0).prints(
        "reserved,us-east4-a,a3-highgpu-8g,2,2027-01-01T00:00:00Z,0,,\n\
         flex-start,us-central1-a,a3-highgpu-8g,2,,3679,,\n\
         calendar,europe-west4-b,a3-highgpu-8g,2,2027-01-07T00:00:00Z,3994,,\n\
         on-demand,,a3-highgpu-8g,2,2027-01-01T00:00:00Z,8496,,\n\
         spot,us-central1-a,a3-highgpu-8g,2,2027-01-01T00:00:00Z,1920,0.9,600\n",
    );
    let commands = lab.run(&format!("{ASK} --format='value(command)'")).out;
    let words =
        ["--count=2 --zone=us-east4-a", "--resize-by=2", "gcap book NAME", "=STOP", "=SPOT"];
    assert!(commands.lines().zip(words).all(|(line, word)| line.contains(word)), "{commands}");
    assert!(commands.contains("--reservation=tune") && !commands.contains("IMAGE_"));
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn a_way_that_cannot_serve_gets_a_line() {
    let lab = lab(TUNE);
    for (flags, ways, line) in [
        (
            "--duration=6d",
            "flex-start;calendar;on-demand;spot;",
            "reserved: tune has enough idle, but ends Jan 06",
        ),
        ("--duration=8d", "calendar;on-demand;spot;", "flex-start: its VMs run for 10m to 7d"),
        (
            "--duration=10m",
            "reserved;spot;flex-start;on-demand;",
            "calendar: a window lasts from 1d to 90d",
        ),
        (
            "--gpu-count=32",
            "flex-start;on-demand;spot;",
            "reserved: tune has 3 idle, and this takes 4 VMs",
        ),
        ("--gpu-count=32", "flex-start;on-demand;spot;", "calendar: there is no window of 2d in "),
        ("--gpu-count=4", "reserved;", "calendar: it sells the H100 only in VMs of 8"),
        (
            "--start-before=+1d",
            "reserved;on-demand;spot;flex-start;",
            "calendar: a window can start only",
        ),
        (
            "--end-before=+2d",
            "reserved;on-demand;spot;flex-start;",
            "calendar: a window can start only",
        ),
        ("--start-after=+4d", "calendar;", "spot: it would start now"),
        ("--start-after=+4d", "calendar;", "reserved: tune has enough idle, but ends Jan 06"),
        ("--start-after=+4d", "calendar;", "flex-start: it would queue now"),
        ("--start-after=+4d", "calendar;", "on-demand: it would start now"),
        (
            "--max-cost=8000",
            "reserved;flex-start;calendar;spot;",
            "on-demand: it costs about $8,496",
        ),
        (
            "--regions=europe",
            "flex-start;calendar;on-demand;",
            "spot: it is not offered in these places",
        ),
        (
            "--zones=us-east5-a",
            "flex-start;on-demand;spot;",
            "reserved: the project holds no such hardware",
        ),
        ("--max-cost=2000", "reserved;spot;", "flex-start: it costs about $3,679"),
        ("--max-cost=2000", "reserved;spot;", "calendar: it costs about $3,994"),
    ] {
        lab.run(&format!("{ASK} {flags} {WAYS}")).exits(0).prints(ways).says(line);
    }
    lab.run(&format!("compare --gpu=l4 --gpu-count=4 --duration=6h {WAYS}"))
        .prints("spot;flex-start;on-demand;");
    lab.run(&format!("compare --tpu=v6e-8 --duration=2d {WAYS}"))
        .prints("flex-start;calendar;")
        .says("spot: Spot advice does not cover TPUs")
        .says("on-demand: gcap covers this way only for the GPUs");
    Lab::new("spot: [{zone: us-east1-b, obtainability: 1, count: 3}]")
        .run(&format!("compare --machine-type=g2-standard-4 --vm-count=4 --duration=1h {WAYS}"))
        .prints("flex-start;on-demand;")
        .says("spot: Google would place only 3 of 4 VMs");
}

#[test]
fn idle_hardware_counts_if_one_reservation_has_enough_for_long_enough() {
    let lab = Lab::new(
        "spot: []
reservations:
  - {name: large, zone: us-east1-b, hardware: g2-standard-96, count: 1}
  - {name: small, zone: us-east1-c, hardware: g2-standard-8, count: 6, until: +3d}
  - {name: speech, zone: us-east1-c, hardware: n1-highmem-8, count: 3, gpus: {nvidia-tesla-t4: 2}}
  - {name: broken, zone: us-east1-c, hardware: a2-highgpu-1g, count: 4}
  - {name: theirs, zone: us-east1-c, hardware: a2-highgpu-1g, count: 4, project: other, share_with: [lab]}
requests:
  - {name: chips, zone: us-east5-a, hardware: V6E, count: 16, start: -1d, duration: 6d}
  - {name: later, zone: us-east5-b, hardware: V6E, count: 64, start: +1d, duration: 6d}
use: [{reservation: small, count: 2}, {reservation: broken, count: 0, assured: 1}, {reservation: chips, count: 8}]",
    );
    for (flags, row) in [
        ("--gpu=l4 --gpu-count=4", "small 4"),
        ("--gpu=l4 --gpu-count=4 --duration=4d", "large 1"),
        ("--gpu=l4 --gpu-count=6", "large 1"),
        ("--gpu=l4 --gpu-count=9", ""),
        ("--gpu=l4 --vm-count=2", "small 2"),
        ("--machine-type=g2-standard-4 --vm-count=1", ""),
        ("--gpu=t4 --gpu-count=5", "speech 3"),
        ("--machine-type=n1-highmem-8 --vm-count=1", ""),
        ("--gpu=a100 --gpu-count=2", ""),
        ("--tpu=v6e-8", "chips 8"),
        ("--tpu=v6e-16", ""),
    ] {
        let format =
            "--filter=way=reserved --format=\"value[separator=' '](reservation.basename(),count)\"";
        let run = lab.run(&format!("compare --duration=2d {flags} {format}"));
        assert_eq!(run.out.trim(), row, "{flags}: {}", run.err);
    }
}

#[test]
fn flex_start_goes_where_there_is_quota() {
    let flex = format!("{ASK} --filter=way=flex-start --format='value(zone,quota)'");
    let quota = "cloud_quotas: true\nquotas: [{metric: PREEMPTIBLE_NVIDIA_H100_GPUS, limit: 16, region: europe-west4}]";
    lab(quota).run(&flex).prints("europe-west4-b\tenough\n");
    lab("").run(&flex).prints("us-central1-a\tunknown\n").says("services enable cloudquotas");
    lab("closed_regions: [us-central1]").run(&flex).prints("us-east5-a\tunknown\n");
    lab("cloud_quotas: true")
        .run(&format!("{ASK} --format='value(way,quota)'"))
        .prints("calendar\tenough\non-demand\tshort\nspot\tshort\n")
        .says("flex-start: quota is short")
        .says("PREEMPTIBLE_NVIDIA_H100_GPUS is 0");
}

#[test]
fn flex_start_passes_over_the_zones_that_google_restricts() {
    let lab = Lab::new("spot: [{zone: europe-west1-b, obtainability: 1}]");
    for (hardware, places, zone) in [
        ("a3-highgpu-8g", "--regions=europe-west1", "europe-west1-c"),
        ("a3-highgpu-2g", "--regions=europe-west1", ""),
        ("a3-megagpu-8g", "--regions=europe-west1,australia", ""),
        ("a3-megagpu-8g", "--zones=us-central1-b,us-central1-c", "us-central1-c"),
        ("a3-ultragpu-8g", "--regions=europe-west1", "europe-west1-b"),
    ] {
        let run = lab.run(&format!(
            "compare --machine-type={hardware} --vm-count=1 --duration=6h {places} \
             --filter=way=flex-start --format='value(zone)'"
        ));
        assert_eq!(run.out.trim(), zone, "{hardware}");
    }
}

#[test]
fn tpus_queue_where_their_chips_have_quota() {
    for (tpu, quotas, row) in [
        ("v6e-8", "PREEMPTIBLE_TPU_V6E 8", "us-east5 enough"),
        ("v6e-8", "PREEMPTIBLE_TPU_V6E 7; CT6E 8", ""),
        ("v6e-8", "CT6E 8; GPUS_ALL_REGIONS 0", "us-east5 enough"),
        ("v6e-8", "CT5P 8", ""),
        ("v5p-8", "PREEMPTIBLE_TPU_V5P 4", "us-east5 enough"),
        ("v5p-8", "CT5P 4", "us-east5 enough"),
        ("v5p-8", "TPU_V5P 4", "us-east5 enough"),
    ] {
        let entry = |text: &str| {
            let (metric, limit) = text.trim().split_once(' ').unwrap();
            format!("{{metric: {metric}, limit: {limit}, region: us-east5}}")
        };
        let entries = Vec::from_iter(quotas.split(';').map(entry)).join(",");
        let run = lab(&format!("cloud_quotas: true\nquotas: [{entries}]")).run(&format!(
            "compare --tpu={tpu} --duration=4h --format=\"value[separator=' '](region,quota)\""
        ));
        assert_eq!(run.out.trim(), row, "{quotas}");
        assert_eq!(run.err.contains("PREEMPTIBLE_TPU_V6E is"), row.is_empty(), "{}", run.err);
    }
}

#[test]
fn one_flex_start_vm_waits_by_itself_and_several_in_a_group() {
    let flex = |flags: &str| {
        lab("").run(&format!(
            "compare {flags} --duration=36h --filter=way=flex-start --format='value(command)'"
        ))
    };
    flex("--gpu=h100 --gpu-count=8")
        .shows("gcloud compute instances create flex-0101-0000 ")
        .shows("=FLEX_START --instance-termination-action=DELETE --max-run-duration=1d12h")
        .shows("--request-valid-for-duration=2h");
    flex("--gpu=h100 --gpu-count=24")
        .shows("&& gcloud compute instance-groups")
        .shows("--resize-by=3");
    flex("--tpu=v6e-16").shows("--accelerator-topology=4x4").shows("--size=4");
    flex("--tpu=v5e-16 --workload-type=BATCH").prints("").says("does not sell this hardware");
    flex("--machine-type=n2-standard-4 --vm-count=1001").says("flex-start: Google does not sell");
    flex("--machine-type=g2-standard-4 --vm-count=1001").says("more than one group");
    flex("--machine-type=n2-standard-4 --vm-count=1")
        .prints("")
        .says("does not sell this hardware");
}

#[test]
fn spot_vms_end_when_the_quoted_cost_does() {
    let lab = Lab::new("spot: [{zone: us-east1-b, obtainability: 0.9}]");
    for (asked, sent) in [("6h", "6h"), ("90m", "1h30m"), ("200d", "120d")] {
        let run = lab.run(&format!(
            "compare --gpu=l4 --gpu-count=1 --duration={asked} --filter=way=spot --format='value(command)'"
        ));
        assert_eq!(run.err.contains("the most that Google allows"), asked == "200d");
        run.shows(&format!("=DELETE --max-run-duration={sent} "));
    }
    lab.run("spot --gpu=l4 --gpu-count=1 --format=json").exits(0).never_shows("max-run");
}

#[test]
fn a_way_that_failed_is_a_warning_and_never_exit_3() {
    let nothing = "compare --gpu=h200 --gpu-count=16 --duration=10d --format=json";
    lab("").run(nothing).exits(3).prints("[]\n").says("calendar: there is no window");
    for (trouble, way) in [
        ("denied: [advice.capacity]", "spot"),
        ("faults: [{route: regions, status: 503}]", "spot"),
        ("denied: [advice.calendarMode]", "calendar"),
        ("denied: [reservations.list]", "reserved"),
        ("denied: [futureReservations.list]", "reserved"),
        ("unreachable: [us-east4-a]", "reserved"),
        ("faults: [{route: capacity, location: us-east5, status: 400}]", "spot"),
        ("faults: [{route: calendarMode, location: us-east4, body: html}]", "calendar"),
    ] {
        let lab = lab(&format!("{trouble}\n{TUNE}"));
        lab.run(ASK).exits(0).says(&format!("warning: could not ask {way}: "));
        lab.run(nothing)
            .exits(1)
            .prints("")
            .says(&format!("{way}: "))
            .says("there may be capacity");
    }
    let elsewhere = lab(&format!("unreachable: [us-east4-a]\n{TUNE}"));
    elsewhere.run(&format!("{nothing} --regions=europe-west4")).exits(3);
}

#[test]
fn without_the_permission_to_list_regions_it_says_what_was_asked() {
    let lab = lab("denied: [regions.list]");
    lab.run(ASK).exits(0).says("without compute.regions.list, only the catalog's regions");
    let nothing = lab.run("compare --gpu=h200 --gpu-count=16 --duration=10d --regions=europe");
    nothing.exits(3).says("were asked: europe-west1, europe-west4").says("compute.regions.list");
}

#[test]
fn a_price_that_could_not_be_read_is_not_over_the_cap() {
    let capped = "compare --gpu=h100 --gpu-count=16 --duration=10d --max-cost=10000";
    lab("").run(&format!("{capped} {WAYS}")).exits(0).prints("spot;");
    lab("denied: [advice.capacityHistory]").run(capped).exits(1).says("its price is unknown");
}

#[test]
fn the_catalog_alone_is_no_answer() {
    for places in ["", "--regions=us-central1"] {
        for status in [401, 403, 503] {
            let lab = lab(&format!("faults: [{{status: {status}}}]"));
            lab.run(&format!("{ASK} {places}")).exits(1).prints("");
        }
    }
}

#[test]
fn a_slip_is_refused_before_any_call() {
    for (flags, rule) in [
        ("--gpu=h100", "say how many"),
        ("--gpu=p100 --gpu-count=1", "the catalog has"),
        ("--gpu=h200 --gpu-count=12", "nearest: 8, 16"),
        ("--gpu=l4 --gpu-count=4 --duration=1m", "for months write days, as in 30d"),
        ("--gpu=l4 --gpu-count=4 --duration=14", "for days write 14d"),
        ("--gpu=l4 --gpu-count=4 --duration=9m59s", "a run lasts at least 10m"),
        ("--gpu=l4 --gpu-count=4 --end-before=+47h", "a run of 2d does not fit"),
        ("--gpu=l4 --gpu-count=4 --start-after=+9d --end-before=+10d", "its earliest end is"),
        ("--gpu=l4 --gpu-count=4 --start-before=2020-01-01", "this has passed"),
        ("--gpu=l4 --vm-count=0", "--vm-count=0"),
        ("--gpu=l4 --gpu-count=4-8", "give one count"),
        ("--gpu=l4 --gpu-count=4 --duration=0", "give a length"),
        ("--tpu-version=V6E --chip-count=12", "nearest: 8, 16"),
        ("--tpu=v6e-8 --start-after=+9d --start-before=+2d", "is after the latest"),
    ] {
        capture(program(&format!("compare --duration=2d {flags}"))).exits(2).says(rule);
    }
    let calls = capture(program(&format!("{ASK} --regions=us-east5 --dry-run"))).exits(0);
    calls.shows("/futureReservations").shows("/advice/capacity").shows("/advice/calendarMode");
}

/// All that the run shows at a terminal of 80 by 24. Its table must stay in sight of the prompt.
fn screen(lab: &Lab, line: &str) -> String {
    let screen = Capture::default();
    let exit = lab.program(line).terminal(&b""[..]).streams(screen.clone(), screen.clone()).run();
    let text = screen.text();
    assert_eq!(exit, 0, "{text}");
    let in_sight = Vec::from_iter(text.lines().rev().take(23));
    assert!(in_sight.iter().any(|line| line.starts_with("WAY ")), "{text}");
    assert!(in_sight.iter().all(|line| line.len() <= 80), "{text}");
    text
}

#[test]
fn the_demo_has_a_first_row_for_each_kind_of_run() {
    for (flags, first, command) in [
        ("--duration=6h", "spot", "=SPOT"),
        ("--duration=5d", "flex-start", "resize-requests create"),
        ("--duration=5d --end-before=+6d", "on-demand", "=STOP"),
        ("--duration=35d", "calendar", "To book the first:\n  gcap book"),
        ("--duration=5d --end-before=+14d", "calendar", "To book the first:\n  gcap book"),
    ] {
        let text = screen(&Lab::new("{}"), &format!("compare --gpu=h100 --gpu-count=16 {flags}"));
        assert!(text.contains(&format!("  CATCH\n{first} ")) && text.contains(command), "{text}");
        assert!(text.contains("HARDWARE") && text.contains(" is first: "), "{text}");
    }
}

#[test]
fn what_would_push_the_table_off_the_screen_goes_above_it() {
    let far = "spot: [{zone: northamerica-northeast2-c, obtainability: 0.35, uptime: 10m, prices: {a3: 9}}]";
    let short = "quotas: [{metric: INSTANCES, limit: 1, region: us-central1},
                          {metric: IN_USE_ADDRESSES, limit: 1}]";
    for (scenario, flags, shown) in [
        ("{}", "--gpu=h200 --gpu-count=16", "To start the first:\n  gcloud"),
        ("{}", "--gpu=h200 --gpu-count=32", "resize-requests create"),
        ("{}", "--tpu=v6e-8", "--target-size-policy-mode"),
        ("{}", "--tpu=v6e-8", "spot: Spot advice does not cover TPUs"),
        ("{}", "--tpu=v6e-1024", "--format='value(command)' prints it"),
        (far, "--gpu=h100 --gpu-count=512 --prefer=cheapest", "though its odds are low:\n  gcloud"),
        (short, "--gpu=h100 --gpu-count=16", "Quota is short"),
        (short, "--gpu=h100 --gpu-count=16 --regions=us-east4", "--no-address"),
    ] {
        let text = screen(&Lab::new(scenario), &format!("compare --duration=2d {flags}"));
        assert!(text.contains(shown), "{text}");
        assert_eq!(text.contains("# To work as one cluster"), flags.starts_with("--gpu=h"));
    }
    let on_demand = "compare --gpu=h100 --gpu-count=16 --duration=5d --end-before=+6d --regions=eu";
    assert!(screen(&Lab::new("{}"), on_demand).ends_with("# Local SSDs are erased.\n"));
}

#[test]
fn markdown_has_all_that_a_chat_needs() {
    lab("denied: [advice.calendarMode]")
        .run(&format!("{ASK} --format=markdown"))
        .exits(0)
        .shows("| spot | us-central1-a | 2x8 H100 | now | $1,920 | odds 0.9; uptime 10m |\n")
        .shows("\n- reserved: the project holds no such hardware")
        .shows("\n- could not ask calendar: ")
        .shows("\nFlex-start is first: ")
        .shows("```sh\ngcloud compute instance-templates create");
}

#[test]
fn find_points_to_a_compare_that_works() {
    let lab = lab("instances: [{name: vm, zone: us-east4-a, machine_type: a3-highgpu-8g}]");
    for (flags, kept) in [
        ("--gpu=l4 --gpu-count=4 --duration=3d --regions=us", "--duration=3d --regions=us"),
        ("--gpu=l4 --gpu-count=4 --gpu-hours=100", "--duration=1d1h"),
        ("--gpu=l4 --gpu-count=4 --duration=3d --prefer=cheapest", "--prefer=cheapest"),
        ("--gpu=h100 --gpu-count=16 --duration=6h --max-cost=900", "--max-cost=900"),
        ("--machine-type=g2-standard-4 --vm-count=2 --duration=2d", "--vm-count=2"),
        ("--tpu=v6e-8 --duration=2d --start-before=+1h", "--start-before=2027-01-01T01:00:00Z"),
        ("--like-vm=vm --duration=2d --end-before=+3d", "--like-vm=vm"),
    ] {
        let refused = lab.run(&format!("find {flags}")).exits(2).says(kept);
        let hint = refused.err.lines().last().unwrap().split_once(": gcap ").unwrap().1;
        assert!(hint.starts_with("compare "), "{hint}");
        lab.run(hint).exits(0);
    }
    for flags in [
        "--gpu=zebra --gpu-count=4 --duration=3d",
        "--gpu=l4 --gpu-count=4 --duration=1m",
        "--gpu=l4 --gpu-count=4 --gpu-hours=400 --end-before=+2d",
        "--gpu=h100 --gpu-count=16 --duration=100d",
        "--gpu=h100 --gpu-count=16 --duration=3d --start-after=+90d",
        "--gpu=h100 --gpu-count=16 --duration=3h --zones=nowhere",
    ] {
        lab.run(&format!("find {flags}")).exits(2).never_shows("compare");
    }
}
