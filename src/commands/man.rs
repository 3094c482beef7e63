//! `man`

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::Examples;
use crate::context::Context;
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gcap man man1

In ~/.local/share/man/man1, `man gcap-find` finds them.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Man {
    /// The folder, which is made if it is missing
    folder: PathBuf,
}

impl Man {
    pub fn run(self, context: &Context) -> Result {
        let folder = self.folder.display();
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(super::whole_tree(), &self.folder));
        written.map_err(|why| Error::failed(format!("cannot write to {folder}: {why}")))?;
        context.ui.note(format!("Wrote the man pages to {folder}."));
        Ok(())
    }
}
