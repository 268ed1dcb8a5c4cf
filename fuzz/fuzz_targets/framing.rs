//! The debug adapter's reader comes to the end of any bytes, and each message in them survives being written again.

#![no_main]

// The module is private to its crate, and needs only this from there.
type Json = serde_json::Value;
#[path = "../../crates/larkspur-debug/src/wire.rs"]
mod wire;

/// Each message, or what is wrong with it, when the bytes arrive `at_once` at a time.
fn read(bytes: &[u8], at_once: usize) -> Vec<Result<Json, String>> {
    let mut reader = wire::Reader::new(std::io::BufReader::with_capacity(at_once, bytes));
    std::iter::from_fn(|| reader.next().expect("memory can be read")).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let messages = read(bytes, 8 << 10);
    assert_eq!(messages, read(bytes, 3));
    let mut written = Vec::new();
    messages.iter().flatten().for_each(|message| wire::write(&mut written, message).expect("a vector takes any bytes"));
    assert!(read(&written, 8 << 10).iter().eq(messages.iter().filter(|message| message.is_ok())));
});
