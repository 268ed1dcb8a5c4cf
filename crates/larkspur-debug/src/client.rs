//! What is sent to the client, from any thread.

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::request::{Answer, Request};
use crate::{Json, lock, wire};

pub(crate) struct Client(Mutex<Outgoing>);

struct Outgoing {
    out: Box<dyn Write + Send>,
    last_seq: u64,
    /// Why writing failed, after which nothing more is written.
    failure: Option<io::Error>,
}

impl Client {
    pub(crate) fn new(out: Box<dyn Write + Send>) -> Self {
        Client(Mutex::new(Outgoing { out, last_seq: 0, failure: None }))
    }

    fn send(&self, mut message: Json) {
        let outgoing = &mut *lock(&self.0);
        if outgoing.failure.is_none() {
            outgoing.last_seq += 1;
            message["seq"] = outgoing.last_seq.into();
            outgoing.failure = wire::write(&mut outgoing.out, &message).err();
        }
    }

    /// Fails if a message could not be sent.
    pub(crate) fn check(&self) -> io::Result<()> {
        lock(&self.0).failure.as_ref().map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    pub(crate) fn respond(&self, request: &Request, answer: Answer) {
        let mut response = json!({
            "type": "response", "request_seq": request.seq, "command": request.command, "success": answer.is_ok(),
        });
        match answer {
            Ok(Json::Null) => {}
            Ok(body) => response["body"] = body,
            Err(message) => {
                // Braces in `format` name variables, so the text goes in as one.
                let error = json!({"id": 1, "format": "{message}", "variables": {"message": message}});
                (response["message"], response["body"]) = (message.into(), json!({"error": error}));
            }
        }
        self.send(response);
    }

    pub(crate) fn event(&self, name: &str, body: Json) {
        self.send(json!({"type": "event", "event": name, "body": body}));
    }

    pub(crate) fn output(&self, category: &str, text: &str) {
        self.event("output", json!({"category": category, "output": text}));
    }
}

/// A stream whose text the client shows in its debug console. Each write is sent at once.
#[derive(Clone)]
pub struct Console {
    pub(crate) client: Arc<Client>,
    pub(crate) category: &'static str,
}

impl Write for &Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.client.output(self.category, &String::from_utf8_lossy(bytes));
        self.client.check().map(|()| bytes.len())
    }

    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        self.write_all(text.to_string().as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Console").field(&self.category).finish()
    }
}
