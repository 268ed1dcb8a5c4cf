//! What the thread that reads requests shares with the threads that run Starlark.
//!
//! To the client, a *thread* is an OS thread. Values belong to theirs, so a thread that has paused answers the
//! requests about its frames and variables itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use larkspur::Cancellation;
use serde_json::json;

use crate::breakpoints::Breakpoints;
use crate::client::Client;
use crate::request::{Answer, Request};
use crate::sources::Sources;
use crate::{Json, lock};

pub(crate) struct Session {
    pub(crate) client: Arc<Client>,
    /// Set when the client wants the program to end.
    pub(crate) cancellation: Cancellation,
    /// The native functions inside which an error is no reason to stop.
    pub(crate) error_catchers: Vec<String>,
    /// Whether the client wants the program run without ever stopping.
    pub(crate) only_runs: AtomicBool,
    pub(crate) stops_on_entry: AtomicBool,
    pub(crate) stops_on_error: AtomicBool,
    /// Whether every thread should pause as soon as it can.
    pub(crate) is_pausing: AtomicBool,
    pub(crate) sources: Mutex<Sources>,
    pub(crate) breakpoints: Mutex<Breakpoints>,
    threads: Mutex<Threads>,
}

#[derive(Default)]
struct Threads {
    last_id: usize,
    names: BTreeMap<usize, String>,
    paused: BTreeMap<usize, Sender<Order>>,
    last_reference: usize,
    /// The paused thread that each frame or variable belongs to, by the number that the client knows it by.
    owners: HashMap<usize, usize>,
}

/// What a paused thread is told.
pub(crate) enum Order {
    Answer(Request),
    Resume(Option<Step>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    In,
    Over,
    Out,
}

/// Says which paused thread a request is for.
pub(crate) enum Addressee {
    Thread(usize),
    OwnerOf(usize),
    Any,
}

impl Session {
    pub(crate) fn new(client: Arc<Client>, cancellation: Cancellation, error_catchers: Vec<String>) -> Self {
        let (only_runs, stops_on_entry, stops_on_error, is_pausing, sources, breakpoints, threads) = Default::default();
        Session {
            client,
            cancellation,
            error_catchers,
            only_runs,
            stops_on_entry,
            stops_on_error,
            is_pausing,
            sources,
            breakpoints,
            threads,
        }
    }

    /// Tells the client of the current OS thread, and gives its id.
    pub(crate) fn add_thread(&self) -> usize {
        let threads = &mut *lock(&self.threads);
        threads.last_id += 1;
        let id = threads.last_id;
        threads.names.insert(id, std::thread::current().name().map_or_else(|| format!("thread {id}"), str::to_owned));
        self.client.event("thread", json!({"reason": "started", "threadId": id}));
        id
    }

    pub(crate) fn remove_thread(&self, id: usize) {
        let threads = &mut *lock(&self.threads);
        if threads.names.remove(&id).is_some() {
            self.client.event("thread", json!({"reason": "exited", "threadId": id}));
        }
    }

    /// Tells the client that the program has ended, with all its threads.
    pub(crate) fn exit(&self, status: i32) {
        let ids = Vec::from_iter(lock(&self.threads).names.keys().copied());
        ids.into_iter().for_each(|id| self.remove_thread(id));
        self.client.event("exited", json!({"exitCode": status}));
        self.client.event("terminated", json!({}));
    }

    pub(crate) fn list_threads(&self) -> Json {
        lock(&self.threads).names.iter().map(|(id, name)| json!({"id": id, "name": name})).collect()
    }

    /// Tells the client that a thread has paused, with `event` saying why, and gives the thread's orders. There are
    /// none if the program is to end.
    pub(crate) fn pause(&self, thread: usize, mut event: Json) -> Receiver<Order> {
        let (threads, (sender, orders)) = (&mut *lock(&self.threads), channel());
        if !self.cancellation.is_cancelled() {
            threads.paused.insert(thread, sender);
            event["threadId"] = thread.into();
            event["allThreadsStopped"] = (threads.paused.len() == threads.names.len()).into();
            self.client.event("stopped", event);
        }
        orders
    }

    /// A number for a frame or a variable of a paused thread.
    pub(crate) fn new_reference(&self, thread: usize) -> usize {
        let threads = &mut *lock(&self.threads);
        // The protocol's numbers have 31 bits.
        threads.last_reference = threads.last_reference % i32::MAX as usize + 1;
        threads.owners.insert(threads.last_reference, thread);
        threads.last_reference
    }

    /// The way to a paused thread.
    pub(crate) fn orders_for(&self, addressee: Addressee) -> Answer<Sender<Order>> {
        let threads = lock(&self.threads);
        let (thread, otherwise) = match &addressee {
            Addressee::Thread(id) => (Some(id), "the thread is not paused"),
            Addressee::OwnerOf(reference) => {
                (threads.owners.get(reference), "no paused thread has that frame or value")
            }
            Addressee::Any => (threads.paused.keys().next(), "the program is not paused"),
        };
        thread.and_then(|id| threads.paused.get(id)).cloned().ok_or_else(|| otherwise.to_owned())
    }

    /// Lets `thread` go on or take a `step`, and unless it is to go `alone`, lets every other go on.
    pub(crate) fn resume(&self, thread: usize, step: Option<Step>, alone: bool) {
        let Threads { paused, owners, .. } = &mut *lock(&self.threads);
        self.is_pausing.store(false, Relaxed);
        for (id, orders) in paused.extract_if(.., |&id, _| id == thread || !alone) {
            if id != thread && step.is_some() {
                self.client.event("continued", json!({"threadId": id, "allThreadsContinued": false}));
            }
            _ = orders.send(Order::Resume(step.filter(|_| id == thread)));
        }
        owners.retain(|_, owner| paused.contains_key(owner));
    }

    /// Makes every thread fail at its next line.
    pub(crate) fn cancel(&self) {
        self.cancellation.cancel();
        lock(&self.threads).paused.clear();
    }
}
