//! Reads a reply within bounds. A few kilobytes of gzip can unpack to gigabytes of parsed JSON.

use tokio::sync::Semaphore;

use super::Failure;

/// For all the replies that are arriving at once.
pub const LARGEST: usize = 64 << 20;
/// A parsed object takes some 600 bytes, however short its text. A full page has about 10,000.
const MOST_CONTAINERS: usize = 250_000;
const MOST_VALUES: usize = 2_000_000;

pub async fn read(response: &mut reqwest::Response, room: &Semaphore) -> Result<Vec<u8>, Failure> {
    if response.content_length().is_some_and(|length| length > LARGEST as u64) {
        return Err(Failure::TooLarge);
    }
    let url = response.url().clone();
    let mut body = Vec::new();
    let mut taken = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| error.with_url(url.clone()))? {
        let size = u32::try_from(chunk.len()).unwrap_or(u32::MAX);
        taken.push(room.try_acquire_many(size).map_err(|_| Failure::TooLarge)?);
        body.extend_from_slice(&chunk);
    }
    // Marks inside strings count too, which errs on the safe side and needs no parser.
    let has_more = |most: usize, is_mark: fn(&&u8) -> bool| {
        body.len() > 2 * most && body.iter().filter(is_mark).count() > most
    };
    if has_more(MOST_CONTAINERS, |byte| matches!(byte, b'{' | b'['))
        || has_more(MOST_VALUES, |byte| **byte == b',')
    {
        return Err(Failure::TooLarge);
    }
    Ok(body)
}
