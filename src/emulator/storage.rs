//! The three calls of Cloud Storage that a lock needs.

use hyper::header::CONTENT_TYPE;
use std::collections::HashMap;

use hyper::{Response, StatusCode};
use serde_json::{Value, json};

use super::routes::{Kind, Route};
use super::wire::{Answer, Call, Refusal, respond};

#[derive(Default)]
pub struct Storage {
    /// By bucket and name.
    objects: HashMap<(String, String), Object>,
    last_generation: u64,
}

struct Object {
    generation: u64,
    content: Vec<u8>,
}

impl Storage {
    pub fn has(&self, route: &Route) -> bool {
        self.objects.contains_key(&(route.place.to_owned(), route.name.to_owned()))
    }

    pub fn serve(&mut self, route: &Route, call: &Call) -> Answer<Response<Vec<u8>>> {
        let bucket = route.place;
        let name = route.name;
        let key = (bucket.to_owned(), name.to_owned());
        let current = self.objects.get(&key);
        if current.is_none() && route.kind != Kind::ObjectInsert {
            return Err(Refusal::new(404, "notFound", format!("No such object: {bucket}/{name}")));
        }
        let generation = current.map_or(0, |object| object.generation);
        if call.query.get("ifGenerationMatch").is_some_and(|given| *given != generation.to_string())
        {
            return Err(Refusal::new(412, "conditionNotMet", "The generation does not match"));
        }
        let describe = |generation: u64| {
            let generation = generation.to_string();
            respond(Ok(json!({
                "kind": "storage#object", "bucket": bucket, "name": name, "generation": generation,
            })))
        };
        Ok(match (route.kind, current) {
            (Kind::ObjectGet, Some(object))
                if call.query.get("alt").is_some_and(|alt| alt == "media") =>
            {
                let mut response = Response::new(object.content.clone());
                response.headers_mut().insert("x-goog-generation", generation.into());
                response
            }
            (Kind::ObjectGet, _) => describe(generation),
            (Kind::ObjectDelete, _) => {
                self.objects.remove(&key);
                let mut response = Response::default();
                *response.status_mut() = StatusCode::NO_CONTENT;
                response
            }
            _ => {
                self.last_generation += 1;
                let generation = self.last_generation;
                self.objects.insert(key, Object { generation, content: call.bytes.clone() });
                describe(generation)
            }
        })
    }
}

/// A download is refused in plain text.
pub fn dress(reply: Response<Vec<u8>>, call: &Call) -> Response<Vec<u8>> {
    let is_download = call.query.get("alt").is_some_and(|alt| alt == "media");
    if !is_download || !matches!(reply.status().as_u16(), 403 | 404) {
        return reply;
    }
    let (mut head, body) = reply.into_parts();
    let error: Value = serde_json::from_slice(&body).unwrap_or_default();
    head.headers.insert(CONTENT_TYPE, "text/html".try_into().expect("a valid header"));
    Response::from_parts(head, error["error"]["message"].as_str().map_or(body, Into::into))
}
