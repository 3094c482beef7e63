//! Tokens on disk: one private file for each identity.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ring::digest::{SHA256, digest};

use super::Token;
use crate::config::read_text;
use crate::private_folder::PrivateFolder;

/// No token lives this long. Each CI job has an identity of its own, so old files would pile up.
const KEPT_FOR: Duration = Duration::from_hours(24);

pub struct Cache {
    folder: PathBuf,
    name: String,
}

impl Cache {
    pub fn new(cache_folder: &Path, identity: &str) -> Self {
        let hash = digest(&SHA256, identity.as_bytes());
        let name: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        Self { folder: cache_folder.join("tokens"), name }
    }

    pub fn read(&self) -> Option<Token> {
        let text = read_text(&self.folder.join(&self.name)).ok()?;
        let stored: Token = serde_json::from_str(&text).ok()?;
        Token::new(&stored.secret, stored.expires)
    }

    pub fn remove(&self) {
        drop(std::fs::remove_file(self.folder.join(&self.name)));
    }

    pub fn write(&self, token: &Token) -> io::Result<()> {
        let folder = PrivateFolder::create(&self.folder)?;
        folder.write(&self.name, &serde_json::to_vec(token)?)?;
        folder.remove_older_than(KEPT_FOR)
    }
}
