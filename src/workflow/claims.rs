//! Where claims are kept, and the compare-and-swap by which they change.
//!
//! A run keeps a copy of a claim in each of its stores, and heeds them all.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::receipt::LookupError;
use super::{Backoff, Event, Job, LONGEST_LAG};
use crate::api::{self, Bucket};
use crate::config::read_text;
use crate::domain::names::{Id, Name, Project};
use crate::domain::purchase::booking;
use crate::domain::purchase::claim::{Claim, Entry};
use crate::private_folder::PrivateFolder;

/// Long after a claim has lapsed, and any list has caught up with its request.
const FILES_KEPT_FOR: Duration = Duration::from_hours(7 * 24);

pub enum Store {
    /// The user's state folder, if there is one. That it cannot be used earns only a warning.
    Folder(Option<PathBuf>),
    Bucket(Bucket),
}

/// The place of one booking's claim. A run that buys nothing real has no stores.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub stores: &'a [Store],
    pub project: &'a Project,
    pub name: &'a Name,
}

/// A claim as it was read from each store.
#[derive(Default)]
pub struct Copies(Vec<Stored>);

#[derive(Default)]
struct Stored {
    claim: Claim,
    /// It changes with every write, and is missing where nothing is stored.
    generation: Option<String>,
}

impl Copies {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|stored| &stored.claim.entries)
    }
}

impl Slot<'_> {
    pub async fn read(self, job: Job<'_>) -> Result<Copies, LookupError> {
        try_join_all(self.stores.iter().map(|store| self.read_from(job, store))).await.map(Copies)
    }

    /// Writes what `edit` makes of each copy. False if one is no longer as it was read, which after
    /// a lost reply may be because of this very write.
    pub async fn swap(
        self,
        job: Job<'_>,
        Copies(copies): &Copies,
        edit: impl Fn(&mut Claim),
    ) -> Result<bool, LookupError> {
        for (store, old) in self.stores.iter().zip(copies) {
            let mut new = old.claim.clone();
            edit(&mut new);
            if new != old.claim && !self.write_to(job, store, old, &new).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Applies `edit` to the claim as it is by then, and gives the claim as it was before.
    pub async fn update(
        self,
        job: Job<'_>,
        edit: impl Fn(&mut Claim),
    ) -> Result<Copies, LookupError> {
        let (job, mut pauses) = (job.restarted().within(LONGEST_LAG), Backoff::default());
        loop {
            let attempt = async {
                let copies = self.read(job).await?;
                self.swap(job, &copies, &edit)
                    .await?
                    .then_some(copies)
                    .ok_or(LookupError::Contended)
            };
            match attempt.await {
                Err(why) if why.is_transient() && pauses.sleep(job).await => {}
                outcome => return outcome,
            }
        }
    }

    /// An update that only frees the name. A claim lapses by itself, so a failure earns a warning.
    pub async fn release(self, job: Job<'_>, edit: impl Fn(&mut Claim)) {
        for store in self.stores {
            let one = Slot { stores: std::slice::from_ref(store), ..self };
            if let Err(why) = one.update(job, &edit).await {
                job.report(Event::ClaimLeftBehind(&why));
            }
        }
    }

    async fn read_from(self, job: Job<'_>, store: &Store) -> Result<Stored, LookupError> {
        let (place, text, generation) = match store {
            Store::Folder(state) => {
                let read = |state: &Path| {
                    let path = state.join("claims").join(self.file(job));
                    Ok(read_file(&path)?.map(|text| (path, text)))
                };
                let Some((path, text)) = in_folder(job, state, read).flatten() else {
                    return Ok(Stored::default());
                };
                // A file's generation is its text, which differs with every change.
                (path.display().to_string(), text.clone(), text)
            }
            Store::Bucket(bucket) => match job.send(&bucket.read(&self.object(job))).await {
                Ok(object) => {
                    (format!("{bucket}{}", self.object(job)), object.text, object.generation)
                }
                // This 404 may be plain text. If it is false, the next write is refused.
                Err(error) if error.cause.status() == Some(404) => return Ok(Stored::default()),
                Err(error) => return Err(refused(bucket, error)),
            },
        };
        // A crash can leave a file empty. From a bucket, that may be a reply that was cut.
        let claim = if text.trim().is_empty() && matches!(store, Store::Folder(_)) {
            job.report(Event::EmptyClaim(&place));
            Claim::default()
        } else {
            Claim::parse(&text, self.name).map_err(|why| LookupError::Damaged { place, why })?
        };
        Ok(Stored { claim, generation: Some(generation) })
    }

    async fn write_to(
        self,
        job: Job<'_>,
        store: &Store,
        old: &Stored,
        new: &Claim,
    ) -> Result<bool, LookupError> {
        let (generation, new) = (old.generation.as_deref(), new.to_json(self.name));
        let bucket = match store {
            Store::Folder(state) => {
                let _guard = lock_folder(job, state).await?;
                let swap = |state: &Path| swap_file(state, &self.file(job), generation, new);
                return Ok(in_folder(job, state, swap).unwrap_or(true));
            }
            Store::Bucket(bucket) => bucket,
        };
        let (name, is_removal) = (self.object(job), new.is_none());
        let sent = match (new, generation) {
            (Some(claim), _) => job.send(&bucket.write(&name, generation, claim)).await.map(drop),
            (None, Some(generation)) => job.send(&bucket.delete(&name, generation)).await.map(drop),
            (None, None) => Ok(()),
        };
        match sent {
            Ok(()) => Ok(true),
            Err(error) if error.is(412) || (error.is(404) && is_removal) => Ok(false),
            Err(error) => Err(refused(bucket, error)),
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

/// Ends the claim on a request that has been deleted, as a booking and as a part of one.
pub async fn forget(job: Job<'_>, stores: &[Store], Id { project, zone, name }: &Id) {
    let stores = if let [Store::Folder(None)] = stores { &[] } else { stores };
    for booking in [name.clone()].into_iter().chain(booking::whole_of(name)) {
        let remove = |claim: &mut Claim| claim.entries.retain(|entry| !entry.is_for(name, zone));
        Slot { stores, project, name: &booking }.release(job, remove).await;
    }
}

fn refused(bucket: &Bucket, cause: api::Error) -> LookupError {
    LookupError::Lock { bucket: bucket.to_string(), cause }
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

/// The system releases this lock when the file closes, even if the process is killed.
async fn lock_folder(job: Job<'_>, state: &Option<PathBuf>) -> Result<Option<File>, LookupError> {
    let open = |state: &Path| {
        fs::create_dir_all(state)?;
        let path = state.join("claims.lock");
        Ok((File::create(&path)?, path))
    };
    let Some((file, path)) = in_folder(job, state, open) else { return Ok(None) };
    let mut pauses = Backoff::default();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Ok(in_folder(job, state, |_| Err(error))),
            Err(TryLockError::WouldBlock) if pauses.sleep(job).await => {}
            Err(TryLockError::WouldBlock) => return Err(LookupError::Busy(path)),
        }
    }
}

fn read_file(path: &Path) -> io::Result<Option<String>> {
    match read_text(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        text => text.map(Some),
    }
}

fn swap_file(
    state: &Path,
    name: &str,
    generation: Option<&str>,
    new: Option<serde_json::Value>,
) -> io::Result<bool> {
    let path = state.join("claims");
    let folder = PrivateFolder::create(&path)?;
    if read_file(&path.join(name))?.as_deref() != generation {
        return Ok(false);
    }
    match new {
        Some(claim) => folder.write(name, claim.to_string().as_bytes())?,
        None => fs::remove_file(path.join(name))?,
    }
    folder.remove_older_than(FILES_KEPT_FOR)?;
    Ok(true)
}
