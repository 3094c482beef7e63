//! A folder of small files that only its owner may read, and that tidies itself.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    pub fn create(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(Self(path.into()))
    }

    /// A reader sees the old content or the new, and never a part.
    pub fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        // A temporary file is made with mode 0600, and renaming it is atomic.
        let mut file = NamedTempFile::new_in(&self.0)?;
        file.write_all(content)?;
        // Otherwise a crash could leave the new name on an empty file.
        file.as_file().sync_all()?;
        file.persist(self.0.join(name))?;
        Ok(())
    }

    pub fn remove_older_than(&self, limit: Duration) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > limit) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}
