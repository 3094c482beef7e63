//! Starts the runs of a schedule at random moments, interleaves their calls, and kills some.

use std::io::Cursor;

use fastrand::Rng;

use super::history::{Act, History, Request, Terms, Time};
use crate::support::Run;
use crate::support::interleave::{Exchange, Runner};
use crate::support::lab::Lab;

/// One run of gcap. Without `--yes`, it is at a terminal where the answer is no.
#[derive(Clone, Debug, Default)]
pub struct Rival {
    pub machine: String,
    pub line: String,
    pub booking: String,
    /// Those of its plan, if it has one.
    pub parts: Vec<Terms>,
    pub variables: Vec<(&'static str, String)>,
    /// It stands for the console: the other runs' ledger never hears of what it does.
    pub is_outsider: bool,
    /// If there is one, the runs before this have ended, and this many seconds have passed since.
    pub pause: Option<i64>,
}

/// What became of a run.
pub struct Course {
    pub number: usize,
    pub rival: Rival,
    pub calls: Vec<(usize, Exchange)>,
    pub began: (usize, Time),
    /// The seconds that passed while it waited at its gate, or for a reply.
    pub held_up: i64,
    /// It has said that it could not use the ledger, and went on.
    pub lacked_the_ledger: bool,
    /// A run that was killed has none.
    pub end: Option<End>,
}

pub struct End {
    pub run: Run,
    pub step: usize,
    pub time: Time,
    /// The requests as they then were.
    pub seen: Vec<Request>,
}

pub struct Aftermath {
    pub courses: Vec<Course>,
    /// Once every run has ended, and every slow commit has landed.
    pub history: History,
}

impl Rival {
    /// That of gcloud's commands is their last word.
    pub fn verb(&self) -> &str {
        self.line.trim_start_matches("future-reservations ").split(' ').next().unwrap()
    }

    pub fn flag(&self, name: &str) -> Option<&str> {
        self.line.split(' ').rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn consents(&self) -> bool {
        self.line.contains(" --yes") || self.is_gclouds() || self.verb() == "spend"
    }

    pub fn is_gclouds(&self) -> bool {
        self.line.starts_with("future-reservations ")
    }

    fn start(&self, lab: &Lab, seed: u64) -> Runner {
        let mut program = lab.program_on(&self.machine, &format!("{} --format=json", self.line));
        for (name, value) in &self.variables {
            program = program.env(*name, value);
        }
        if !self.consents() {
            program = program.terminal(Cursor::new("n\n"));
        }
        Runner::start_with(seed, program)
    }
}

struct Player {
    runner: Runner,
    course: Course,
    steps_left: usize,
    last_step: Time,
}

pub fn play(lab: &Lab, rng: &mut Rng, rivals: &[Rival]) -> Aftermath {
    let mut aftermath = Aftermath { courses: Vec::new(), history: History::default() };
    let numbered = Vec::from_iter(rivals.iter().enumerate());
    let mut step = 0;
    for round in numbered.chunk_by(|_, (_, next)| next.pause.is_none()) {
        lab.sleep(round[0].1.pause.unwrap_or_default());
        aftermath.history.look(lab, None);
        let mut going = Vec::from_iter(round.iter().map(|&(number, rival)| (number, rival, None)));
        while !going.is_empty() {
            let at = rng.usize(..going.len());
            let (number, rival, player) = &mut going[at];
            let player = player.get_or_insert_with(|| {
                let is_mortal = rivals.len() > 1 && rng.u8(..4) == 0;
                let steps_left = if is_mortal { rng.usize(1..80) } else { usize::MAX };
                Player::start(lab, rng, (*number, rival), step, steps_left)
            });
            // Mostly short turns, and now and then a whole run, which makes the next one a rerun.
            for _ in 0..*rng.choice(&[1, 1, 2, 4, 12, 5000]).unwrap() {
                if player.is_going() {
                    step += 1;
                    player.step(lab, step, &mut aftermath.history);
                }
            }
            if !player.is_going() {
                let player = going.remove(at).2.unwrap();
                aftermath.courses.push(player.end(lab, step, &mut aftermath.history));
            }
        }
    }
    lab.sleep(400);
    aftermath.history.look(lab, None);
    aftermath.courses.sort_by_key(|course| course.number);
    aftermath
}

impl Player {
    fn start(
        lab: &Lab,
        rng: &mut Rng,
        (number, rival): (usize, &Rival),
        step: usize,
        steps_left: usize,
    ) -> Self {
        let (began, rival) = ((step, lab.now()), rival.clone());
        let runner = rival.start(lab, rng.u64(..));
        let (calls, held_up, lacked_the_ledger, end) = Default::default();
        let course = Course { number, rival, calls, began, held_up, lacked_the_ledger, end };
        Self { runner, course, steps_left, last_step: lab.now() }
    }

    fn is_going(&self) -> bool {
        self.steps_left > 0 && !self.runner.has_ended()
    }

    fn step(&mut self, lab: &Lab, step: usize, history: &mut History) {
        let exchange = self.runner.step(lab);
        self.course.held_up += (exchange.answered - self.last_step).num_seconds();
        (self.last_step, self.steps_left) = (lab.now(), self.steps_left - 1);
        history.record(lab, Act { run: self.course.number, step }, &exchange);
        self.course.calls.push((step, exchange));
    }

    fn end(mut self, lab: &Lab, step: usize, history: &mut History) -> Course {
        let is_of_ledger = |line: &str| {
            ["warning: the ledger", "warning: cannot use the lock"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        self.course.lacked_the_ledger = self.runner.messages().lines().any(is_of_ledger);
        if self.runner.has_ended() {
            history.look(lab, None);
            let (run, seen) = (self.runner.finish(lab), history.requests.clone());
            self.course.end = Some(End { run, step, time: lab.now(), seen });
        } else {
            self.runner.kill();
        }
        self.course
    }
}
