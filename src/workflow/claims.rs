//! Where claims are kept, and the compare-and-swap by which they change.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Backoff, Event, Job, LONGEST_LAG};
use crate::api::{self, Bucket};
use crate::config::read_text;
use crate::domain::claim::Claim;
use crate::domain::names::{Id, Name, Project};
use crate::private_folder::PrivateFolder;

/// Long after a claim has lapsed, and any list has caught up with its request.
const FILES_KEPT_FOR: Duration = Duration::from_hours(7 * 24);

pub enum Store {
    /// For runs that buy nothing real.
    None,
    /// The user's state folder, if there is one. Its failures earn only a warning.
    Folder(Option<PathBuf>),
    Bucket(Bucket),
}

/// The place of one name's claim.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub store: &'a Store,
    pub project: &'a Project,
    pub name: &'a Name,
}

#[derive(Clone)]
pub struct Stored {
    pub claim: Claim,
    /// Changes with every write.
    generation: String,
}

/// A lock that was named could not be had.
pub struct LockError {
    pub bucket: String,
    pub cause: api::Error,
}

impl Slot<'_> {
    pub async fn read(self, job: Job<'_>) -> Result<Option<Stored>, LockError> {
        match self.store {
            Store::None => Ok(None),
            Store::Folder(state) => {
                Ok(in_folder(job, state, |state| read_file(state, &self.file(job))).flatten())
            }
            Store::Bucket(bucket) => {
                let (name, failed) = (self.object(job), |cause| LockError::new(bucket, cause));
                let object = match job.send(&bucket.read(&name)).await {
                    // This 404 may be plain text. If it is false, the next write is refused.
                    Err(error) if error.cause.status() == Some(404) => return Ok(None),
                    object => object.map_err(failed)?,
                };
                let claim = Claim::parse(&object.text)
                    .map_err(|why| failed(api::Error::garbled(format!("{name}: {why}"))))?;
                Ok(Some(Stored { claim, generation: object.generation }))
            }
        }
    }

    /// Writes `new`, or removes the claim. False if the claim is no longer `old`, which after a
    /// lost reply may be because of this very write.
    pub async fn swap(
        self,
        job: Job<'_>,
        old: Option<&Stored>,
        new: Option<&Claim>,
    ) -> Result<bool, LockError> {
        let generation = old.map(|old| &*old.generation);
        let bucket = match self.store {
            Store::None => return Ok(true),
            Store::Folder(state) => {
                let swap = |state: &Path| swap_file(state, &self.file(job), generation, new);
                return Ok(in_folder(job, state, swap).unwrap_or(true));
            }
            Store::Bucket(bucket) => bucket,
        };
        let name = self.object(job);
        let sent = match (new, generation) {
            (Some(claim), _) => {
                job.send(&bucket.write(&name, generation, claim.to_json())).await.map(drop)
            }
            (None, Some(generation)) => job.send(&bucket.delete(&name, generation)).await.map(drop),
            (None, None) => Ok(()),
        };
        match sent {
            Ok(()) => Ok(true),
            Err(error) if error.is(412) || (error.is(404) && new.is_none()) => Ok(false),
            Err(error) => Err(LockError::new(bucket, error)),
        }
    }

    /// Replaces the claim with what `edit` makes of it, if `applies`. A claim that is left behind
    /// lapses by itself, so a failure earns only a warning.
    pub async fn release(
        self,
        job: Job<'_>,
        applies: impl Fn(&Claim) -> bool,
        edit: impl Fn(Claim) -> Option<Claim>,
    ) {
        let (job, mut pauses) = (job.restarted().within(LONGEST_LAG), Backoff::default());
        let released = async {
            while let Some(old) = self.read(job).await?.filter(|old| applies(&old.claim)) {
                let new = edit(old.claim.clone());
                if self.swap(job, Some(&old), new.as_ref()).await? || !pauses.sleep(job).await {
                    break;
                }
            }
            Ok(())
        };
        if let Err(error) = released.await {
            job.report(Event::ClaimLeftBehind(&error));
        }
    }

    /// A rehearsal has claims of its own, so it holds up neither a real run nor the next rehearsal.
    fn object(self, job: Job) -> String {
        let emulator = job.client.transport.emulator_id.get();
        let rehearsal = emulator.map(|id| format!("emulator-{id}/")).unwrap_or_default();
        format!("{rehearsal}{}/{}.json", self.project, self.name)
    }

    fn file(self, job: Job) -> String {
        let transport = &job.client.transport;
        // Not every system takes the colon of `example.com:project` in a file's name.
        let name = self.object(job).replace(['/', ':'], "_");
        if transport.endpoint.is_loopback() && transport.emulator_id.get().is_none() {
            return format!("port-{}_{name}", transport.endpoint.port());
        }
        name
    }
}

impl Store {
    /// Ends the claim on a request that has been deleted.
    pub async fn forget(&self, job: Job<'_>, Id { project, zone, name }: &Id) {
        if !matches!(self, Self::Folder(None)) {
            Slot { store: self, project, name }
                .release(job, |claim| claim.zone == *zone, |_| None)
                .await;
        }
    }
}

impl LockError {
    fn new(bucket: &Bucket, cause: api::Error) -> Self {
        Self { bucket: bucket.to_string(), cause }
    }
}

fn in_folder<T>(
    job: Job,
    state: &Option<PathBuf>,
    work: impl FnOnce(&Path) -> io::Result<T>,
) -> Option<T> {
    let result = match state {
        Some(state) => work(state).map_err(|error| format!("{}: {error}", state.display())),
        None => Err("there is no home folder".into()),
    };
    result.map_err(|why| job.report(Event::NoClaim(&why))).ok()
}

/// A file's generation is its text, which differs with every insert.
fn read_file(state: &Path, name: &str) -> io::Result<Option<Stored>> {
    let text = match read_text(&state.join("claims").join(name)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        text => text?,
    };
    let claim =
        Claim::parse(&text).map_err(|why| io::Error::other(format!("claims/{name}: {why}")))?;
    Ok(Some(Stored { claim, generation: text }))
}

fn swap_file(
    state: &Path,
    name: &str,
    generation: Option<&str>,
    new: Option<&Claim>,
) -> io::Result<bool> {
    let path = state.join("claims");
    let folder = PrivateFolder::create(&path)?;
    // The system releases this lock when the file closes, even if the process is killed.
    let guard = File::create(state.join("claims.lock"))?;
    guard.lock()?;
    if read_file(state, name)?.as_ref().map(|current| &*current.generation) != generation {
        return Ok(false);
    }
    match new {
        Some(claim) => folder.write(name, claim.to_json().to_string().as_bytes())?,
        None => fs::remove_file(path.join(name))?,
    }
    folder.remove_older_than(FILES_KEPT_FOR)?;
    Ok(true)
}
