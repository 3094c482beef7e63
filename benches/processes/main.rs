//! Times whole processes side by side against loopback servers: `cargo bench`.
//!
//! gcloud and curl take part where they are on the PATH, and GNU time measures memory.

mod canned;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/support/server.rs"]
mod server;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::canned::{EACH, TEAMS, api, company};
use self::server::Server;

const GCAP: &str = env!("CARGO_BIN_EXE_gcap");
const CATALOG: &str = include_str!("../../src/domain/catalog/catalog.json");
const SERIES: &str = include_str!("../../src/domain/catalog/machines/series.json");
const ADVICE: &str = "beta compute advice calendar-mode --machine-type=a3-highgpu-8g --vm-count=8 \
    --duration-range=min=7d,max=7d --start-time-range=from=+P5D,to=+P30D --region=us-east5";
const LIST: &str = "beta compute future-reservations list --format=json";
const FIND_THREE: &str = "find --gpu=h100,h200,b200 --gpu-count=64 --duration=14d";
const COMPARE_H100S: &str = "compare --gpu=h100 --gpu-count=8 --duration=2d";

struct Bench {
    folder: TempDir,
    endpoint: String,
}

struct Emulator(Child);

impl Drop for Emulator {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Bench {
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
        command.env("CLOUDSDK_CONFIG", self.folder.path()).envs([
            ("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", &*self.endpoint),
            (
                "CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDQUOTAS",
                self.endpoint.trim_end_matches("compute/beta/"),
            ),
            ("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up"),
            ("CLOUDSDK_CORE_PROJECT", "bench"),
            ("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"),
            ("CLOUDSDK_CORE_DISABLE_USAGE_REPORTING", "true"),
            ("CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true"),
        ]);
        if self.endpoint.starts_with("https") {
            let roots = self.folder.path().join("ca.pem");
            command.envs(
                ["CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "CURL_CA_BUNDLE"].map(|name| (name, &roots)),
            );
        }
        command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    /// Prints the median time and the peak memory of each contender; they take turns to run.
    /// It gives the median of the first, in milliseconds.
    fn compare(&self, title: &str, rounds: usize, contenders: &[(&str, &str, String, i32)]) -> f64 {
        let present = contenders
            .iter()
            .filter_map(|(label, program, line, exit)| Some((label, find(program)?, line, exit)));
        let mut timed: Vec<_> = present.map(|contender| (contender, Vec::new())).collect();
        // The first round warms the caches.
        for round in 0..=rounds {
            for ((label, program, line, exit), times) in &mut timed {
                let (mut command, started) = (self.command(&*program), Instant::now());
                let status = command.args(line.split_whitespace()).status().unwrap();
                assert_eq!(status.code(), Some(**exit), "{label}");
                times.extend((round > 0).then(|| started.elapsed().as_secs_f64() * 1000.0));
            }
        }
        println!("\n{title} (median of {rounds})");
        let mut first = None;
        for ((label, program, line, _), mut times) in timed {
            times.sort_by(f64::total_cmp);
            let median = times[rounds / 2];
            let memory = self
                .peak_mebibytes(program, line)
                .map_or(String::new(), |peak| format!("{peak:7.1} MiB"));
            println!(
                "  {label:24}{median:10.2} ms{:9.2}x{memory}",
                median / *first.get_or_insert(median)
            );
        }
        first.unwrap_or_default()
    }

    fn peak_mebibytes(&self, program: PathBuf, line: &str) -> Option<f64> {
        let mut time = self.command(find("time")?);
        time.args(["--quiet", "--format=%M", "--output=peak"])
            .arg(program)
            .args(line.split_whitespace())
            .status()
            .ok()?;
        let kibibytes: f64 =
            std::fs::read_to_string(self.folder.path().join("peak")).ok()?.trim().parse().ok()?;
        Some(kibibytes / 1024.0)
    }

    /// The commands that need answers which depend on the question, against the emulator.
    fn compare_on_emulator(&mut self) {
        let delivered = |number| {
            json!({
                "name": format!("run-{number}"), "project": format!("team-{number}"),
                "zone": "us-east5-a", "hardware": "V6E", "count": 4, "start": "-1d", "duration": "7d",
            })
        };
        let scenario = json!({
            "spot": spot_pools(),
            "cloud_quotas": true,
            "requests": Value::from_iter((1..=20).map(delivered)),
        });
        let searches = [
            FIND_THREE,
            "find --gpu=h200,b200 --gpu-hours=40000 --speed=h200=1.3,b200=2.2 --end-before=+28d",
            "map --gpu=h100,h200,b200",
            "map --gpu=h200",
            "spot --gpu=l4 --gpu-count=4",
            "spot --gpu=h100 --gpu-count=4",
            "spot --gpu=h100 --gpu-count=8",
            COMPARE_H100S,
            "spot --gpu=h100 --gpu-count=8 --regions=us-central1,europe-west4",
            "find --gpu=h100 --gpu-count=8 --duration=2d --regions=us-central1,europe-west4",
            "compare --gpu=h100 --gpu-count=8 --duration=2d --regions=us-central1,europe-west4",
            "compare --gpu=l4 --gpu-count=4 --duration=6h",
            "find --tpu=v6e-8 --duration=2d",
            "compare --tpu=v6e-8 --duration=2d",
        ];
        self.count_round_trips(&scenario, &searches);
        println!("  Spot was asked about in {} regions", all_regions().len());
        let projects = Vec::from_iter((1..=20).map(|number| format!("team-{number}"))).join(",");
        let status = ("gcap status", GCAP, format!("status --projects={projects}"), 0);
        let emulator = self.start_emulator(&scenario, "200ms");
        self.compare("20 projects at 200 ms a call", 7, &[status]);
        drop(emulator);

        let mut hung = scenario;
        hung["faults"] = json!([{"location": "asia-south1", "delay": "1h"}]);
        println!("\nWith one region that hangs:");
        self.count_round_trips(&hung, &[FIND_THREE, COMPARE_H100S]);
    }

    fn measure_large_status(&mut self) {
        let projects = Vec::from_iter((0..TEAMS).map(|team| format!("team-{team}"))).join(",");
        let status =
            |label, flags| (label, GCAP, format!("status --projects={projects} {flags}"), 0);
        let formats =
            [status("table", ""), status("json", "--format=json"), status("ics", "--format=ics")];
        for delay in [0, 200].map(Duration::from_millis) {
            let server = Server::new(company(delay));
            self.endpoint = format!("http://{}/compute/beta/", server.address);
            let mut rows = self.command(GCAP);
            rows.args(["status", "--format=value(idle)", "--projects", &projects]);
            let rows = rows.stdout(Stdio::piped()).output().unwrap().stdout;
            assert!(rows == b"2\n".repeat(TEAMS * EACH), "every request has its row and its use");
            self.compare(
                &format!("10,000 requests in 200 projects at {delay:?} a call"),
                7,
                &formats,
            );
        }
    }

    /// A plan by work must know many counts, and a market in fragments makes that dear.
    fn compare_plan_with_map(&mut self) {
        let searches = [
            "map --gpu=h100 --max-calls=5000",
            "plan run --gpu=h100 --gpu-hours=200000 --max-parts=8",
        ];
        self.count_round_trips(&json!({"inventory": fragments()}), &searches);
    }

    fn start_emulator(&mut self, scenario: &Value, latency: &str) -> Emulator {
        let mut scenario = scenario.clone();
        scenario["latency"] = latency.into();
        std::fs::write(self.folder.path().join("slow.yaml"), scenario.to_string()).unwrap();
        let mut emulator = self.command(GCAP);
        emulator.args(["emulator", "--scenario=slow.yaml"]).stdout(Stdio::piped());
        let mut emulator = emulator.spawn().unwrap();
        let mut lines = BufReader::new(emulator.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line[line.find("http://")?..].to_owned()));
        self.endpoint = address.expect("the emulator takes the scenario");
        Emulator(emulator)
    }

    /// The time is nearly all spent waiting, so it says how many calls were made in turn. At 2 s a
    /// call the machine's speed hardly counts, and one run is enough.
    fn count_round_trips(&mut self, scenario: &Value, searches: &[&str]) {
        for line in searches {
            let emulator = self.start_emulator(scenario, "200ms");
            let median = self.compare(line, 5, &[("at 200 ms a call", GCAP, (*line).into(), 0)]);
            let calls = self.log_of(line).matches(": 200 OK in ").count();
            println!("  {calls} calls in {} round trips", (median / 200.0).floor());
            drop(emulator);

            let _emulator = self.start_emulator(scenario, "2s");
            let started = Instant::now();
            self.log_of(line);
            println!("  {:.1} s at 2 s a call", started.elapsed().as_secs_f64());
        }
    }

    fn log_of(&self, line: &str) -> String {
        let mut gcap = self.command(GCAP);
        gcap.args(line.split(' ')).arg("--verbosity=info").stderr(Stdio::piped());
        let output = gcap.output().unwrap();
        assert!(output.status.success(), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn curl(&self) -> String {
        format!(
            "--silent --fail --data {{}} {}projects/bench/regions/us-east5/advice/calendarMode",
            self.endpoint
        )
    }
}

fn all_regions() -> BTreeSet<String> {
    let region =
        regex_lite::Regex::new(r"(us|europe|asia|australia|\w+america|me|africa)-[a-z]+\d+")
            .unwrap();
    region
        .find_iter(CATALOG)
        .chain(region.find_iter(SERIES))
        .map(|found| found.as_str().into())
        .collect()
}

/// L4s are in every region. The larger GPUs are, in VMs of every size, where the catalog sells them.
fn spot_pools() -> Vec<Value> {
    let pool = |zone: &str, family: &str| json!({"zone": zone, "machine_type": family, "obtainability": 0.8});
    let mut pools = Vec::from_iter(all_regions().iter().map(|it| pool(&format!("{it}-b"), "g2")));
    let data: Value = serde_json::from_str(SERIES).unwrap();
    let series = data["series"].as_array().unwrap();
    for offering in series.iter().filter_map(|it| it["calendar"]["offerings"].as_array()).flatten()
    {
        let Some(family) = offering["model"].as_str().unwrap().strip_suffix("-8g") else {
            continue;
        };
        let zones = offering["zones"].as_array().unwrap();
        pools.extend(zones.iter().map(|zone| pool(zone.as_str().unwrap(), family)));
    }
    pools
}

/// Twelve seeded blocks of each of two H100 machines, in each of 15 zones.
fn fragments() -> Vec<Value> {
    let (mut rng, mut blocks) = (fastrand::Rng::with_seed(1), Vec::new());
    for region in ["us-central1", "us-east4", "us-west1", "europe-west1", "europe-west4"] {
        for letter in ["a", "b", "c"] {
            for model in ["a3-highgpu-8g", "a3-megagpu-8g"].repeat(12) {
                let from = rng.u32(..60 * 24);
                blocks.push(json!({
                    "zone": format!("{region}-{letter}"), "hardware": model, "count": rng.u32(1..=20),
                    "from": format!("+{from}h"), "until": format!("+{}h", from + rng.u32(36..=400)),
                }));
            }
        }
    }
    blocks
}

fn find(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

fn main() {
    let server = Server::new(api());
    let mut bench = Bench {
        folder: TempDir::new().unwrap(),
        endpoint: format!("http://{}/compute/beta/", server.address),
    };
    let gcap = |label, line: &str| (label, GCAP, line.to_owned(), 0);
    let gcloud = |line: &str| ("gcloud", "gcloud", line.to_owned(), 0);

    let offline = [
        ("true", "true", String::new(), 0),
        gcap("gcap --help", "--help"),
        ("gcap, a refusal", GCAP, format!("{ADVICE} --vm-count=81"), 2),
        gcap("gcap --dry-run", &format!("{ADVICE} --dry-run")),
    ];
    bench.compare("Without the network", 501, &offline);
    bench.compare(
        "One advice call",
        201,
        &[gcap("gcap", ADVICE), ("curl", "curl", bench.curl(), 0)],
    );
    bench.compare("One advice call", 11, &[gcap("gcap", ADVICE), gcloud(ADVICE)]);

    let [short, long] = ["10000", "100000"].map(|length| format!("{LIST} --project=list-{length}"));
    bench.compare("10,000 requests as JSON", 11, &[gcap("gcap", &short), gcloud(&short)]);
    bench.compare(
        "Ten times as many",
        7,
        &[gcap("gcap, 10,000", &short), gcap("gcap, 100,000", &long)],
    );

    let search = "find --machine-type=a3-highgpu-8g --vm-count=8 --duration=7d --project=slow";
    let mut regions = bench.command(GCAP);
    let regions = regions
        .args(search.split(' '))
        .arg("--format=value(region)")
        .stdout(Stdio::piped())
        .output()
        .unwrap();
    let regions: BTreeSet<_> = str::from_utf8(&regions.stdout).unwrap().lines().collect();
    let script = regions
        .iter()
        .map(|region| format!("gcloud {ADVICE} --project=slow --region={region} || exit\n"));
    std::fs::write(bench.folder.path().join("loop.sh"), script.collect::<String>()).unwrap();
    let each_region = find("gcloud").map(|_| ("a gcloud loop", "sh", "loop.sh".into(), 0));
    let contenders: Vec<_> = [gcap("gcap find", search)].into_iter().chain(each_region).collect();
    bench.compare(&format!("{} regions at 200 ms a call", regions.len()), 3, &contenders);

    bench.compare_on_emulator();
    bench.measure_large_status();
    bench.compare_plan_with_map();

    let (secure, authority) = Server::secure(api());
    std::fs::write(bench.folder.path().join("ca.pem"), authority).unwrap();
    bench.endpoint =
        format!("https://{}/compute/beta/", secure.address.replace("127.0.0.1", "localhost"));
    bench.compare(
        "One advice call over TLS",
        201,
        &[gcap("gcap", ADVICE), ("curl", "curl", bench.curl(), 0)],
    );
}
