//! JSON, in pieces. A piece fits the memory that the items before it have freed, whereas one long
//! string would need new pages throughout.

use std::io::{self, BufWriter, Write};

use serde::Serializer as _;
use serde_json::{Serializer, Value};

/// Below the size for which allocators map new pages.
const PIECE_BYTES: usize = 32 << 10;

pub fn print(mut items: impl Iterator<Item = Value>, is_list: bool) -> io::Result<Vec<String>> {
    let mut out = BufWriter::with_capacity(PIECE_BYTES, Pieces::default());
    if is_list {
        Serializer::pretty(&mut out).collect_seq(items)?;
    } else {
        serde_json::to_writer_pretty(&mut out, &items.next())?;
    }
    out.write_all(b"\n")?;
    Ok(out.into_inner()?.0)
}

#[derive(Default)]
struct Pieces(Vec<String>);

impl Write for Pieces {
    /// serde_json writes whole characters, and `BufWriter` never splits a write.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(str::from_utf8(bytes).map_err(io::Error::other)?.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
