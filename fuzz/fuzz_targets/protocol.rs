//! The JSON lines of `foresched predict`.

#![no_main]

use predict_core::jobs::Seconds;
use runtime_ml::live::Live;
use runtime_ml::protocol::{Refits, Server, TimeZone};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut server = Server::new(Live::default(), TimeZone::UTC, Refits::AtOnce);
    for line in bytes.split(|&byte| byte == b'\n') {
        let before = (server.revision(), server.live().active_jobs());
        let reply = server.answer(line, Seconds::new(1_700_000_000)).to_string();
        let reply: serde_json::Value = reply.parse().unwrap();
        if reply.get("error").is_some() {
            assert_eq!((server.revision(), server.live().active_jobs()), before);
        }
    }
    let saved = server.live().to_bytes();
    assert!(Live::from_bytes(&saved).unwrap().to_bytes() == saved);
});
