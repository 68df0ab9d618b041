//! The streaming JSON cursor, beside serde_json.

#![no_main]

use serde_json::Value;
use trace_formats::{ErrorKind, series, slurm_json, spans};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = slurm_json::read(bytes, &Default::default());
    let _ = series::read_each(bytes, &Default::default());
    let _ = spans::read(bytes);

    // Inside an envelope, nothing may stand between the values. The padding moves the end of the
    // cursor's first window through the text.
    let Ok(text) = str::from_utf8(bytes) else { return };
    let plain = format!(r#"{{"batches": {text}}}"#);
    let padding = " ".repeat(
        (1 << 16)
            - 12
            - bytes.iter().map(|&b| usize::from(b)).sum::<usize>() % (text.len() + 1) % 60_000,
    );
    let padded = format!(r#"{{"batches": {padding}{text}}}"#);
    let read = |text: &str| {
        spans::read(text.as_bytes()).map(|all| format!("{:?}", Vec::from_iter(all.iter())))
    };
    let (found, moved) = (read(&plain), read(&padded));
    assert_eq!(found.as_ref().ok(), moved.as_ref().ok());
    match (serde_json::from_str::<Value>(&plain), found) {
        (Ok(_), Err(error)) => assert!(!matches!(error.kind(), ErrorKind::CutShort), "{error}"),
        (Err(_), Ok(_)) => {
            // The first document is whole, whatever a console stream has after it.
            let mut documents = serde_json::Deserializer::from_str(&plain).into_iter();
            let _: serde::de::IgnoredAny = documents.next().unwrap().unwrap();
        }
        _ => {}
    }
});
