//! Where a project's ledger is kept: a copy in the state folder, and one in each bucket.
//!
//! A run reads and locks every copy that it knows of. On one machine, a run with a bucket and a run
//! without one therefore still share the folder's lock and ledger.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::json;
use uuid::Uuid;

use super::LONGEST_LAG;
use super::unavailable::Unavailable;
use crate::api::{self, Bucket, Ground, Object};
use crate::domain::purchase::ledger::Ledger;
use crate::domain::values::names::Project;
use crate::private_folder::PrivateFolder;
use crate::workflow::{Event, Job};

/// The ledger's name in a bucket.
const OBJECT: &str = "gcap.ledger";
/// How long the folder keeps the ledger of a rehearsal, which is a run against an emulator.
const REHEARSALS_KEPT_FOR: Duration = Duration::from_hours(7 * 24);

pub struct Store {
    pub project: Project,
    pub access: Access,
    /// The user's state folder, if there is one.
    folder: Option<PathBuf>,
    buckets: Vec<Bucket>,
}

/// How much a run needs of the ledger.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The run changes nothing, so it neither writes nor waits for the lock.
    Read,
    /// The run writes the ledger, but goes on without a folder that cannot be used.
    Write,
    /// The run needs a ledger that outlasts it, so it stops unless at least one copy can be
    /// written.
    Lasting,
}

#[derive(Default)]
pub(super) struct Copies {
    pub in_buckets: Vec<Ledger>,
    pub in_folder: Option<Ledger>,
}

/// One bucket's copy.
#[derive(Default)]
pub(super) struct Stored {
    pub ledger: Ledger,
    /// The bucket's version of the object, which changes with every write. There is none where
    /// nothing is stored.
    pub generation: Option<String>,
}

pub(super) enum FolderLock {
    /// This run has the lock. The system releases it when the file closes, even if the process is
    /// killed.
    Held(#[expect(dead_code, reason = "it is kept open")] File),
    /// Another run has the lock.
    Taken,
    /// The run does without the folder.
    Unusable,
}

impl Store {
    pub fn new(
        project: Project,
        access: Access,
        folder: Option<PathBuf>,
        buckets: Vec<Bucket>,
    ) -> Self {
        Self { project, access, folder, buckets }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// True if there is no place for any copy of the ledger.
    pub fn is_nowhere(&self) -> bool {
        self.folder.is_none() && self.buckets.is_empty()
    }

    /// True if the folder's copy has a purchase of `book` or `apply`, and so has outlasted a run.
    pub async fn has_booking_in_folder(&self, job: Job<'_>) -> Result<bool, Unavailable> {
        job.client.greet_emulator().await;
        Ok(self.read_folder(job)?.is_some_and(|ledger| ledger.has_booking()))
    }

    /// The same store without its buckets.
    pub(super) fn folder_only(&self) -> Self {
        Self::new(self.project.clone(), self.access, self.folder.clone(), Vec::new())
    }

    /// Reads all copies without the lock. It gives what it could read beside any failure.
    pub(super) async fn read(&self, job: Job<'_>) -> (Copies, Result<(), Unavailable>) {
        let mut copies = Copies::default();
        let in_buckets = self.read_buckets(job).await;
        let in_buckets =
            in_buckets.map(|all| copies.in_buckets.extend(all.into_iter().map(|it| it.ledger)));
        let in_folder = self.read_folder(job).map(|ledger| copies.in_folder = ledger);
        (copies, in_buckets.and(in_folder))
    }

    pub(super) async fn read_buckets(&self, job: Job<'_>) -> Result<Vec<Stored>, Unavailable> {
        try_join_all(self.buckets.iter().map(|bucket| self.read_bucket(job, bucket))).await
    }

    pub(super) async fn read_bucket(
        &self,
        job: Job<'_>,
        bucket: &Bucket,
    ) -> Result<Stored, Unavailable> {
        let name = self.object(job, OBJECT);
        let Object { text, generation } =
            match job.within(LONGEST_LAG).send(&bucket.read(&name)).await {
                Ok(object) => object,
                Err(error) if is_no_such_object(&error) => return Ok(Stored::default()),
                Err(error) => return Err(refused(bucket, error)),
            };
        let ledger = Ledger::parse(&text, job.now()).map_err(damaged(format!("{bucket}{name}")))?;
        Ok(Stored { ledger, generation: Some(generation) })
    }

    /// Writes the ledger to the bucket if the copy there is still at `generation`. Gives the new
    /// generation, or none if the copy has changed.
    pub(super) async fn swap_in_bucket(
        &self,
        job: Job<'_>,
        bucket: &Bucket,
        generation: Option<&str>,
        ledger: &Ledger,
    ) -> Result<Option<String>, Unavailable> {
        match job.send(&bucket.write(&self.object(job, OBJECT), generation, ledger.to_json())).await
        {
            Ok(written) => Ok(Some(written.generation)),
            Err(error) if error.is(412) => Ok(None),
            Err(error) => Err(refused(bucket, error)),
        }
    }

    /// Reads the folder's copy, and takes a missing file for an empty ledger. Gives none if the run
    /// goes on without the folder, whose copy it must then leave alone.
    pub(super) fn read_folder(&self, job: Job) -> Result<Option<Ledger>, Unavailable> {
        let Some(folder) = self.ledgers(job) else { return Ok(None) };
        let path = folder.join(self.file(job, "json"));
        let Some(file) = self.in_folder(job, &path, read_file(&path))? else { return Ok(None) };
        let ledger = file.map_or(Ok(Ledger::default()), |text| Ledger::parse(text, job.now()));
        ledger.map(Some).map_err(damaged(path.display().to_string()))
    }

    /// Writes the folder's copy, and in a rehearsal deletes the files of old rehearsals. Only the
    /// holder of the folder's lock may call this.
    pub(super) fn write_folder(&self, job: Job, ledger: &Ledger) -> Result<(), Unavailable> {
        let Some(path) = self.ledgers(job) else { return Ok(()) };
        let write = |folder: PrivateFolder| {
            folder.write(&self.file(job, "json"), ledger.to_json().to_string().as_bytes())?;
            if job.client.transport.emulator_id.get().is_some() {
                // A failure is ignored, since another run may be tidying too.
                drop(folder.remove_older_than(REHEARSALS_KEPT_FOR));
            }
            Ok(())
        };
        self.in_folder(job, &path, PrivateFolder::create(&path).and_then(write)).map(drop)
    }

    /// Tries to take the folder's lock, without waiting. It creates the folder if need be.
    pub(super) fn lock_folder(&self, job: Job) -> Result<FolderLock, Unavailable> {
        let Some(path) = self.ledgers(job) else {
            return match self.depends_on_folder() {
                true => Err(Unavailable::Folder("there is no home folder".into())),
                false => Ok(FolderLock::Unusable),
            };
        };
        let lock = || {
            PrivateFolder::create(&path)?;
            let file = File::create(path.join(self.file(job, "lock")))?;
            match file.try_lock() {
                Ok(()) => Ok(FolderLock::Held(file)),
                Err(TryLockError::WouldBlock) => Ok(FolderLock::Taken),
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        Ok(self.in_folder(job, &path, lock())?.unwrap_or(FolderLock::Unusable))
    }

    /// Tries the folder's lock, and reads its copy. False if a run would do without the folder.
    pub fn check_folder(&self, job: Job) -> Result<bool, Unavailable> {
        let is_readable = self.read_folder(job)?.is_some();
        Ok(!matches!(self.lock_folder(job)?, FolderLock::Unusable) && is_readable)
    }

    /// Tests the bucket's permissions: reads its copy of the ledger, and then writes, replaces and
    /// deletes a trial object beside that copy.
    pub async fn check_bucket(&self, job: Job<'_>, bucket: &Bucket) -> Result<(), Unavailable> {
        self.read_bucket(job, bucket).await?;
        let name = self.object(job, &format!("gcap.doctor-{}", Uuid::new_v4()));
        let trial = async {
            let first = job.send(&bucket.write(&name, None, json!({}))).await?;
            let second = job.send(&bucket.write(&name, Some(&first.generation), json!({}))).await?;
            job.send(&bucket.delete(&name, &second.generation)).await
        };
        trial.await.map(drop).map_err(|error| refused(bucket, error))
    }

    fn depends_on_folder(&self) -> bool {
        self.access == Access::Lasting && self.buckets.is_empty()
    }

    /// A failure of the folder is an error where the run depends on it, and otherwise a warning.
    fn in_folder<T>(
        &self,
        job: Job,
        path: &Path,
        result: io::Result<T>,
    ) -> Result<Option<T>, Unavailable> {
        let why = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => Unavailable::Folder(format!("{}: {error}", path.display())),
        };
        if self.depends_on_folder() {
            return Err(why);
        }
        job.report(Event::GoingOnWithout(&why));
        Ok(None)
    }

    /// The prefix under which the project's ledger is stored.
    ///
    /// Each rehearsal on an emulator has a ledger of its own, so it holds up neither a real run nor
    /// the next rehearsal. The emulator names itself in its replies, so a call must come first.
    fn home(&self, job: Job) -> String {
        match job.client.transport.emulator_id.get() {
            Some(id) => format!("emulator-{id}/{}", self.project),
            None => self.project.to_string(),
        }
    }

    fn object(&self, job: Job, name: &str) -> String {
        format!("{}/{name}.json", self.home(job))
    }

    /// The folder that holds this run's ledger file, if there is a state folder.
    fn ledgers(&self, job: Job) -> Option<PathBuf> {
        let is_rehearsal = job.client.transport.emulator_id.get().is_some();
        Some(self.folder.as_ref()?.join(if is_rehearsal { "rehearsals" } else { "ledgers" }))
    }

    fn file(&self, job: Job, ending: &str) -> String {
        format!("{}.{ending}", self.stem(job))
    }

    /// The start of the names of the project's files. A loopback server that is no emulator gets
    /// files of its own, by its port.
    fn stem(&self, job: Job) -> String {
        let transport = &job.client.transport;
        // Not every system takes the colon of `example.com:project` in a file's name.
        let stem = self.home(job).replace(['/', ':'], "_");
        if transport.endpoint.is_loopback() && transport.emulator_id.get().is_none() {
            return format!("port-{}_{stem}", transport.endpoint.port());
        }
        stem
    }
}

/// True if Cloud Storage has the bucket and lacks the object.
fn is_no_such_object(error: &api::Error) -> bool {
    error.refusal().is_some_and(|it| it.status == 404 && it.ground != Ground::NoBucket)
}

fn read_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        bytes => bytes.map(Some),
    }
}

fn refused(bucket: &Bucket, cause: api::Error) -> Unavailable {
    Unavailable::Bucket { bucket: bucket.to_string(), cause }
}

fn damaged(place: String) -> impl FnOnce(String) -> Unavailable {
    |why| Unavailable::Damaged { place, why }
}
