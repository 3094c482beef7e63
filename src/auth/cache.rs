//! Tokens on disk: one private file for each identity.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ring::digest::{SHA256, digest};
use tempfile::NamedTempFile;

use super::Token;
use crate::config::read_text;

/// No token lives this long. Each CI job has an identity of its own, so old files would pile up.
const KEPT_FOR: Duration = Duration::from_hours(24);

pub struct Cache {
    folder: PathBuf,
    file: PathBuf,
}

impl Cache {
    pub fn new(cache_folder: &Path, identity: &str) -> Self {
        let hash = digest(&SHA256, identity.as_bytes());
        let name: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = cache_folder.join("tokens");
        Self { file: folder.join(name), folder }
    }

    pub fn read(&self) -> Option<Token> {
        let stored: Token = serde_json::from_str(&read_text(&self.file).ok()?).ok()?;
        Token::new(&stored.secret, stored.expires)
    }

    pub fn write(&self, token: &Token) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // A temporary file is made with mode 0600, and renaming it is atomic.
        let mut file = NamedTempFile::new_in(&self.folder)?;
        io::Write::write_all(&mut file, &serde_json::to_vec(token)?)?;
        file.persist(&self.file)?;
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}
